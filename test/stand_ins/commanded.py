"""The stand-in drivers with their command side: they follow targets, and keep each one."""

import time
from typing import NamedTuple

import numpy as np
from geometry_msgs.msg import PoseStamped, TransformStamped
from rclpy.action import ActionServer
from scipy.spatial.transform import Rotation
from std_msgs.msg import Bool

from stand_ins.arx import OPEN_READINGS, Arx
from stand_ins.driver import LATCHED, Hand, header
from stand_ins.interfaces import interface_package
from stand_ins.ur import Ur

TOOL_M = 0.15  # the UR's tool centre lies this far along its flange's z axis


class Target(NamedTuple):
    at: float  # its stamp
    position: np.ndarray  # of the tool, in the frame in which the arm reports it
    quaternion: np.ndarray


class Follower:
    blocked = False  # by an obstacle

    def follow(self, stamp, position, quaternion):
        self.targets.append(Target(stamp.sec + stamp.nanosec / 1e9, position, quaternion))
        if not self.blocked:
            self.hand = Hand(tuple(position), tuple(quaternion), self.hand.closure)

    def grip(self, closure):
        self.grips.append(closure)
        self.hand = self.hand._replace(closure=min(closure, 0.4))  # it holds something wide

    def is_silent(self):
        return bool(self.targets) and time.time() - self.targets[-1].at > 1.0


class CommandedArx(Follower, Arx):
    def __init__(self, end_type=2):
        super().__init__("normal", end_type)
        self.targets, self.grips, self.modes = [], [], set()
        self.command_type, self.topic = interface_package("arx5_arm_msg").RobotCmd, "/arm_cmd"
        self.node.create_subscription(self.command_type, self.topic, self._on_command, 1000)

    def _on_command(self, command):
        self.modes.add(command.mode)
        quaternion = Rotation.from_euler("xyz", command.end_pos[3:]).as_quat()
        self.follow(command.header.stamp, np.array(command.end_pos[:3]), quaternion)
        self.grip(1 - command.gripper / OPEN_READINGS[self.end_type])


class CommandedUr(Follower, Ur):
    """With MoveIt Servo, which steers tool0 in base_link, and the Robotiq's action server."""

    def __init__(self, action="ParallelGripperCommand"):
        super().__init__()
        self.rate_hz = 125
        self.targets, self.grips = [], []
        self.command_type, self.topic = PoseStamped, "/servo_node/pose_target_cmds"
        self.node.create_subscription(PoseStamped, self.topic, self._on_target, 1000)
        self._action = getattr(interface_package("control_msgs", "action"), action)
        name = "/robotiq_gripper_controller/gripper_cmd"
        self._server = ActionServer(self.node, self._action, name, self._on_goal)
        dashboard = interface_package("ur_dashboard_msgs")
        self._states = {
            name: self.node.create_publisher(kind, f"/io_and_status_controller/{name}", LATCHED)
            for name, kind in (
                ("safety_mode", dashboard.SafetyMode),
                ("robot_mode", dashboard.RobotMode),
                ("robot_program_running", Bool),
            )
        }
        self._tf = self.node.create_publisher(interface_package("tf2_msgs").TFMessage, "/tf", 10)
        self.report("safety_mode", mode=1)
        self.report("robot_mode", mode=7)
        self.report("robot_program_running", data=True)

    def __exit__(self, *details):
        super().__exit__(*details)
        self._server.destroy()

    def publish(self, stamp):
        super().publish(stamp)
        if self.cycle % 5 == 0:  # robot_state_publisher is slower than the arm
            turn, tool = Rotation.from_euler("z", np.pi), Rotation.from_quat(self.hand.quaternion)
            flange = turn.apply(self.hand.position - tool.apply([0, 0, TOOL_M]))
            link = TransformStamped(header=header(stamp, "base_link"), child_frame_id="tool0")
            p, q = link.transform.translation, link.transform.rotation
            p.x, p.y, p.z, q.x, q.y, q.z, q.w = map(float, (*flange, *(turn * tool).as_quat()))
            self._tf.publish(self._tf.msg_type(transforms=[link]))

    def report(self, name, **fields):
        self._states[name].publish(self._states[name].msg_type(**fields))

    def _on_target(self, target):
        assert target.header.frame_id == "base_link"
        p, q = target.pose.position, target.pose.orientation
        flange = Rotation.from_euler("z", np.pi) * Rotation.from_quat([q.x, q.y, q.z, q.w])
        position = np.array([-p.x, -p.y, p.z]) + flange.apply([0, 0, TOOL_M])
        self.follow(target.header.stamp, position, flange.as_quat())

    def _on_goal(self, goal):
        (angle,) = np.atleast_1d(goal.request.command.position)
        self.grip(angle / self._closed)
        goal.succeed()
        return self._action.Result()
