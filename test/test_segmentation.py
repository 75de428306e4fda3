from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from signals import pick_place, scripted

from geoentropy_ros import geometric_entropy
from geoentropy_ros.audit.scoreboard import Scoreboard
from geoentropy_ros.episodes.cleaning import noise_level, thin_path
from geoentropy_ros.episodes.episode import GripperTrack, PoseTrack
from geoentropy_ros.episodes.settings import Settings
from geoentropy_ros.episodes.transits import Segmenter, segment

A, B, C = [0.5, -0.2, 0.05], [0.4, 0.25, 0.05], [0.6, 0.1, 0.2]
SETTINGS = Settings()


def move(to):
    return 1.0, [to], None


def grip(closure, seconds=0.2):
    return seconds, None, closure


def wait(seconds=0.4):
    return seconds, None, None


def ends(episode):
    cut = segment(episode, SETTINGS)
    return cut.events, np.array([transit.path[-1] for transit in cut.transits])


def assert_pick_and_place(episode, tolerance=0.003):
    events, points = ends(episode)
    assert events == ("close", "open")
    np.testing.assert_allclose(points, [A, B], atol=tolerance)


def h_g(episodes):
    board = Scoreboard(SETTINGS)
    for episode in episodes:
        board.add(episode)
    report = board.report()
    assert report.excluded == 0
    return np.array([report.h_g, *(phase.h_g for phase in report.phases)])


@cache
def clean_h_g():
    return h_g(pick_place(seed) for seed in range(30))


@pytest.mark.parametrize(
    "flaws",
    [
        {"rest_s": 1.0},
        {"rest_s": 1.0, "noise_m": 2e-4, "rate_hz": 30},
        {"rest_s": 1.0, "noise_m": 2e-4, "rate_hz": 500},
        {"rest_s": 2.0, "noise_m": 1e-3, "rate_hz": 500},
        {"rate_hz": 15},
        {"rate_hz": 1000, "gripper_hz": 20},
        {"regrasp": True},
        {"grip": 0.15},
        {"stroke_s": 1.0},
    ],
    ids=str,
)
def test_flaws_of_real_recordings_barely_move_h_g(flaws):
    flawed = h_g(pick_place(seed, **flaws) for seed in range(30))
    np.testing.assert_allclose(flawed, clean_h_g(), atol=0.05)


def test_cleaning_leaves_clean_data_as_it_is():
    literal = geometric_entropy([pick_place(seed).pose.positions[:151] for seed in range(30)])
    assert clean_h_g()[1] == pytest.approx(literal.h_g, abs=0.01)


@given(st.integers(0, 1000), st.integers(1, 40), st.booleans())
def test_pieces_of_any_size_give_the_whole_episodes_cut(seed, piece, regrasp):
    episode = pick_place(seed, regrasp=regrasp, noise_m=2e-4, rate_hz=50)
    segmenter, announced = Segmenter(SETTINGS), []
    for start in range(0, len(episode.pose), piece):
        rows = slice(start, start + piece)
        if segmenter.feed(episode.pose[rows], episode.gripper[rows]):
            announced.append(segmenter.cut(final=False))
    whole = segment(episode, SETTINGS)
    for cut in (segmenter.cut(final=True), announced[-1]):
        assert cut.events == whole.events == ("close", "open")
    for live, stored in zip(segmenter.cut(final=True).transits, whole.transits, strict=True):
        np.testing.assert_array_equal(live.path, stored.path)


def test_a_slow_gripper_ends_the_transit_where_it_starts_to_move():
    cut = segment(scripted([move(A), grip(0.8, 1.0), move(B), grip(0, 1.0)]), SETTINGS)
    assert [transit.end_t for transit in cut.transits] == pytest.approx([1.0, 3.0], abs=0.08)


def test_a_chattering_switch_makes_one_event_each_way():
    chatter = [grip(1, 0.01), grip(0, 0.02), grip(1, 0.01), wait(0.03), grip(0, 0.01)]
    spike = [(0.5, [C], None), grip(0, 0.01), grip(1, 0.01)]
    steps = [move(A), *chatter, grip(1, 0.01), *spike, move(B), *chatter, move(C)]
    assert_pick_and_place(scripted(steps))


def test_spikes_in_either_direction_make_no_event():
    episode = scripted([move(A), grip(0.4), move(B), grip(0), move(C)], rate_hz=500)
    for at, spike in ((200, 1.0), (250, -0.5), (800, 1.0), (900, 0.0), (1500, 1.0)):
        episode.gripper.closure[at : at + 5] = spike
    assert_pick_and_place(episode)


def test_a_noisy_gripper_reading_makes_no_event():
    episode = scripted([move(A), grip(0.3), wait(), move(B), grip(0), wait()], rate_hz=500)
    noise = np.random.default_rng(0).normal(0, 0.01, len(episode.gripper))
    noisy = replace(episode.gripper, closure=episode.gripper.closure + noise)
    assert_pick_and_place(replace(episode, gripper=noisy))


