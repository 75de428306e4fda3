"""Subscriptions to a robot's topics that follow its publishers, and are emptied in one go."""

import difflib
import importlib
import re
import time
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from geoentropy_ros.episodes.cdr import MessageType
from geoentropy_ros.episodes.standard_types import COMPRESSED_IMAGE, IMAGE
from geoentropy_ros.errors import UserError
from geoentropy_ros.sensing.streams import Arrival, Stream

# How many messages the middleware holds while we are busy: ten seconds of a camera, and a
# hundred of a fast arm.
_QUEUE_DEPTHS = {IMAGE: 300, COMPRESSED_IMAGE: 3000}
_QUEUE_DEPTH = 100_000
_MAX_TAKEN_BYTES = 32 << 20  # per topic and call


class _Polled(MutuallyExclusiveCallbackGroup):
    """Hides subscriptions from the executor, which costs ten times more per message than a take."""

    def can_execute(self, entity: Any) -> bool:
        return False


class Subscriptions:
    """Subscribes to each stream once it has a publisher, with that publisher's type and QoS.

    A reliable subscriber hears nothing from a best-effort publisher, a best-effort one loses
    messages that a reliable publisher would have sent again, and a volatile one misses what was
    latched. So no fixed QoS will do.
    """

    def __init__(self, node: Node, streams: Mapping[str, Stream]) -> None:
        self._node, self._streams, self._group = node, streams, _Polled()
        self._subscriptions: dict[str, Subscription] = {}

    def follow_publishers(self) -> None:
        for stream in self._streams.values():
            publishers = self._node.get_publishers_info_by_topic(stream.topic)
            try:
                self._subscribe(stream, publishers)
                stream.link_problem = ""
            except UserError as error:
                stream.link_problem = str(error)
            stream.has_publisher = bool(publishers)

    def take(self) -> dict[str, list[Arrival]]:
        """The serialised messages that have arrived since the last call, by topic."""
        arrivals: dict[str, list[Arrival]] = {}
        for topic, subscription in self._subscriptions.items():
            messages, size = [], 0
            with subscription.handle:
                take, message_class = subscription.handle.take_message, subscription.msg_type
                while size < _MAX_TAKEN_BYTES and (taken := take(message_class, True)):
                    data, info = taken
                    # Some middlewares do not report the time of receipt.
                    messages.append(Arrival(data, info["received_timestamp"] or time.time_ns()))
                    size += len(data)
            if messages:
                arrivals[topic] = messages
        return arrivals

    def _subscribe(self, stream: Stream, publishers: list[Any]) -> None:
        if not publishers:
            raise UserError(f"nothing publishes it. {self._similar_topic(stream)}")
        known = stream.message_type.name if stream.message_type else None
        type_name = stream.expected_type or known or publishers[0].topic_type
        offers = [each.qos_profile for each in publishers if each.topic_type == type_name]
        if not offers:
            raise UserError(
                f"it carries {publishers[0].topic_type}, not {type_name}. Mend the profile."
            )
        reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offers)
        latched = all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offers)
        if stream.has_publisher and stream.topic in self._subscriptions:
            # Subscribing anew loses messages, so what still suits every publisher stays.
            current = self._subscriptions[stream.topic].qos_profile
            reliable &= current.reliability == ReliabilityPolicy.RELIABLE
            latched &= stream.latched
        words = (
            f"{'reliable' if reliable else 'best effort'}, {'latched' if latched else 'volatile'}"
        )
        if words == stream.qos:
            return
        message_class, stream.message_type = load_message_type(type_name)
        qos = QoSProfile(
            depth=_QUEUE_DEPTHS.get(type_name, _QUEUE_DEPTH),
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        if stream.topic in self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.pop(stream.topic))
        self._subscriptions[stream.topic] = self._node.create_subscription(
            message_class, stream.topic, lambda _: None, qos, callback_group=self._group, raw=True
        )
        stream.qos, stream.latched = words, latched

    def _similar_topic(self, stream: Stream) -> str:
        graph = {
            topic: types
            for topic, types in self._node.get_topic_names_and_types()
            if topic not in self._streams and not topic.startswith("/geoentropy/")
        }
        same_type = [topic for topic, types in graph.items() if stream.expected_type in types]
        candidates = difflib.get_close_matches(stream.topic, same_type, cutoff=0)
        candidates += difflib.get_close_matches(stream.topic, list(graph), cutoff=0.7)
        for topic in candidates:
            publishers = self._node.get_publishers_info_by_topic(topic)
            if any(each.node_name != self._node.get_name() for each in publishers):
                return f"Did you mean {topic}?"
        return "Is the driver running, with the same ROS_DOMAIN_ID?"


@cache
def load_message_type(name: str) -> tuple[Any, MessageType]:
    """The class of an installed message type, and its definition as bags store it."""
    package, _, short_name = name.split("/")
    try:
        message_class = getattr(importlib.import_module(f"{package}.msg"), short_name)
        texts = _definitions(package, short_name)
    except (ImportError, AttributeError, KeyError, OSError) as error:
        raise UserError(
            f"the message type {name} is not installed. Source the workspace that has {package}."
        ) from error
    definition = texts.pop(f"{package}/{short_name}")
    definition += "".join(f"\n{'=' * 80}\nMSG: {key}\n{text}" for key, text in texts.items())
    return message_class, MessageType(name, definition)


def _definitions(package: str, short_name: str) -> dict[str, str]:
    """The .msg texts of a type and of all that it contains."""
    path = Path(get_package_share_directory(package), "msg", f"{short_name}.msg")
    texts = {f"{package}/{short_name}": (text := path.read_text("utf-8"))}
    for other_package, other in re.findall(r"(?m)^\s*(?:(\w+)/(?:msg/)?)?([A-Z]\w*)[\s\[]", text):
        texts |= _definitions(other_package or package, other)
    return texts
