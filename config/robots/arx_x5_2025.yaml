# The left ARX X5 with the 2025 gripper (also the AC one), following a leader of the same kind.
extends: arx_x5
name: arx_x5_2025
gripper: {open: -3.4}
commanded_gripper: {open: -3.4}
