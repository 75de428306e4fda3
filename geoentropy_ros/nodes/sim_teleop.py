"""The node that drives the simulated arm from the keyboard."""

import time

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from scipy.spatial.transform import Rotation
from std_srvs.srv import Trigger

from geoentropy_ros.control.limits import distance_m, limited
from geoentropy_ros.errors import UserError
from geoentropy_ros.nodes import topics
from geoentropy_ros.nodes.commanders import Commander
from geoentropy_ros.nodes.sim_topics import RESET_SERVICE, SimTopics
from geoentropy_ros.nodes.spin import declare, run_node
from geoentropy_ros.sensing.keyboard import Keyboard

HELP = (
    "[arrows] forward, back, left, right   [w s] up, down   [q e] turn   [g] grip or let go\n"
    "[n] new scene   [space] start or save an episode   [f] fail   [d] discard   [u] undo"
)
_MOVES = {
    "up": (1, 0, 0, 0),
    "down": (-1, 0, 0, 0),
    "left": (0, 1, 0, 0),
    "right": (0, -1, 0, 0),
    "w": (0, 0, 1, 0),
    "s": (0, 0, -1, 0),
    "q": (0, 0, 0, 1),
    "e": (0, 0, 0, -1),
}
_ACTIONS = {"space": "toggle", "f": "fail", "d": "discard", "u": "undo"}
_STEP_M, _STEP_RAD = 0.006, 0.03  # per key press, of which a held key makes about 30 a second
_LEAD_M = 0.05  # how far the goal may run ahead of a blocked arm
_RESET_S = 0.5


class SimTeleop(Node):
    def __init__(self) -> None:
        super().__init__("sim_teleop")
        profile = SimTopics.of(declare(self, "robot", "sim_ur5e", "A sim_ profile.")).profile
        assert profile.deploy is not None
        self._deployment = profile.deploy
        try:
            self._keyboard = Keyboard()
        except OSError as error:
            raise UserError("Keyboard teleoperation needs a terminal.") from error
        self._commander = Commander(self, profile, profile.deploy)
        services = {key: topics.service_name(action) for key, action in _ACTIONS.items()}
        self._services_by_key = {
            key: self.create_client(Trigger, name)
            for key, name in {**services, "n": RESET_SERVICE}.items()
        }
        self._measured = self._goal = self._command = np.full(8, np.nan)
        self._paused_until = 0.0
        self.create_subscription(PoseStamped, profile.pose.topic, self._on_pose, 1)
        self.create_timer(1 / profile.deploy.rate_hz, self._tick)
        print(HELP, flush=True)

    def destroy_node(self) -> None:
        self._keyboard.close()
        super().destroy_node()

    def _on_pose(self, message: PoseStamped) -> None:
        p, q = message.pose.position, message.pose.orientation
        self._measured = np.array([p.x, p.y, p.z, q.x, q.y, q.z, q.w, 0.0])
        if np.isnan(self._goal[0]) or time.monotonic() < self._paused_until:
            self._goal, self._command = self._measured.copy(), self._measured

    def _tick(self) -> None:
        keys = self._keyboard.read(repeating=_MOVES)
        box, limits = self._deployment.workspace, self._deployment.limits
        if box is None or np.isnan(self._goal[0]):
            return
        for key in keys:
            self._on_key(key)
        if time.monotonic() >= self._paused_until:
            period_s = 1 / self._deployment.rate_hz
            step = limits.speed_m_s * period_s, limits.turn_rad_s * period_s
            self._command = limited(self._command, self._goal, box, *step)
            self._commander.send(self._command)

    def _on_key(self, key: str) -> None:
        if key in _MOVES:
            *shift, turn = _MOVES[key]
            turned = Rotation.from_rotvec([0, 0, turn * _STEP_RAD]) * Rotation.from_quat(
                self._goal[3:7]
            )
            goal = np.r_[
                self._goal[:3] + np.multiply(shift, _STEP_M), turned.as_quat(), self._goal[7]
            ]
            if distance_m(goal, self._measured) < max(
                _LEAD_M, distance_m(self._goal, self._measured)
            ):
                self._goal = goal
        elif key == "g":
            self._goal[7] = 1 - self._goal[7]
        elif (client := self._services_by_key.get(key)) and client.service_is_ready():
            answer = client.call_async(Trigger.Request())
            answer.add_done_callback(lambda done: print(done.result().message, flush=True))
            if key == "n":  # the arm jumps back, and is taken up where it lands
                self._paused_until = time.monotonic() + _RESET_S


def main() -> None:
    run_node(SimTeleop)
