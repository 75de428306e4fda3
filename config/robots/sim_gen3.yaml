# The simulated Kinova Gen3.
extends: sim_ur5e
name: sim_gen3
