# Any arm that publishes its tool pose as PoseStamped and its gripper in JointState.
# Copy this file, change the names, and pass its path as `robot`. See docs/profiles.md.
name: generic
frame: base_link

pose:
  topic: /tool_pose
  type: geometry_msgs/msg/PoseStamped
gripper:
  topic: /joint_states
  type: sensor_msgs/msg/JointState
  joint: gripper_joint
  open: 0.0
  closed: 1.0

# These three are recorded if something publishes them.
target:
  topic: /object_pose
  type: geometry_msgs/msg/PoseStamped
commanded_pose:
  topic: /commanded_pose
  type: geometry_msgs/msg/PoseStamped
commanded_gripper:
  topic: /commanded_gripper
  type: sensor_msgs/msg/JointState
  joint: gripper_joint
  open: 0.0
  closed: 1.0
