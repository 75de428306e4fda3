# The left ARX R5, moved by hand in the role remote_master.
extends: arx_x5_hand_guided
name: arx_r5_hand_guided
