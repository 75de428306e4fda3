# The left ARX X5 with the 2025 gripper (also the AC one), moved by hand.
extends: arx_x5_hand_guided
name: arx_x5_2025_hand_guided
gripper: {open: -3.4}
