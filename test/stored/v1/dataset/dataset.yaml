format_version: 1
task: stack
settings:
  waypoints: 50
  cut_at: gripper
  gripper_travel: 0.1
  gripper_debounce_s: 0.15
  regrasp_radius_m: 0.05
  min_reach_m: 0.02
profile:
  name: generic
  frame: base_link
  pose:
    topic: /tool_pose
    type: geometry_msgs/msg/PoseStamped
    position:
    - pose.position
    quaternion_order: xyzw
    length_unit: m
    angle_unit: rad
  gripper:
    topic: /joint_states
    type: sensor_msgs/msg/JointState
    joint: gripper_joint
    open: 0.0
    closed: 1.0
    on_change: false
  target:
    topic: /object_pose
    type: geometry_msgs/msg/PoseStamped
    position:
    - pose.position
    quaternion_order: xyzw
    length_unit: m
    angle_unit: rad
  commanded_pose:
    topic: /commanded_pose
    type: geometry_msgs/msg/PoseStamped
    position:
    - pose.position
    quaternion_order: xyzw
    length_unit: m
    angle_unit: rad
  commanded_gripper:
    topic: /commanded_gripper
    type: sensor_msgs/msg/JointState
    joint: gripper_joint
    open: 0.0
    closed: 1.0
    on_change: false
  cameras:
    hand:
      topic: /hand/image_raw/compressed
      type: sensor_msgs/msg/CompressedImage
  extra_topics: []