def test_a_gripper_sent_on_change_only():
    episode = scripted([move(A), wait(), move(B), wait()])
    changes = GripperTrack(np.array([0, 1.1, 2.5]), np.array([0.0, 1, 0]))
    assert_pick_and_place(replace(episode, gripper=changes))


def test_preshaping_and_a_relaxing_grip_are_not_the_events():
    steps = [(0.5, [C], 0.2), move(A), grip(0.9), (0.5, [C], 0.78), move(B), grip(0), wait()]
    assert_pick_and_place(scripted(steps))


def test_an_empty_grab_on_the_way_is_ignored():
    steps = [move(C), grip(1), wait(), grip(0), move(A), grip(1), move(B), grip(0), wait()]
    assert_pick_and_place(scripted(steps))


def test_a_gripper_that_rests_closed_before_and_after_the_task():
    steps = [grip(0), move(A), grip(0.6), move(B), grip(0), wait(), grip(1), wait()]
    assert_pick_and_place(scripted(steps, closure=1.0))


@pytest.mark.parametrize(("grasp", "release"), [(0.22, 0.0), (0.9, 0.7)])
def test_small_strokes_count_after_large_ones(grasp, release):
    steps = [grip(0), move(A), grip(grasp), move(B), grip(release), wait()]
    assert_pick_and_place(scripted(steps, closure=1.0))


@pytest.mark.parametrize("rate_hz", [10, 1000])
@pytest.mark.parametrize("rows", [slice(0, 1), slice(5, 6), slice(20, 23)])
def test_zeros_for_a_lost_reading_are_left_out(rate_hz, rows):
    episode = pick_place(0, rate_hz=rate_hz, rest_s=1.0)
    clean = segment(episode, SETTINGS)
    episode.pose.positions[rows] = 0
    cut = segment(episode, SETTINGS)
    assert "jump away and back" in cut.notes[0]
    for flawed, true in zip(cut.transits, clean.transits, strict=True):
        lengths = [np.linalg.norm(np.diff(t.path, axis=0), axis=1).sum() for t in (flawed, true)]
        assert lengths[0] == pytest.approx(lengths[1], rel=0.02)


def test_a_place_task_starts_closed():
    events, points = ends(scripted([move(B), grip(0), move(C)], closure=0.3))
    assert events == ("open",)
    np.testing.assert_allclose(points, [B], atol=0.003)


def test_an_event_in_the_last_sample_counts():
    assert_pick_and_place(scripted([move(A), grip(1), move(B), grip(0, 0.01)]))


def test_four_phases():
    steps = [move(A), grip(1), move(B), grip(0), move(C), grip(1), move(A), grip(0), wait()]
    events, points = ends(scripted(steps))
    assert events == ("close", "open", "close", "open")
    np.testing.assert_allclose(points, [A, B, C, A], atol=0.003)


def test_a_round_trip_is_left_out_with_its_reason():
    cut = segment(scripted([move(A), grip(1), move(C), move(A), grip(0), wait()]), SETTINGS)
    assert cut.transits[0].left_out is None
    assert "from its start" in cut.transits[1].left_out


def test_bad_repeated_and_disordered_samples_are_repaired_and_noted():
    episode = scripted([move(A), grip(1), move(B), grip(0), wait()])
    pose = episode.pose[
        np.random.default_rng(0).permutation(np.arange(len(episode.pose)).repeat(2))
    ]
    pose.positions[:3] = [[np.nan] * 3, [np.inf] * 3, [0, 0, 0]]
    pose.quaternions[2] = 0
    episode.gripper.closure[5] = np.nan
    flawed = replace(episode, pose=pose)
    assert_pick_and_place(flawed)
    notes = " ".join(segment(flawed, SETTINGS).notes)
    assert "3 of 562 pose samples" in notes
    assert "1 of 281 gripper samples" in notes
    assert "order of time" in notes


def test_each_transit_takes_the_target_that_held_before_its_event():
    episode = scripted([move(A), grip(1, 0.01), move(B), grip(0, 0.01), wait()])
    turns = np.array([[0.0, 0, 0, 1], [0, 0, 1, 0]])
    target = PoseTrack(episode.pose.t[[0, 101]], np.zeros((2, 3)), turns)
    cut = segment(replace(episode, target=target), SETTINGS)
    np.testing.assert_array_equal([transit.target_quaternion for transit in cut.transits], turns)


@given(st.floats(1e-5, 3e-3), st.integers(1, 5))
def test_the_noise_level_is_found_and_adds_no_length(sigma, repeats):
    line = np.linspace([0, 0, 0], [0.4, 0, 0], 500)
    path = np.vstack([line[[0] * 1000], line]) + np.random.default_rng(1).normal(
        0, sigma, (1500, 3)
    )
    path = path.repeat(repeats, axis=0)
    assert noise_level(path) == pytest.approx(sigma, rel=0.25)
    assert np.linalg.norm(np.diff(thin_path(path), axis=0), axis=1).sum() < 0.45
