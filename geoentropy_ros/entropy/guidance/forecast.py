"""How long the way to the band is: by following the suggestions, or by dropping episodes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from geoentropy_ros.entropy.guidance.band import Band, can_steer
from geoentropy_ros.entropy.guidance.corridor import Placement, Transits, corridor
from geoentropy_ros.entropy.guidance.steering import steer
from geoentropy_ros.entropy.jackknife import Estimate
from geoentropy_ros.entropy.spectrum import spectrum
from geoentropy_ros.entropy.subsets import Pool

HAND_ERROR_M = 0.015  # by which a person is taken to miss a path, until their misses are known
_MAX_MISS_M = 0.04  # a path that is missed by more was not being followed
_FEWEST_MISSES, _LATEST_MISSES = 3, 15
_ERROR_WAVES = np.arange(1, 5)  # half waves along the path, each weaker than the one before
_WAYPOINTS = 16  # H_G changes alike at any number, and few make a rehearsal quick
_REHEARSALS = 5
_SAMPLE = 128  # transits that a rehearsal starts from
_STEP = 1 / 64  # a rehearsal grows by this share at a time
_HORIZON, _MIN_HORIZON = 5, 300  # times the episodes so far; episodes
_CURATION_STEPS = 20


@dataclass(frozen=True)
class Curation:
    keep: int
    h_g: float  # of those kept


def horizon(count: int) -> int:
    """The most episodes to go that a forecast gives."""
    return max(_HORIZON * count, _MIN_HORIZON)


def miss_m(suggested: np.ndarray, driven: np.ndarray) -> float:
    """The root mean square distance between two (T, 3) paths, apart from that of their ends."""
    errors = driven - suggested
    errors -= np.linspace(errors[0], errors[-1], len(errors))
    return math.sqrt((errors**2).sum(axis=1).mean())


def episodes_to_go(
    past: Transits, band: Band, misses_m: Sequence[float] = (), *, turns: bool = False
) -> float:
    """Until the corrected H_G enters the band: inf if out of reach, NaN if it is too early.

    The median of a few rehearsals, in which past placements come up again and the suggestions are
    followed with a person's error.

    Args:
        misses_m: by how much the suggestions were missed so far, the latest last.
        turns: whether the score's frame is the target's.
    """
    if not can_steer(past.entropy.estimate):
        return math.nan
    if past.entropy.h_g_corrected in band:
        return 0.0
    rng, error_m = np.random.default_rng(0), _hand_error_m(past, misses_m)
    counts: list[float] = []
    while len(counts) < _REHEARSALS and counts.count(math.inf) <= _REHEARSALS // 2:
        counts.append(_rehearse(past, band, error_m, turns, rng))
    return sorted(counts)[_REHEARSALS // 2]


def _hand_error_m(past: Transits, misses_m: Sequence[float]) -> float:
    followed = [miss for miss in misses_m[-_LATEST_MISSES:] if miss <= _MAX_MISS_M]
    if len(followed) >= _FEWEST_MISSES:
        return math.sqrt(np.mean(np.square(followed)))
    # Nobody misses a path by more than their transits differ anyway.
    return min(HAND_ERROR_M, math.sqrt(past.detours.var(axis=0).sum(axis=1).mean()))


def _rehearse(
    past: Transits, band: Band, error_m: float, turns: bool, rng: np.random.Generator
) -> float:
    # The way is as long as the data set is large, so a fair sample can stand in for a large one.
    size = min(len(past), _SAMPLE)
    ranks = ((np.arange(size) + rng.random()) * len(past) / size).astype(int)
    so_far = past[np.argsort(past.entropy.influences)[ranks]].respaced(_WAYPOINTS)
    scale, level, h_g = len(past) / size, past.entropy.h_g_corrected, so_far.entropy.h_g
    bias = so_far.entropy.h_g_corrected - h_g
    offset, edge = level - h_g - bias, band.low if level < band.low else band.high
    while (len(so_far) - size) * scale < horizon(len(past)):
        row, batch = rng.integers(len(past)), max(1, int(_STEP * len(so_far)))
        start, end = past.paths[row, [0, -1]]
        placement = Placement(start, end, past.rotations[row] if turns else None)
        suggested = steer(so_far, corridor(so_far, placement), h_g, band.middle - level)
        so_far += _by_hand(suggested[np.zeros(batch, dtype=int)], error_m, rng)
        h_g, before = spectrum(so_far.descriptors).h_g, level
        level = h_g + offset + bias * size / len(so_far)
        if (level - edge) * (before - edge) <= 0:
            surplus = batch * (level - edge) / (level - before)
            return float(math.ceil((len(so_far) - size - surplus) * scale))
    return math.inf


def _by_hand(transits: Transits, error_m: float, rng: np.random.Generator) -> Transits:
    along = np.linspace(0, np.pi, transits.paths.shape[1])
    waves = np.sin(np.outer(along, _ERROR_WAVES)) / _ERROR_WAVES
    waves *= error_m / math.sqrt(3 * (waves**2).sum(axis=1).mean())
    errors = waves @ rng.normal(size=(len(transits), len(_ERROR_WAVES), 3))
    return Transits(transits.paths + errors, transits.rotations).respaced()


def curation(
    phases: Sequence[Transits], members: Sequence[np.ndarray], band: Band, to_go: float
) -> Curation | None:
    """A subset whose overall score is well inside the band, if that is the quicker way there.

    It is, if it drops at most half of the episodes, and fewer than `to_go`. `members` holds, per
    phase, the index of each transit's episode.
    """
    count = max(rows.max() for rows in members) + 1
    pool = Pool([phase.descriptors for phase in phases], members, count)
    kept = np.ones(count, dtype=bool)
    estimate = pool.estimate(kept)
    if not estimate.has_interval or estimate.corrected in band:
        return None
    sign = 1 if estimate.corrected > band.high else -1
    aim = band.middle + sign * (band.high - band.low) / 4
    batch = max(1, count // (2 * _CURATION_STEPS))
    while (dropped := count - kept.sum() + batch) <= count // 2 and dropped < to_go:
        ranks = np.where(kept, -sign * estimate.influences, np.inf)
        kept[np.argsort(ranks)[:batch]] = False
        estimate = pool.estimate(kept)
        corrected = Estimate(estimate.value, estimate.influences[kept]).corrected
        if sign * (corrected - aim) <= 0:
            return Curation(int(kept.sum()), estimate.value) if corrected in band else None
    return None
