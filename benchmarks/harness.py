"""What the ROS benchmarks share: a robot and its operator."""

import time
from contextlib import suppress

import rclpy
from rclpy.node import Node
from rclpy.task import Future
from std_srvs.srv import Trigger

from geoentropy_ros.episodes.encoding import Message
from geoentropy_ros.nodes import topics
from geoentropy_ros.nodes.isolation import isolate_ros
from geoentropy_ros.nodes.subscriptions import load_message_type


def private_node() -> Node:
    isolate_ros()
    rclpy.init()
    return rclpy.create_node("benchmark")


class Robot:
    """Publishes serialised messages when their stamps fall due."""

    def __init__(self, node: Node, types: dict[str, str]) -> None:
        self.publishers = {
            topic: node.create_publisher(
                load_message_type(name)[0], topic, 30 if "Image" in name else 2000
            )
            for topic, name in types.items()
        }

    def wait_for_subscribers(self) -> None:
        while not all(publisher.get_subscription_count() for publisher in self.publishers.values()):
            time.sleep(0.05)
        time.sleep(0.5)

    def play(self, messages: list[Message], speed: float = 1.0) -> None:
        started = time.monotonic()
        for message in messages:
            due = started + (message.time_ns - messages[0].time_ns) / 1e9 / speed
            if (early := due - time.monotonic()) > 0:
                time.sleep(early)
            self.publishers[message.topic].publish(message.data)


class Operator:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._clients = {
            action: node.create_client(Trigger, topics.service_name(action))
            for action in ("start", "save", "discard")
        }

    def send(self, action: str) -> Future:
        self._clients[action].wait_for_service(60)
        return self._clients[action].call_async(Trigger.Request())

    def __call__(self, action: str) -> str:
        answer = self.send(action)
        rclpy.spin_until_future_complete(self._node, answer, timeout_sec=60)
        if not answer.result().success:
            raise RuntimeError(answer.result().message)
        return answer.result().message

    def start_when_ready(self) -> None:
        for _ in range(300):
            with suppress(RuntimeError):
                self("start")
                return
            time.sleep(0.1)
        self("start")
