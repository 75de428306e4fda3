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

scene: # a typical table, which the base stands on
  workspace: {low: [0.1, -0.2, -0.15], high: [0.4, 0.2, 0.15]}
  approach_axis: x
  rest_quaternion: [0.0, 0.5, 0.0, 0.866] # 60° down; straight down is outside the vendor's range

# For act_policy, with the arm relaunched in the role `normal`. Add `workspace` and `tool_offset`
# in a profile of your own; see docs/deploy.md.
deploy:
  pose_topic: /arm_status
  gripper_topic: /arm_status
  arm: {kind: arx, topic: /arm_cmd, rival_topics: [/arx_joy]}
  limits: {rpy_rad: 1.3} # the vendor's range, short of where roll and yaw flip
