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

    def hold_left_until(y):
        def press():
            os.write(keyboard, b"\x1b[D")
            return statuses and statuses[-1].hand[1] > y

        spin_until(ros_node, press, 90)

    with (
        start_node("sim_arm", robot="sim_xarm7", size=48),
        start_node("sim_teleop", popen, robot="sim_xarm7"),
        start_node("collector", robot="sim_xarm7", dataset=str(tmp_path)),
    ):
        hold_left_until(0.01)
        spin_until(ros_node, lambda: call(ros_node, "start").success)
        hold_left_until(statuses[-1].hand[1] + 0.15)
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
    assert episode.gripper.closure[-1] > 0.9
    assert episode.commanded_gripper.closure[-1] == 1
    assert {name: next(c.read([0])).shape for name, c in episode.cameras.items()} == dict.fromkeys(
        ["hand", "third_person"], (48, 48, 3)
    )


def test_a_real_arms_profile_is_refused():
    with pytest.raises(UserError, match="no simulated arm"):
        SimTopics.of("ur5e")
