"""The control loop and its safety limits, for any policy and any arm."""
