import numpy as np
import pytest
from operators import SPOT, transits

from geoentropy_ros import geometric_entropy
from geoentropy_ros.entropy.groups import split
from geoentropy_ros.entropy.shapes import align


def groups_of(**paths):
    labels = [name for name, each in paths.items() for _ in each]
    return split(align(np.concatenate(list(paths.values()))), labels)


def apart(**paths):
    return [group.label for group in groups_of(**paths) if group.other_route]


def test_each_group_has_the_score_of_its_own_transits():
    rng = np.random.default_rng(0)
    first, second = transits(rng, 12, 0.02), transits(rng, 1, 0.02)
    a, b = groups_of(a=first, b=second)
    assert (a.label, a.n, b.label, b.n) == ("a", 12, "b", 1)
    assert a.estimate.value == pytest.approx(geometric_entropy(first).h_g, abs=0.01)
    assert np.isnan(b.estimate.value)
    assert split(np.empty((0, 50, 3)), []) == []


def test_the_one_who_goes_another_way_is_named():
    rng = np.random.default_rng(1)
    left, right, middle = (transits(rng, 30, 0.015, side) for side in (0.15, -0.15, 0))
    assert apart(a=left, b=right[:6]) == ["b"]
    assert apart(a=left[:15], b=right, c=left[15:]) == ["b"]
    assert apart(a=np.r_[left, right], b=middle[:10]) == ["b"]  # although the means agree
    assert apart(a=left, b=right[:4]) == []  # too few to tell


@pytest.mark.parametrize("varieties", [(0.03, 0.03), (0.005, 0.08), (0.08, 0.005)])
def test_one_route_raises_no_alarm_however_steady_each_is(varieties):
    rng = np.random.default_rng(2)
    a, b = (transits(rng, 300, variety) for variety in varieties)
    for _ in range(100):
        some, others = (rng.choice(each, rng.integers(5, 40), replace=False) for each in (a, b))
        assert apart(a=some, b=others) == []


def test_another_placement_is_no_other_route():
    rng = np.random.default_rng(3)
    a, b = transits(rng, 30, 0.015), transits(rng, 30, 0.015)
    b += np.linspace(0, 1, 50)[:, None] * (SPOT * [0.3, 0, 0])
    assert apart(a=a, b=b) == []
