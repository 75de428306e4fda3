# The left ARX X5 with the 2023 gripper, following a leader arm. See docs/arx.md.
name: arx_x5
frame: arx_home # the hand's pose when the arm is folded; the driver names no frame

pose:
  topic: /arm_slave_l_status
  type: arx5_arm_msg/msg/RobotStatus
  rate_hz: 1000
  position: end_pos[0:3]
  rpy: end_pos[3:6]
gripper:
  topic: /arm_slave_l_status
  field: joint_pos[6]
  open: 5.0
  closed: 0.0

# The follower tracks the leader's joints, and both have the same links.
commanded_pose:
  topic: /arm_master_l_status
  type: arx5_arm_msg/msg/RobotStatus
  position: end_pos[0:3]
  rpy: end_pos[3:6]
commanded_gripper:
  topic: /arm_master_l_status
  field: joint_pos[6]
  open: 1.0 # the follower takes five times the handle's reading
  closed: 0.0
