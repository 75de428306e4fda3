"""Sending commands in each driver's own terms."""

import importlib
import math
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionClient
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from geoentropy_ros.control.frames import steered_pose
from geoentropy_ros.episodes.deployment import Deployment
from geoentropy_ros.episodes.profile import Profile
from geoentropy_ros.errors import UserError
from geoentropy_ros.nodes.subscriptions import load_message_type

_ARX_COMMAND = "arx5_arm_msg/msg/RobotCmd"
_ARX_END_CONTROL = 4  # the only mode ever sent; the default, 0, lets the arm fall
_GOAL_CHANGE = 0.05  # of the gripper's range; each goal pre-empts the last, so few are sent


class Commander:
    def __init__(self, node: Node, profile: Profile, deployment: Deployment) -> None:
        self._node, self._profile, self._deployment = node, profile, deployment
        arm, gripper = deployment.arm, deployment.gripper
        self._topic = arm.current_topic()
        kind = load_message_type(_ARX_COMMAND)[0] if arm.kind == "arx" else PoseStamped
        if (arm.kind == "arx" or gripper) and profile.gripper is None:
            raise UserError("The profile must have a gripper, whose range the commands use.")
        self._arm = node.create_publisher(kind, self._topic, 1)
        self._action: Any = None  # made once its server's type is known
        self._joint, self._goal_closure = None, math.inf
        if gripper and gripper.kind == "joint_state":
            self._joint = node.create_publisher(JointState, gripper.topic, 1)

    def obstacle(self) -> str:
        """Why commands would not reach the arm, or would compete with another node's."""
        node, gripper = self._node, self._deployment.gripper
        listeners = node.get_subscriptions_info_by_topic(self._topic)
        controllers = {each.node_name for each in listeners}  # they may pass our commands on
        for topic in (self._topic, *self._deployment.arm.rival_topics):
            names = [each.node_name for each in node.get_publishers_info_by_topic(topic)]
            if len(names) > 1 if topic == self._topic else set(names) - controllers:
                return f"another node commands the arm on {topic} ({', '.join(names)}); stop it"
        if controllers <= {"collector"}:
            return f"no controller listens to {self._topic}; start and activate it"
        if gripper and gripper.kind == "action" and not self._gripper_server_is_ready():
            return f"no gripper action server answers at {gripper.topic}"
        return ""

    def begin(self, closure: float | None) -> None:
        """Say where the gripper is already, so that arming alone never moves it. None: unknown."""
        self._goal_closure = math.inf if closure is None else closure

    def send(self, command: np.ndarray) -> None:
        arm = self._deployment.arm
        stamp = self._node.get_clock().now().to_msg()
        header = Header(stamp=stamp, frame_id=arm.frame or self._profile.frame)
        position, rotation = steered_pose(command, self._deployment)
        message = self._arm.msg_type(header=header)
        if arm.kind == "arx":
            message.end_pos[:] = *position, *rotation.as_euler("xyz")
            message.gripper, message.mode = self._reading(command[7]), _ARX_END_CONTROL
        else:
            p, q = message.pose.position, message.pose.orientation
            p.x, p.y, p.z, q.x, q.y, q.z, q.w = map(float, (*position, *rotation.as_quat()))
        self._arm.publish(message)
        if self._joint:
            self._joint.publish(self._joint_state(header, command[7]))
        elif self._action and abs(command[7] - self._goal_closure) >= _GOAL_CHANGE:
            self._send_goal(header, command[7])

    def _reading(self, closure: float) -> float:
        assert self._profile.gripper is not None
        return float(self._profile.gripper.reading(closure))

    def _joint_state(self, header: Header, closure: float) -> JointState:
        assert self._profile.gripper is not None
        name = self._profile.gripper.joint or "gripper"
        return JointState(header=header, name=[name], position=[self._reading(closure)])

    def _send_goal(self, header: Header, closure: float) -> None:
        assert self._deployment.gripper is not None
        # Near an end go all the way, or the fingers would stop up to one change short of it.
        closure = round(closure) if min(closure, 1 - closure) < 2 * _GOAL_CHANGE else closure
        if closure == self._goal_closure:
            return
        goal, effort = self._action_type.Goal(), self._deployment.gripper.max_effort
        if isinstance(goal.command, JointState):
            goal.command = self._joint_state(header, closure)
            goal.command.effort = [effort] if effort else []
        else:
            goal.command.position, goal.command.max_effort = self._reading(closure), effort
        self._goal_closure = closure
        self._action.send_goal_async(goal).add_done_callback(self._on_goal_answer)

    def _on_goal_answer(self, answer: Any) -> None:
        if not answer.result().accepted:
            self._goal_closure = math.inf  # so it is sent again

    def _gripper_server_is_ready(self) -> bool:
        """Both action types can be installed at once, so only the running server tells which."""
        assert self._deployment.gripper is not None
        name = self._deployment.gripper.topic
        if self._action is None:
            goals = dict(self._node.get_topic_names_and_types()).get(f"{name}/_action/feedback")
            if not goals:
                return False
            package, _, feedback = goals[0].split("/")
            try:
                actions = importlib.import_module(f"{package}.action")
            except ImportError as error:
                raise UserError(f"The package {package} is not installed. Source it.") from error
            self._action_type: Any = getattr(actions, feedback.removesuffix("_FeedbackMessage"))
            self._action = ActionClient(self._node, self._action_type, name)
        return bool(self._action.server_is_ready())
