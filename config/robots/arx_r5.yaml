# The left ARX R5, following a leader arm. Its topics and gripper are those of the 2023 X5.
extends: arx_x5
name: arx_r5
