from dataclasses import replace

import numpy as np
import pytest
from demos import demo, numbered_camera, numbers_seen
from hypothesis import given
from hypothesis import strategies as st
from signals import pick_place, scripted

from geoentropy_ros.episodes.actions import actions, states
from geoentropy_ros.episodes.episode import Episode, GripperTrack, PoseTrack
from geoentropy_ros.episodes.resample import natural_rate, resample_episode
from geoentropy_ros.episodes.settings import Settings
from geoentropy_ros.errors import UserError


def line(t, quaternions=None):
    return PoseTrack(t, np.outer(t, [1, 2, 3]), quaternions)


@given(st.integers(0, 10**6), st.integers(1, 200))
def test_steady_motion_is_kept_at_any_rate_and_jitter(seed, rate):
    t = np.cumsum(np.r_[0, np.random.default_rng(seed).uniform(0.005, 0.03, 100)])
    pose = resample_episode(Episode("0", line(t)), rate).pose
    np.testing.assert_allclose(pose.t, np.arange(len(pose)) / rate)
    np.testing.assert_allclose(pose.positions, line(np.minimum(pose.t, t[-1])).positions, atol=1e-9)
    assert abs(pose.t[-1] - t[-1]) <= 1 / rate


def test_an_episode_on_one_clock_keeps_its_rows():
    episode = demo(0, rate_hz=30)
    np.testing.assert_allclose(states(resample_episode(episode)), states(episode), atol=1e-9)


@pytest.mark.parametrize("phase", [0, 0.5, 0.9])
def test_a_jittery_camera_sets_the_rate_and_gives_each_frame_once(phase):
    t = (np.arange(90) + phase + 0.1) / 30 + np.random.default_rng(0).normal(0, 0.001, 90)
    episode = Episode("0", line(np.arange(2950) / 1000), cameras={"hand": numbered_camera(t)})
    assert natural_rate(episode) == 30
    assert numbers_seen(resample_episode(episode).cameras["hand"])[:88] == list(range(88))


def test_a_stalled_camera_is_noted():
    t = np.arange(90) / 30
    episode = Episode("0", line(t), cameras={"hand": numbered_camera(np.delete(t, range(30, 50)))})
    assert resample_episode(episode).notes == ("bridged 0.70 s without camera hand",)


def test_q_and_minus_q_do_not_move_the_tool():
    t, down = np.arange(50) / 10, np.array([0.7071068, -0.7071068, 0, 0])
    flipping = line(t, np.outer((-1) ** np.arange(50), down))
    episode = resample_episode(Episode("0", flipping, commanded_pose=flipping), 23, reference=-down)
    for rows in (states(episode), actions(episode, Settings())):
        np.testing.assert_allclose(rows[:, 3:7] + down, 0, atol=1e-6)


def test_a_wild_stamp_is_refused_before_it_fills_the_memory():
    with pytest.raises(UserError, match="limit is 5,000,000"):
        resample_episode(Episode("0", PoseTrack(np.array([0, 0.1, 1e9]), np.eye(3))), 30)


def test_without_commands_an_action_is_the_next_pose_and_a_full_grip():
    t = np.arange(30) / 10
    wide_object = GripperTrack(t, np.where((t > 0.95) & (t < 1.95), 0.3, 0.02))
    rows = actions(Episode("0", line(t), wide_object), Settings())
    np.testing.assert_allclose(rows[:, 0], np.r_[t[1:], t[-1]])
    assert rows[:, 7].tolist() == [0] * 9 + [1] * 10 + [0] * 11


def test_recorded_commands_are_the_actions():
    episode = demo(0)
    command = PoseTrack(episode.pose.t, episode.pose.positions + 0.01)
    grip = GripperTrack(episode.pose.t, np.full(len(command), 0.4))
    rows = actions(replace(episode, commanded_pose=command, commanded_gripper=grip), Settings())
    np.testing.assert_allclose(
        rows, np.c_[command.positions, episode.pose.quaternions, grip.closure]
    )


def test_a_first_command_that_comes_late_does_not_reach_back():
    episode = pick_place(0)
    late = replace(episode, commanded_gripper=GripperTrack(np.array([1.5]), np.array([1.0])))
    rows = resample_episode(late, 10)
    np.testing.assert_array_equal(actions(rows, Settings())[:, 7], rows.pose.t >= 1.5)


def test_a_tool_that_is_held_throughout_is_never_let_go():
    held = resample_episode(scripted([(1.0, [[0.5, 0, 0.1]], None)], closure=0.4), 10)
    assert (actions(held, Settings())[:, 7] == 1).all()


def test_commands_in_another_frame_are_not_the_actions():
    episode = pick_place(0)
    turned = replace(episode.pose, positions=episode.pose.positions * [-1, -1, 1])
    rows = resample_episode(replace(episode, commanded_pose=turned), 10)
    np.testing.assert_array_equal(actions(rows, Settings())[:-1, :3], rows.pose.positions[1:])
    assert "far from its commanded poses" in rows.notes[-1]
