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

scene: # a typical table, within reach of every model
  workspace: {low: [-0.42, -0.18, 0.0], high: [-0.2, 0.18, 0.25]}

# For act_policy. Add `workspace` and `tool_offset` in a profile of your own; see docs/deploy.md.
deploy:
  arm:
    topic: /servo_node/pose_target_cmds # MoveIt Servo halts when commands stop
    humble_topic: /cartesian_motion_controller/target_frame # Humble's Servo takes no poses
    frame: base_link
    link: tool0
    pose_frame: {quaternion: [0, 0, 1, 0]}
    rival_topics:
      - /servo_node/delta_twist_cmds
      - /servo_node/delta_joint_cmds
      - /forward_position_controller/commands
  gripper: {kind: action, topic: /robotiq_gripper_controller/gripper_cmd}
  interlocks:
    - topic: /io_and_status_controller/safety_mode
      field: mode
      allowed: [1, 2]
      problem: the arm is in a protective, safeguard or emergency stop
    - topic: /io_and_status_controller/robot_mode
      field: mode
      allowed: [7]
      problem: the arm is not powered, or its brakes are on
    - topic: /io_and_status_controller/robot_program_running
      field: data
      allowed: [1]
      problem: the External Control program is not running
