"""The measure against a literal reading of the paper, written without the package's code."""

import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from geoentropy_ros import geometric_entropy
from geoentropy_ros.entropy.jackknife import Estimate, stands_out, weighted_average
from geoentropy_ros.entropy.measure import GeometricEntropy
from geoentropy_ros.entropy.shapes import align, rotation_matrix
from geoentropy_ros.entropy.spectrum import spectrum
from geoentropy_ros.errors import UserError

seeds = st.integers(0, 2**32 - 1)
LINE = np.array([[0.4, 0.0, 0.2], [0.0, 0.0, 0.0]])


def literal_descriptor(path, rotation, waypoints):
    lengths = [math.dist(a, b) for a, b in pairwise(path)]
    points = []
    for k in range(waypoints - 1):
        ahead, i = sum(lengths) * k / (waypoints - 1), 0
        while ahead >= lengths[i]:
            ahead, i = ahead - lengths[i], i + 1
        points.append(path[i] + (path[i + 1] - path[i]) * ahead / lengths[i])
    points.append(path[-1])
    scale = math.dist(points[0], points[-1]) + 1e-9
    return np.concatenate([rotation.T @ (point - points[-1]) / scale for point in points])


def literal_h_g(descriptors):
    singular = np.linalg.svd(descriptors - np.mean(descriptors, axis=0), compute_uv=False)
    variances = singular**2 / (len(descriptors) - 1)
    d_eff = math.exp(-sum(p * math.log(p) for p in variances / sum(variances) if p > 0))
    return math.log(d_eff) + math.log(sum(variances))


def literal_influences(descriptors, rows):
    whole = literal_h_g(descriptors)
    return [whole - literal_h_g(np.delete(descriptors, i, axis=0)) for i in rows]


def random_walks(rng, count):
    steps = [rng.normal(0.02, 0.03, (rng.integers(2, 30), 3)) for _ in range(count)]
    return [walk.cumsum(axis=0) for walk in steps]


def random_rotations(rng, count):
    return Rotation.from_quat(rng.normal(size=(count, 4))).as_matrix()


def beziers(rng, count, points=50):
    s = np.linspace(0, 1, points)[:, None]
    basis = np.hstack([(1 - s) ** 3, 3 * s * (1 - s) ** 2, 3 * s**2 * (1 - s), s**3])
    spread = np.array([0.03, 0.06, 0.06, 0.0])[:, None]
    return basis @ (np.linspace(*LINE, 4) + spread * rng.normal(size=(count, 4, 3)))


@pytest.mark.parametrize(
    ("count", "waypoints"), [(2, 50), (3, 50), (149, 50), (150, 50), (200, 50), (20, 2), (9, 80)]
)
def test_equals_the_literal_definition(count, waypoints):
    rng = np.random.default_rng(count)
    paths, rotations = random_walks(rng, count), random_rotations(rng, count)
    paths[0] = np.repeat(paths[0], 3, axis=0)
    for given_rotations, used in [(rotations, rotations), (None, [np.eye(3)] * count)]:
        descriptors = np.array(list(map(literal_descriptor, paths, used, [waypoints] * count)))
        result = geometric_entropy(paths, given_rotations, waypoints)
        assert result.h_g == pytest.approx(literal_h_g(descriptors), abs=1e-9)
        assert result.total_variance == pytest.approx(descriptors.var(axis=0, ddof=1).sum())
        assert result.h_g == pytest.approx(math.log(result.d_eff * result.total_variance))


@given(seeds, st.integers(2, 12))
def test_unchanged_by_moving_turning_scaling_and_reordering(seed, count):
    rng = np.random.default_rng(seed)
    paths, rotations = beziers(rng, count, 20), random_rotations(rng, count)
    turns, order = random_rotations(rng, count), rng.permutation(count)
    before = geometric_entropy(paths, rotations).h_g

    moved = paths + rng.normal(0, 5, (count, 1, 3))
    assert geometric_entropy(moved, rotations).h_g == pytest.approx(before, abs=1e-9)
    turned = paths @ turns.transpose(0, 2, 1)
    assert geometric_entropy(turned, turns @ rotations).h_g == pytest.approx(before, abs=1e-9)
    assert geometric_entropy(paths[order], rotations[order]).h_g == pytest.approx(before, abs=1e-9)
    scaled = paths * rng.uniform(0.5, 1000, (count, 1, 1))  # the paper's epsilon is not scaled
    assert geometric_entropy(scaled, rotations).h_g == pytest.approx(before, abs=1e-7)
    in_base_axes = geometric_entropy(paths).h_g
    assert geometric_entropy(paths @ turns[0]).h_g == pytest.approx(in_base_axes, abs=1e-9)


