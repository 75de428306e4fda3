"""Running real nodes from a test."""

import signal
import subprocess
import time
from contextlib import contextmanager

import rclpy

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
