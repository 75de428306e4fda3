# The simulated UR5e, as the `sim_arm` node publishes it. See docs/deploy.md.
extends: generic
name: sim_ur5e
cameras:
  hand: {topic: /hand/image_raw/compressed, type: sensor_msgs/msg/CompressedImage}
  third_person: {topic: /third_person/image_raw/compressed, type: sensor_msgs/msg/CompressedImage}

deploy:
  workspace: {low: [0.15, -0.4, 0.012], high: [0.75, 0.4, 0.4]}
  tool_offset: {}
  arm: {topic: /commanded_pose}
  gripper: {kind: joint_state, topic: /commanded_gripper}
