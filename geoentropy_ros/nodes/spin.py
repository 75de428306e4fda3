"""Starting and stopping a node."""

import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from geoentropy_ros.errors import UserError

Value = TypeVar("Value", str, bool, int, float)
_KINDS = {bool: "true or false", int: "a whole number", float: "a number"}


class Done(Exception):  # noqa: N818
    """Raised by a node's callback to end the process with success."""


def declare(node: Node, name: str, default: Value, description: str) -> Value:
    """Declare a start-up parameter and return its value.

    ROS types values as YAML does, so `task:=42` arrives as an integer and `speed:=2` as well.
    """
    descriptor = ParameterDescriptor(description=description, dynamic_typing=True)
    value = node.declare_parameter(name, default, descriptor).value
    kind = type(default)
    if kind is str or type(value) is kind or (kind is float and type(value) is int):
        return kind(value)
    if kind is bool and str(value).lower() in ("true", "false"):  # text from a launch argument
        return kind(value.lower() == "true")
    if kind is int and str(value).isdecimal():
        return kind(value)
    raise UserError(f"The parameter '{name}' must be {_KINDS[kind]}, not {value!r}.")


@contextmanager
def command_node(command: str) -> Iterator[Node]:
    """A node for a `geoentropy` command, which keeps the signals and the spinning to itself."""
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node(f"geoentropy_{command}_{os.getpid()}", start_parameter_services=False)
    try:
        yield node
    finally:
        node.destroy_node()
        rclpy.try_shutdown()


def run_node(factory: Callable[[], Node], also_end_on: Sequence[int] = ()) -> None:
    """Spin a node until it is done or told to stop, then destroy it.

    A signal only sets a flag. So no callback is cut short, a save under way completes, and
    `destroy_node` can still publish.
    """
    stop: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, *also_end_on):
        signal.signal(number, lambda received, _: stop.append(received))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = None
    try:
        node = factory()
        gc.freeze()  # no callback then waits for a collection to walk through all the imports
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        while not stop:
            executor.spin_once(timeout_sec=0.2)
    except Done:
        pass
    except UserError as error:
        sys.exit(f"Error: {error}")
    finally:
        if node is not None:  # a shutdown would also destroy a node that is only half made
            node.destroy_node()
            rclpy.try_shutdown()
