"""Bags that other recorders wrote: rosbag2 in MCAP or SQLite, and ROS 1."""
