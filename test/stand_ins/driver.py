"""What all stand-ins share: a node, a hand, and a control cycle on a thread of its own."""

import threading
import time
from collections import deque
from typing import NamedTuple

import numpy as np
import rclpy
from builtin_interfaces.msg import Time
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Header

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_MAX_BACKLOG_NS = 100_000_000  # cycles that are later than this are skipped


class Hand(NamedTuple):
    position: tuple = (0.3, 0.0, 0.4)
    quaternion: tuple = (1.0, 0.0, 0.0, 0.0)  # xyzw
    closure: float = 0.0


def hands_of(episode, rate_hz):
    """An episode's motion, one `Hand` per control cycle."""
    pose, gripper = episode.pose, episode.gripper
    t = np.arange(pose.t[0], pose.t[-1], 1 / rate_hz)
    positions = np.column_stack([np.interp(t, pose.t, axis) for axis in pose.positions.T])
    quaternions = pose.quaternions[np.searchsorted(pose.t, t)]
    closures = np.interp(t, gripper.t, gripper.closure)
    return list(map(Hand, positions.tolist(), quaternions.tolist(), closures.tolist()))


class Driver:
    """Publishes `hand` at `rate_hz` inside its `with` block, which needs `rclpy.init`.

    A subclass creates its publishers on `node` and overrides `publish`. The node is spun, so
    that command topics and actions can be added to it; they move the arm by setting `hand`.
    """

    def __init__(self, name, rate_hz):
        self.node, self.rate_hz = rclpy.create_node(name), rate_hz
        self.hand = Hand()
        self.cycle = 0
        self.stalled = False  # publishes nothing while true
        self.clock_offset_ns = 0  # of its stamps from this computer's clock
        self._script, self._speed = deque(), 1.0
        self._running = True
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._threads = [threading.Thread(target=run) for run in (self._control, self._serve)]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._running = False
        for thread in self._threads:
            thread.join()
        self._executor.shutdown()
        self.node.destroy_node()

    def publish(self, stamp):
        raise NotImplementedError

    def play(self, episode, speed=1.0):
        """Move through an episode and return at its end. The stamps run as fast as the motion."""
        self._speed = speed
        self._script.extend(hands_of(episode, self.rate_hz))
        while self._script:
            assert self._threads[0].is_alive()
            time.sleep(0.01)

    def _control(self):
        period_ns, due_ns = round(1e9 / self.rate_hz), time.time_ns()
        while self._running:
            step_ns = round(period_ns / self._speed) if self._script else period_ns
            due_ns += step_ns
            self.clock_offset_ns += period_ns - step_ns
            late_ns = time.time_ns() - due_ns
            if late_ns < 0:
                time.sleep(-late_ns / 1e9)
            elif late_ns > _MAX_BACKLOG_NS:
                due_ns += late_ns
                if self._script:  # a busy computer must not tear the motion
                    self.clock_offset_ns -= late_ns
            if self._script:
                self.hand = self._script.popleft()
            if not self.stalled:
                seconds, nanoseconds = divmod(due_ns + self.clock_offset_ns, 10**9)
                self.publish(Time(sec=seconds, nanosec=nanoseconds))
            self.cycle += 1

    def _serve(self):
        while self._running:
            self._executor.spin_once(timeout_sec=0.05)


def header(stamp, frame_id=""):
    return Header(stamp=stamp, frame_id=frame_id)