@given(seeds, st.sampled_from([3, 4, 5, 20, 30, 31, 80]), st.floats(0, 9), st.floats(0, 3))
def test_influences_equal_one_svd_per_left_out_descriptor(seed, count, decades, outlier_decades):
    descriptors = np.random.default_rng(seed).normal(size=(count, 30)) * np.logspace(
        0, -decades, 30
    )
    descriptors[0] *= 10**outlier_decades
    expected = literal_influences(descriptors, range(count))
    np.testing.assert_allclose(spectrum(descriptors).influences, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("count", [6, 149, 150, 151, 400])
def test_leave_one_out_with_repeated_transits(count):
    paths = beziers(np.random.default_rng(count), count)
    paths[1::2] = paths[1]
    result = geometric_entropy(paths)
    expected = [geometric_entropy(np.delete(paths, i, axis=0)).h_g for i in range(3)]
    np.testing.assert_allclose(result.leave_one_out[:3], expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("count", [2, 5, 200])
@pytest.mark.parametrize("decimals", [6, 15])
def test_identical_shapes_give_minus_infinity(count, decimals):
    rng = np.random.default_rng(0)
    copies = beziers(rng, 1) * rng.uniform(0.5, 2, (count, 1, 1)) + rng.normal(size=(count, 1, 3))
    result = geometric_entropy(copies.round(decimals))
    assert (result.h_g, result.total_variance) == (-math.inf, 0)
    assert np.isnan([result.h_g_corrected, *result.interval, *result.influences]).all()
    assert np.isnan([result.operator_share.value, *vars(result.baselines).values()]).all()


@pytest.mark.parametrize("count", [3, 10, 200])
def test_all_but_one_identical(count):
    odd, usual = beziers(np.random.default_rng(0), 2)
    result = geometric_entropy([odd] + [usual] * (count - 1))
    assert result.d_eff == pytest.approx(1)
    assert result.influences[0] == math.inf
    np.testing.assert_allclose(result.influences[1:], math.log(1 - 1 / count), atol=1e-9)
    assert np.isnan(result.interval).all()
    assert stands_out(result.influences).sum() == (count >= 8)


@pytest.mark.parametrize("count", [0, 1, 2])
def test_too_few_shapes_leave_numbers_undefined(count):
    result = GeometricEntropy(align(beziers(np.random.default_rng(0), count)))
    assert math.isnan(result.h_g) == (count < 2)
    assert len(result.influences) == count
    assert np.isnan([*result.interval, *result.influences, *result.operator_share.interval]).all()


@pytest.mark.parametrize("count", [3, 4, 10, 300])
def test_interval_is_the_t_interval_of_the_pseudo_values(count):
    samples = np.random.default_rng(0).normal(size=count)
    left_out = (samples.sum() - samples) / (count - 1)
    low, high = Estimate(samples.mean(), samples.mean() - left_out).interval
    assert (low + high) / 2 == pytest.approx(samples.mean())
    margin = stats.t.ppf(0.95, count - 1) * stats.sem(samples)
    assert (high - low) / 2 == pytest.approx(margin, rel=3e-3)


@pytest.mark.parametrize("count", [5, 20])
def test_correction_and_coverage_by_simulation(count):
    rng = np.random.default_rng(0)
    truth = GeometricEntropy(align(beziers(rng, 20_000)))
    draws = [GeometricEntropy(align(beziers(rng, count))) for _ in range(600)]
    assert np.mean([draw.h_g for draw in draws]) < truth.h_g - 0.1
    assert np.mean([draw.h_g_corrected for draw in draws]) == pytest.approx(truth.h_g, abs=0.07)
    for name in ("estimate", "operator_share"):
        low, high = np.transpose([getattr(draw, name).interval for draw in draws])
        value = getattr(truth, name).value
        assert 0.85 < np.mean((low < value) & (value < high)) < 0.96


def test_an_odd_transit_stands_out_and_ordinary_ones_rarely_do():
    rng = np.random.default_rng(0)
    marks = [stands_out(GeometricEntropy(align(beziers(rng, 20))).influences) for _ in range(200)]
    assert np.mean(marks) < 0.002
    paths = beziers(rng, 20)
    paths[7, :, 1] += 0.6 * np.sin(np.linspace(0, np.pi, 50))
    assert np.flatnonzero(stands_out(geometric_entropy(paths).influences)).tolist() == [7]


def test_weighted_average_over_phases_of_unequal_size():
    rng = np.random.default_rng(0)
    descriptors = rng.normal(size=(2, 8, 6)) * np.array([1, 3])[:, None, None]
    members = [np.array([0, 1, 2, 3, 4, 5, 6]), np.array([1, 3, 4, 6, 7])]

    def literal(without):
        parts = [d[rows[rows != without]] for d, rows in zip(descriptors, members, strict=True)]
        return np.average([literal_h_g(part) for part in parts], weights=list(map(len, parts)))

    phases = [spectrum(d[rows]) for d, rows in zip(descriptors, members, strict=True)]
    average = weighted_average([Estimate(p.h_g, p.influences) for p in phases], members, 8)
    assert average.value == pytest.approx(literal(None), abs=1e-12)
    expected = [literal(None) - literal(i) for i in range(8)]
    np.testing.assert_allclose(average.influences, expected, atol=1e-10)


def test_straight_line_value_is_that_of_straight_paths():
    rng = np.random.default_rng(0)
    paths, rotations = beziers(rng, 12), random_rotations(rng, 12)
    result, lines = (geometric_entropy(p, rotations) for p in (paths, paths[:, [0, -1]]))
    assert result.straight_line_h_g == pytest.approx(lines.h_g, abs=1e-9)
    assert result.operator_share.value == pytest.approx(result.h_g - lines.h_g)
    assert result.operator_share.corrected == pytest.approx(
        result.h_g_corrected - lines.h_g_corrected
    )


def test_fixed_ends_give_no_operator_share():
    rng = np.random.default_rng(0)
    paths = beziers(rng, 12)
    paths[:, 0] = LINE[0] + rng.normal(0, 1e-3, (12, 3))
    result = geometric_entropy(paths)
    assert math.isfinite(result.h_g)
    assert math.isnan(result.operator_share.value)


@pytest.mark.parametrize(("count", "knn_tolerance"), [(30, 1e-7), (300, 1e-7), (4100, 0.3)])
def test_baselines(count, knn_tolerance):
    result = GeometricEntropy(align(beziers(np.random.default_rng(0), count)))
    descriptors, covariance = result.descriptors, np.cov(result.descriptors.T)
    radii = KDTree(descriptors).query(descriptors, 6)[0][:, 5]
    ball = 75 * math.log(math.pi) - special.gammaln(76)
    knn = special.digamma(count) - special.digamma(5) + ball + 150 * np.log(radii).mean()
    found = result.baselines
    assert found.mean_variance == pytest.approx(covariance.diagonal().mean())
    assert found.log_det == pytest.approx(np.linalg.slogdet(covariance + 1e-6 * np.eye(150))[1])
    assert found.participation_ratio == pytest.approx(
        covariance.trace() ** 2 / (covariance**2).sum()
    )
    assert found.knn_entropy == pytest.approx(knn, abs=knn_tolerance)


@given(seeds)
def test_rotation_matrix_agrees_with_scipy(seed):
    quaternion = np.random.default_rng(seed).normal(size=4)
    expected = Rotation.from_quat(quaternion).as_matrix()
    np.testing.assert_allclose(rotation_matrix(-quaternion), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([],), "at least 2, and got 0"),
        (([LINE],), "at least 2, and got 1"),
        ((LINE,), r"paths\[0\] has shape \(3,\)"),
        (([LINE, LINE.T],), r"paths\[1\] has shape \(3, 2\)"),
        (([LINE, LINE[:1]],), r"paths\[1\] has shape \(1, 3\)"),
        (([LINE, LINE * np.nan],), r"paths\[1\] .* not finite"),
        (([LINE, "far"],), r"paths\[1\] is not an array of numbers"),
        (([LINE, LINE[[0, 1, 0]]],), r"paths\[1\] ends where it starts"),
        (([LINE, LINE], [np.eye(3)]), "1 rotations for 2 paths"),
        (([LINE, LINE], [[0, 0, 0, 1]] * 2), r"rotations\[0\] has shape \(4,\)"),
        (([LINE, LINE], [np.eye(3), -np.eye(3)]), r"rotations\[1\] is not a rotation"),
        (([LINE, LINE], [np.eye(3), 2 * np.eye(3)]), r"rotations\[1\] is not a rotation"),
        (([LINE, LINE], None, 1), "waypoints"),
        (([LINE, LINE], None, 2.5), "waypoints"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(UserError, match=message):
        geometric_entropy(*arguments)
