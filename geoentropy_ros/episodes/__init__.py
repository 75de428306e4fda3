"""Episodes, the robot profiles that decode them, and their cutting into transits."""
