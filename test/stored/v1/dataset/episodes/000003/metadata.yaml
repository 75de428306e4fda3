rosbag2_bagfile_information:
  version: 5
  storage_identifier: mcap
  starting_time:
    nanoseconds_since_epoch: 1000000000000000000
  duration:
    nanoseconds: 4000000000
  message_count: 123
  topics_with_message_count:
  - topic_metadata:
      name: /tool_pose
      type: geometry_msgs/msg/PoseStamped
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 41
  - topic_metadata:
      name: /joint_states
      type: sensor_msgs/msg/JointState
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 41
  - topic_metadata:
      name: /hand/image_raw/compressed
      type: sensor_msgs/msg/CompressedImage
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 41
  compression_format: ''
  compression_mode: ''
  relative_file_paths:
  - 000003_0.mcap
  files:
  - path: 000003_0.mcap
    starting_time:
      nanoseconds_since_epoch: 1000000000000000000
    duration:
      nanoseconds: 4000000000
    message_count: 123
