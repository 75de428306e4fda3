"""The names, types and QoS that our nodes agree on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.subscription import Subscription
from std_msgs.msg import Empty, String

from geoentropy_ros.msg import Entropy, History, PolicyStatus, Status, Transit, Verdict

NAMESPACE = "/geoentropy"


@dataclass(frozen=True)
class Topic:
    name: str
    message_type: Any
    latched: bool = False  # a late subscriber gets the last message

    def publisher(self, node: Node) -> Publisher:
        return node.create_publisher(self.message_type, self.name, self._qos(1))

    def subscribe(self, node: Node, callback: Callable[[Any], None]) -> Subscription:
        return node.create_subscription(self.message_type, self.name, callback, self._qos(10))

    def _qos(self, latched_depth: int) -> QoSProfile:
        if self.latched:
            return QoSProfile(depth=latched_depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        return QoSProfile(depth=10)


ENTROPY = Topic(f"{NAMESPACE}/entropy", Entropy, latched=True)
HISTORY = Topic(f"{NAMESPACE}/history", History, latched=True)
VERDICT = Topic(f"{NAMESPACE}/verdict", Verdict, latched=True)
TRANSIT = Topic(f"{NAMESPACE}/transit", Transit)
STATUS = Topic(f"{NAMESPACE}/status", Status)
KEY_HELP = Topic(f"{NAMESPACE}/key_help", String, latched=True)
POLICY_STATUS = Topic(f"{NAMESPACE}/policy/status", PolicyStatus, latched=True)
# A program that starts the arm beats here. If it falls silent, the arm stops.
SUPERVISOR = Topic(f"{NAMESPACE}/policy/supervisor", Empty)

ACTIONS = ("start", "save", "fail", "toggle", "discard", "undo", "set_start")
MARK_SERVICE = f"{NAMESPACE}/mark"


def service_name(action: str) -> str:
    """The `std_srvs/Trigger` service of an operator's action, such as `start` or `save`."""
    return f"{NAMESPACE}/{action}"


def policy_service_name(action: str) -> str:
    """The `std_srvs/Trigger` service of `act_policy`: start, stop, return, release or grip."""
    return service_name(f"policy/{action}")
