"""What is heard of the robot and the operator, for collection and control alike, without ROS."""
