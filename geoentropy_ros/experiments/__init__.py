"""What joins data sets, the prior, policies and the simulator."""
