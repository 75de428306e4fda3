"""The controller nodes of the ARX X5 and R5."""

import math
from collections import deque

from stand_ins.driver import Driver, header
from stand_ins.interfaces import interface_package

# The reading of an open gripper, by `arm_end_type`: 2023 and R5, leader handle, 2025. Closed is 0.
OPEN_READINGS = {0: 5.0, 1: 1.0, 2: -3.4}
_FOLLOWER_LAG = 30  # cycles


class Arx(Driver):
    """The left arm in one of the vendor's roles. A `remote_slave` comes with its leader."""

    def __init__(self, role="remote_slave", end_type=0, model="x5"):
        super().__init__("arx", 100 if (role, model) == ("normal", "x5") else 1000)
        self.end_type = end_type
        self._status_type = interface_package("arx5_arm_msg").RobotStatus
        topic, depth = {
            "normal": ("/arm_status", 1),
            "remote_master": ("/arm_master_l_status", 10),
            "remote_slave": ("/arm_slave_l_status", 10),
        }[role]
        self._status = self.node.create_publisher(self._status_type, topic, depth)
        self.leader, self._led = None, deque(maxlen=_FOLLOWER_LAG)
        if role == "remote_slave":
            self.leader = self.node.create_publisher(self._status_type, "/arm_master_l_status", 10)

    def publish(self, stamp):
        hand = self.hand
        if self.leader:
            self.leader.publish(self._message(stamp, hand, self.end_type or 1))
            self._led.append(hand)
            hand = self._led[0]
        self._status.publish(self._message(stamp, hand, self.end_type))

    def _message(self, stamp, hand, end_type):
        message = self._status_type(header=header(stamp))
        message.end_pos[:] = *hand.position, *roll_pitch_yaw(*hand.quaternion)
        message.joint_pos[6] = (1 - hand.closure) * OPEN_READINGS[end_type]
        return message


def roll_pitch_yaw(x, y, z, w):
    """The angles of Rz(yaw) Ry(pitch) Rx(roll)."""
    return (
        math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y)),
        math.asin(max(-1.0, min(1.0, 2 * (w * y - z * x)))),
        math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)),
    )
