# The simulated xArm7.
extends: sim_ur5e
name: sim_xarm7
