"""Rehearsal without hardware: the keyboard drives the simulated arm, and the collector records."""

import fcntl
import os
import pty
import termios

import numpy as np
import pytest

pytest.importorskip("rclpy")
pytest.importorskip("mujoco")

from ros_helpers import call, latest, spin_until, start_node

from geoentropy_ros.datasets.formats import open_dataset
from geoentropy_ros.errors import UserError
from geoentropy_ros.nodes import topics
from geoentropy_ros.nodes.sim_topics import SimTopics

COMMANDS = ("/commanded_pose", "/commanded_gripper")


def test_keys_move_the_simulated_arm_and_the_episode_holds_all_that_training_needs(
    ros_node, tmp_path
):
    keyboard, terminal = pty.openpty()
    popen = {
        "start_new_session": True,
        "preexec_fn": lambda: fcntl.ioctl(terminal, termios.TIOCSCTTY, 0),
    }
    statuses = []
    topics.STATUS.subscribe(ros_node, statuses.append)

    def is_collected(topic):
        return "collector" in [s.node_name for s in ros_node.get_subscriptions_info_by_topic(topic)]

    def press_left():
        os.write(keyboard, b"\x1b[D")
        return statuses and statuses[-1].hand[1] > 0.15

    with (
        start_node("sim_arm", robot="sim_xarm7", size=48),
        start_node("sim_teleop", popen, robot="sim_xarm7"),
        start_node("collector", robot="sim_xarm7", dataset=str(tmp_path)),
    ):
        spin_until(ros_node, lambda: all(map(is_collected, COMMANDS)), 60)
        spin_until(ros_node, lambda: call(ros_node, "start").success)
        spin_until(ros_node, press_left, 90)
        os.write(keyboard, b"g")
        end = statuses[-1].duration + 2
        spin_until(ros_node, lambda: statuses[-1].duration > end)
        os.write(keyboard, b" ")
        assert latest(ros_node, topics.VERDICT).outcome == "saved"
    os.close(keyboard)
    os.close(terminal)
    (episode,) = open_dataset(tmp_path)
    np.testing.assert_allclose(
        episode.pose.positions[-1], episode.commanded_pose.positions[-1], atol=0.01
    )
    assert episode.pose.positions[-1, 1] - episode.pose.positions[0, 1] > 0.1
    assert episode.gripper.closure[-1] > 0.9
    assert episode.commanded_gripper.closure[-1] == 1
    assert {name: next(c.read([0])).shape for name, c in episode.cameras.items()} == dict.fromkeys(
        ["hand", "third_person"], (48, 48, 3)
    )


def test_a_real_arms_profile_is_refused():
    with pytest.raises(UserError, match="no simulated arm"):
        SimTopics.of("ur5e")
