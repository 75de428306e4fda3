"""A UR e-series driver and a Robotiq 2F, each with a joint state broadcaster of its own."""

import math
import random

from geometry_msgs.msg import PoseStamped
from rclpy.qos import qos_profile_system_default
from sensor_msgs.msg import JointState

from stand_ins.driver import Driver, header

ARM_JOINTS = (
    "elbow_joint",
    "shoulder_lift_joint",
    "shoulder_pan_joint",
    "wrist_1_joint",
    "wrist_2_joint",
    "wrist_3_joint",
)
# The joint, and its closed angle. Open is 0.
GRIPPERS = {"2f85": ("robotiq_85_left_knuckle_joint", 0.7929), "2f140": ("finger_joint", 0.695)}
_REGISTER_STEPS = 227
_CYCLES_PER_READING = 5


class Ur(Driver):
    """`hand` is in the frame `base`. Without `quirks`, every message is in order and valid."""

    def __init__(self, gripper="2f85", prefix="", quirks=True):
        super().__init__("ur", 500)
        self.prefix, self.quirks = prefix, quirks
        self._finger, self._closed = GRIPPERS[gripper]
        self._reading, self._random = 0.0, random.Random(0)
        self._pose, self._arm, self._gripper = (
            self.node.create_publisher(message_type, topic, qos_profile_system_default)
            for message_type, topic in (
                (PoseStamped, "/tcp_pose_broadcaster/pose"),
                (JointState, "/joint_states"),
                (JointState, "/joint_states"),
            )
        )

    def publish(self, stamp):
        hand = self.hand
        if self.cycle % _CYCLES_PER_READING == 0:
            self._reading = round(hand.closure * _REGISTER_STEPS) / _REGISTER_STEPS * self._closed
        self._pose.publish(self._pose_message(stamp, hand))
        self._arm.publish(self._joints(stamp, dict(zip(ARM_JOINTS, (1.6, -1.6, 0.5, -1.5, 1, 2)))))
        fingers = {self._finger: self._reading, "right_knuckle_mimic": -self._reading}
        self._gripper.publish(self._joints(stamp, fingers))

    def _pose_message(self, stamp, hand):
        values = [*hand.position, *hand.quaternion]
        if self.quirks:
            sign = self._random.choice((1, -1))
            values[3:] = [sign * part for part in values[3:]]
            values = {0: [math.nan] * 7, 100: [0.0] * 7}.get(self.cycle % 200, values)
        message = PoseStamped(header=header(stamp, f"{self.prefix}base"))
        p, q = message.pose.position, message.pose.orientation
        p.x, p.y, p.z, q.x, q.y, q.z, q.w = map(float, values)
        return message

    def _joints(self, stamp, angles):
        names = self._random.sample(list(angles), len(angles)) if self.quirks else list(angles)
        return JointState(
            header=header(stamp),
            name=[self.prefix + name for name in names],
            position=[float(angles[name]) for name in names],
            velocity=[0.0] * len(names),
        )
