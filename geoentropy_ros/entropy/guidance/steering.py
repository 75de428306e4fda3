"""Choosing the path to suggest."""

import numpy as np

from geoentropy_ros.entropy.guidance.band import Band
from geoentropy_ros.entropy.guidance.corridor import Transits
from geoentropy_ros.entropy.spectrum import Scatter

NUDGE_M = 0.03  # the most that a suggestion departs from a demonstrated path
_MAX_WIDENING = 0.5  # of the reach: how much further than the most direct one a nudged path strays
_MAX_PULL = 4.0  # typical transits' worth of variety in one; more would make it an outlier
_APPROACH = 1 / 8  # aim to close the gap while the data set grows by this share
_MIN_APPROACH = 4  # episodes


def suggest(past: Transits, corridor: Transits, band: Band) -> np.ndarray:
    """The (T, 3) path that moves H_G toward the middle of the band, or keeps it there."""
    entropy = past.entropy
    return steer(past, corridor, entropy.h_g, band.middle - entropy.h_g_corrected).paths[0]


def steer(past: Transits, corridor: Transits, h_g: float, gap: float) -> Transits:
    """One of the corridor's paths or, if none adds enough variety, one that is nudged.

    Args:
        h_g: of `past`.
        gap: by how much it should rise.
    """
    count = len(past)
    wanted = h_g + min(gap / max(_APPROACH * count, _MIN_APPROACH), _MAX_PULL / count)
    scatter = Scatter(past.descriptors)
    choices, values = corridor, scatter.with_each(corridor.descriptors)
    if gap > 0 and values.max() < wanted:
        choices = corridor + _nudged(corridor[np.argsort(-values)[:8]], past)
        values = scatter.with_each(choices.descriptors)
    return choices[np.argsort(np.abs(values - wanted))[:1]]


def _nudged(transits: Transits, past: Transits) -> Transits:
    """Each path bent to the left, to the right and upward, early and late. None is lowered."""
    start, end = transits.paths[0, [0, -1]]
    heading = np.arctan2(end[1] - start[1], end[0] - start[0])
    left = np.array([-np.sin(heading), np.cos(heading), 0])
    along = np.linspace(0, 1, transits.paths.shape[1])
    bends = np.sin(np.pi * np.array([along**0.7, 1 - (1 - along) ** 0.7]))
    nudges = NUDGE_M * np.einsum("bt,dx->bdtx", bends, [left, -left, [0, 0, 1]])
    nudges = nudges.reshape(-1, len(along), 3)
    nudged = Transits(
        (transits.paths[:, None] + nudges).reshape(-1, len(along), 3),
        np.repeat(transits.rotations, len(nudges), axis=0),
    ).respaced()
    limit_m = _strays_m(past).min() + _MAX_WIDENING * np.linalg.norm(end - start)
    return nudged[_strays_m(nudged) <= limit_m]


def _strays_m(transits: Transits) -> np.ndarray:
    return np.linalg.norm(transits.detours, axis=2).max(axis=1)
