import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from geoentropy_ros import geometric_entropy
from geoentropy_ros.episodes.settings import Settings
from geoentropy_ros.episodes.transits import segment
from geoentropy_ros.motion.paths import (
    arc_lengths,
    bezier,
    curve_through,
    detour_waypoint,
    line,
    points_along,
)
from geoentropy_ros.motion.pick_place import demo_episodes, pick_and_place
from geoentropy_ros.motion.script import CRUISE_PEAK, cruise

SEEDS = range(5)


def h_g(episodes):
    phases = zip(*(segment(episode, Settings()).transits for episode in episodes), strict=True)
    return np.mean([geometric_entropy([t.path for t in transits]).h_g for transits in phases])


@pytest.mark.parametrize("seed", SEEDS)
def test_bezier_agrees_with_repeated_interpolation(seed):
    controls = np.random.default_rng(seed).normal(size=(seed + 2, 3))
    curve = bezier(*controls)
    u, points = np.linspace(0, 1, len(curve))[:, None], controls[:, None]
    while len(points) > 1:
        points = (1 - u) * points[:-1] + u * points[1:]
    np.testing.assert_allclose(curve, points[0], atol=1e-12)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_curve_meets_its_three_points_without_a_corner(seed):
    start, waypoint, end = np.random.default_rng(seed).normal(size=(3, 3))
    curve = curve_through(start, waypoint, end)
    np.testing.assert_allclose(curve[[0, len(curve) // 2, -1]], [start, waypoint, end])
    headings = np.diff(curve, axis=0) / np.diff(arc_lengths(curve))[:, None]
    assert np.sum(headings[1:] * headings[:-1], axis=1).min() > 0.99


def test_points_are_placed_by_arc_length():
    corner = np.array([[0, 0, 0], [3, 0, 0], [3, 1, 0]])
    np.testing.assert_allclose(
        points_along(corner, np.array([0.5, 0.875])), [[2, 0, 0], [3, 0.5, 0]]
    )
    spot = np.ones(3)
    np.testing.assert_array_equal(points_along(line(spot, spot), np.array([0.3])), [spot])


@pytest.mark.parametrize(("directions", "distinct"), [(0, 200), (1, 1), (4, 4)])
def test_detours_leave_in_k_directions_at_radius_r(directions, distinct):
    rng, goal = np.random.default_rng(0), np.array([0.5, 0.1, 0.0])
    offsets = (
        np.array([detour_waypoint(rng, goal, 0.05, directions, 0.1) for _ in range(200)]) - goal
    )
    np.testing.assert_allclose(np.hypot(offsets[:, 0], offsets[:, 1]), 0.05)
    np.testing.assert_allclose(offsets[:, 2], 0.1)
    assert len(np.unique(offsets, axis=0)) == distinct


@pytest.mark.parametrize("seed", SEEDS)
def test_a_pick_and_place_is_smooth_and_grips_at_rest(seed):
    episode = pick_and_place(np.random.default_rng(seed), "0", radius_m=0.1)
    pose, closure = episode.pose, episode.gripper.closure
    speeds = np.linalg.norm(np.diff(pose.positions, axis=0), axis=1) * 100
    assert 3.9 < pose.t[-1] < 5.2
    assert speeds.max() < 1.2
    assert np.abs(np.diff(speeds)).max() * 100 < 4
    assert speeds[np.diff(closure) != 0].max() == 0
    assert closure[0] == closure[-1] == 0
    assert 0.5 < closure.max() < 0.8
    assert pose.positions[:, 2].min() > 0.02
    np.testing.assert_allclose(Rotation.from_quat(pose.quaternions).apply([0, 0, 1])[:, 2], -1)
    cut = segment(episode, Settings())
    assert (cut.events, cut.notes) == (("close", "open"), ())


def test_rate_and_noise_leave_the_motions_alone():
    def second(**options):
        rng = np.random.default_rng(0)
        return [pick_and_place(rng, "", radius_m=0.05, **options) for _ in range(2)][1].pose

    clean, noisy = second(), second(rate_hz=500, noise_m=2e-4)
    assert np.std(noisy.positions[::5] - clean.positions) == pytest.approx(2e-4, rel=0.1)


def test_wider_detours_raise_the_entropy_unless_they_share_a_direction():
    def score(radius_m, directions):
        rng = np.random.default_rng(0)
        return h_g(
            pick_and_place(rng, "", radius_m=radius_m, directions=directions) for _ in range(20)
        )

    assert score(0, 0) < score(0.05, 0) < score(0.1, 0)
    assert score(0.1, 1) < score(0.05, 0)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_demonstration_steps_up_half_way(seed):
    episodes = list(demo_episodes(12, seed))
    assert [episode.id for episode in episodes] == [str(i) for i in range(12)]
    assert h_g(episodes) > h_g(episodes[:6]) + 1


def test_a_curve_passes_through_any_number_of_points_and_skips_repeats():
    points = np.random.default_rng(0).uniform(-1, 1, (5, 3))
    path = curve_through(*points)
    assert all(np.linalg.norm(path - point, axis=1).min() < 1e-12 for point in points)
    assert curve_through(*points[[0, 0, 1, 2, 2, 3, 4]]) == pytest.approx(path)


def test_a_cruise_goes_from_rest_to_rest_and_peaks_as_stated():
    progress = np.linspace(0, 1, 1001)
    speeds = np.diff(cruise(progress)) / np.diff(progress)
    assert cruise(np.array([-1, 0, 1, 2])) == pytest.approx([0, 0, 1, 1])
    assert speeds.max() == pytest.approx(CRUISE_PEAK)
    assert 0 < speeds.min() <= max(speeds[0], speeds[-1]) < 0.01
