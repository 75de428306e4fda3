"""The maths of guidance."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from operators import HOME, SPOT, Operator, in_base_frame, place, transits
from scipy.spatial.transform import Rotation

from geoentropy_ros.entropy.guidance.band import Advice, Band, advise
from geoentropy_ros.entropy.guidance.corridor import Placement, Transits, corridor
from geoentropy_ros.entropy.guidance.forecast import curation, episodes_to_go
from geoentropy_ros.entropy.guidance.steering import NUDGE_M, suggest
from geoentropy_ros.entropy.guidance.targets import Ends
from geoentropy_ros.entropy.jackknife import Estimate
from geoentropy_ros.entropy.subsets import Pool

seeds = st.integers(0, 1000)


def band_from(past, distance):
    middle = past.entropy.h_g_corrected + distance
    return Band(middle - 0.2, middle + 0.2)


def yaws(angles):
    return Rotation.from_rotvec(np.outer(angles, [0, 0, 1])).as_matrix()


@pytest.mark.parametrize(
    ("value", "margin", "count", "expected"),
    [
        (0.5, 0.3, 20, Advice.VARY_MORE),
        (2.0, 0.3, 20, Advice.BE_MORE_CONSISTENT),
        (1.1, 0.3, 20, Advice.HOLD),
        (0.8, 0.3, 20, Advice.TOO_EARLY),  # outside, but the interval reaches in
        (1.2, 0.9, 20, Advice.TOO_EARLY),  # inside, perhaps by luck
        (-math.inf, 0.3, 20, Advice.VARY_MORE),
        (-5.0, 0.3, 4, Advice.TOO_EARLY),
    ],
)
def test_advice_rests_on_the_interval(value, margin, count, expected):
    influences = np.tile([1.0, -1.0], count // 2)
    estimate = Estimate(value, influences * margin / Estimate(0, influences).interval[1])
    assert advise(estimate, Band(1.0, 1.4)) == expected


@pytest.mark.parametrize(("variety_m", "distance"), [(0.01, 1.2), (0.1, -0.8)])
def test_following_reaches_the_band_as_predicted_and_ignoring_does_not(variety_m, distance):
    rng = np.random.default_rng(0)
    past = in_base_frame(transits(rng, 30, variety_m))
    band = band_from(past, distance)
    predicted = episodes_to_go(past, band)
    follower = Operator(rng, past, band)
    assert follower.episodes_to_band(200) == pytest.approx(predicted, rel=0.3)
    assert Operator(rng, past, band, habit_m=variety_m).episodes_to_band(2 * predicted) == math.inf
    for _ in range(30):  # and the suggestions keep it there
        follower.record()
    assert advise(follower.past.entropy.estimate, band) == Advice.HOLD
    assert episodes_to_go(follower.past, band) == 0


def test_the_forecast_learns_how_steady_the_hand_is():
    past = in_base_frame(transits(np.random.default_rng(0), 20, 0.1))
    band = band_from(past, -0.8)
    steady, shaky = (episodes_to_go(past, band, [miss_m] * 5) for miss_m in (0.005, 0.025))
    assert steady < episodes_to_go(past, band, [0.2] * 5) == episodes_to_go(past, band) < shaky


def test_a_band_below_the_placement_or_beyond_sane_paths_is_out_of_reach():
    past = in_base_frame(transits(np.random.default_rng(0), 12, 0.03, spread_m=0.15))
    below = past.entropy.straight_line_h_g - 1
    assert episodes_to_go(past, Band(below - 0.4, below)) == math.inf
    assert episodes_to_go(past, Band(6, 7)) == math.inf
    assert math.isnan(episodes_to_go(past[:4], Band(6, 7)))


@given(seeds, st.floats(-3, 3))
def test_a_suggestion_never_crosses_between_two_routes(seed, distance):
    rng = np.random.default_rng(seed)
    sides = [transits(rng, 10, 0.005, side_m, error_m=0.003) for side_m in (0.15, -0.15)]
    past, placement = in_base_frame(np.concatenate(sides)), Placement(*place(rng))
    near = corridor(past, placement)
    path = suggest(past, near, band_from(past, distance))
    assert path[[0, -1]] == pytest.approx(np.array([placement.start, placement.end]))
    gaps = np.linalg.norm(path[:, None] - near.paths[:, None], axis=3).min(axis=2).max(axis=1)
    assert gaps.min() < NUDGE_M + 0.002
    assert np.linalg.norm(path - past.paths[:, 25].mean(axis=0), axis=1).min() > 0.05


@given(seeds)
def test_the_corridor_moves_and_turns_with_the_scene(seed):
    rng = np.random.default_rng(seed)
    past = in_base_frame(transits(rng, 1, 0.05))
    turn, shift = Rotation.random(random_state=seed).as_matrix(), rng.normal(size=3)
    moved = past.paths[0] @ turn.T + shift
    near = corridor(past, Placement(moved[0], moved[-1], turn))
    assert near.paths[0] == pytest.approx(moved, abs=1e-3)
    assert near.descriptors == pytest.approx(past.descriptors, abs=3e-3)


def test_the_forecast_holds_where_the_target_turns():
    rng = np.random.default_rng(0)

    def turned(paths):
        return Transits(paths, yaws(rng.uniform(-0.15, 0.15, len(paths))))

    past = turned(transits(rng, 30, 0.1))
    band = band_from(past, -0.6)
    predicted, count = episodes_to_go(past, band, [0.0] * 3, turns=True), 0
    while past.entropy.h_g_corrected not in band and count < 200:
        placement = Placement(*place(rng), yaws([rng.uniform(-0.15, 0.15)])[0])
        path = suggest(past, corridor(past, placement), band)
        past, count = past + Transits(path[None], placement.rotation[None]), count + 1
    assert count == pytest.approx(predicted, rel=0.3)


def test_curation_is_offered_only_where_it_is_quicker_and_works():
    rng = np.random.default_rng(0)
    past = in_base_frame(np.r_[transits(rng, 32, 0.02), transits(rng, 8, 0.15)])
    rows, band = [np.arange(40)], band_from(past, -1)
    offer = curation([past], rows, band, episodes_to_go(past, band))
    assert 30 <= offer.keep < 40
    chosen = Pool([past.descriptors], rows, 40).nearest(offer.keep, offer.h_g)
    assert past[chosen].entropy.h_g_corrected in band
    assert curation([past], rows, band, to_go=2) is None
    assert curation([past], rows, band_from(past, -5), math.inf) is None
    assert curation([past], rows, band_from(past, 0), 0) is None


@pytest.mark.parametrize("turns", [False, True])
def test_a_steady_offset_from_the_target_is_allowed_for(turns):
    rng = np.random.default_rng(0)
    paths, rotations = transits(rng, 20, 0.02), yaws(rng.uniform(-1, 1, 20))
    offset, (rotation,) = np.array([0.06, 0, 0.1]), yaws([0.5])
    positions = paths[:, -1] - (rotations @ offset if turns else offset)
    positions[0] = np.nan
    ends = Ends(paths, positions, rotations)
    target = SPOT - (rotation @ offset if turns else offset)
    assert ends.at(target, rotation) == pytest.approx(SPOT)
    assert ends.at(HOME, rotation) is None  # another phase's target
    assert ends.at(np.full(3, np.nan), rotation) is None


def test_a_target_that_says_nothing_about_the_ends_is_not_used():
    rng = np.random.default_rng(0)
    paths = np.r_[transits(rng, 5, 0.02, spread_m=0), transits(rng, 5, 0.02, spread_m=0) + 0.02]
    for positions in (rng.normal(SPOT, 0.1, (10, 3)), np.full((10, 3), np.nan)):
        ends = Ends(paths, positions, yaws(np.zeros(10)))
        assert ends.at(SPOT, np.eye(3)) is None
        assert any((ends.typical == end).all() for end in paths[:, -1])  # not between two bins
