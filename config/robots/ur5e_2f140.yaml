# A UR5e with a Robotiq 2F-140.
extends: ur5e
name: ur5e_2f140
gripper: {joint: finger_joint, closed: 0.695}
