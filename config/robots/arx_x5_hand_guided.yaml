# The left ARX X5 with the 2023 gripper, moved by hand in the role remote_master.
extends: arx_x5
name: arx_x5_hand_guided
pose: {topic: /arm_master_l_status}
gripper: {topic: /arm_master_l_status}
commanded_pose: null
commanded_gripper: null
