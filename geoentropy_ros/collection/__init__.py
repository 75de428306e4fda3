"""What the collector decides and does, without ROS."""
