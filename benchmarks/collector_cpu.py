"""The collector's CPU on 1 kHz poses and gripper, against a subscriber with empty callbacks.

./run python benchmarks/collector_cpu.py
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import Operator, Robot, private_node
from machine import cpu_seconds, hardware

from geoentropy_ros.datasets.formats import open_dataset
from geoentropy_ros.episodes.encoding import encode_episode, standard_profile
from geoentropy_ros.motion.pick_place import pick_and_place
from geoentropy_ros.nodes.bringup import NodeSpec
from geoentropy_ros.nodes.processes import Processes

EPISODES = 6
EMPTY_SUBSCRIBER = """
import rclpy
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState
rclpy.init()
node = rclpy.create_node("empty")
node.create_subscription(PoseStamped, "/tool_pose", lambda _: None, 2000)
node.create_subscription(JointState, "/joint_states", lambda _: None, 2000)
try:
    rclpy.spin(node)
except Exception:  # the shutdown comes as one of several kinds
    node.destroy_node()
"""


def measure(robot, command, act):
    """The share of a core that a process takes while episodes are played, and the count sent."""
    profile, rng, sent = standard_profile(), np.random.default_rng(0), 0
    episodes = [
        pick_and_place(rng, str(i), radius_m=0.1, rate_hz=1000, noise_m=1e-4)
        for i in range(EPISODES)
    ]
    takes = [list(encode_episode(episode, profile, time.time_ns())) for episode in episodes]
    with Processes() as processes:
        pid = processes.start(command).pid
        robot.wait_for_subscribers()
        before, started = cpu_seconds(pid), time.monotonic()
        for messages in takes:
            robot.play(messages[:200])
            act("start")
            robot.play(messages[200:])
            act("save")
            sent += len(messages) - 200
        share = (cpu_seconds(pid) - before) / (time.monotonic() - started)
    time.sleep(1)
    return share, sent


def main():
    node, profile = private_node(), standard_profile()
    robot = Robot(node, {source.topic: source.type for source in (profile.pose, profile.gripper)})
    baseline, _ = measure(robot, [sys.executable, "-c", EMPTY_SUBSCRIBER], lambda _: None)
    with tempfile.TemporaryDirectory() as folder:
        command = NodeSpec("collector", {"dataset": folder}).command()
        ours, sent = measure(robot, command, Operator(node))
        stored = sum(open_dataset(Path(folder)).count_streams().values())
    print(hardware())
    print(f"empty subscriber  {baseline:6.1%} of a core")
    print(f"collector         {ours:6.1%} of a core, recording, scoring and saving")
    print(f"ratio             {ours / baseline:6.2f} (target: at most 1.5)")
    print(f"messages          {sent} sent in episodes, {stored} stored")


if __name__ == "__main__":
    main()
