"""LeRobot data sets: v2 and v3 are read, and v3 is written."""
