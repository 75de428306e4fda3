"""Running real nodes from a test."""

import signal
import subprocess
import time
from contextlib import contextmanager

import rclpy
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from geoentropy_ros.nodes import topics
from geoentropy_ros.nodes.bringup import NodeSpec


def spin_until(node, predicate, timeout_s=30):
    """Spin until `predicate()` is true, and return what it gave."""
    deadline = time.monotonic() + timeout_s
    while not (result := predicate()):
        assert time.monotonic() < deadline, "timed out"
        rclpy.spin_once(node, timeout_sec=0.02)
    return result


@contextmanager
def start_node(name, popen=None, **parameters):
    """Run one of our executables; `popen` holds further arguments for `subprocess.Popen`."""
    process = subprocess.Popen(
        NodeSpec(name, parameters).command(), **{"stdin": subprocess.DEVNULL, **(popen or {})}
    )
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        try:
            process.wait(20)
        finally:
            process.kill()


def call(node, action):
    """The collector's answer to one of the operator's actions."""
    return _ask(node, Trigger, topics.service_name(action), Trigger.Request())


def set_parameter(node, owner, name, value):
    request = SetParameters.Request(parameters=[Parameter(name, value=value).to_parameter_msg()])
    return _ask(node, SetParameters, f"/{owner}/set_parameters", request).results[0]


def _ask(node, kind, service, request):
    """Clients are kept, since a server drops its answer to one that it has not yet discovered."""
    client = next((each for each in node.clients if each.srv_name == service), None)
    client = client or node.create_client(kind, service)
    spin_until(node, client.service_is_ready, 60)
    answer = client.call_async(request)
    spin_until(node, answer.done)
    return answer.result()


def latest(node, topic, condition=lambda _: True):
    """Subscribe late to a topic, and return the first message that meets the condition."""
    messages = []
    subscription = topic.subscribe(node, messages.append)
    try:
        return spin_until(node, lambda: next(filter(condition, messages), None), 60)
    finally:
        node.destroy_subscription(subscription)
