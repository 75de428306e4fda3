"""Working out which of a data set's numbers are the pose, the gripper and the commands."""
