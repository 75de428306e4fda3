# A UR5e with a Robotiq 2F-85. See docs/ur.md.
name: ur5e
frame: base # the controller's frame: base_link turned half-way round z

pose:
  topic: /tcp_pose_broadcaster/pose
  type: geometry_msgs/msg/PoseStamped
  rate_hz: 500
gripper:
  topic: /joint_states
  type: sensor_msgs/msg/JointState
  joint: robotiq_85_left_knuckle_joint
  open: 0.0
  closed: 0.7929
