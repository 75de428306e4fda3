"""Temporal ensembling: one action from all the chunks that speak of a moment."""

import math
from dataclasses import dataclass

import numpy as np

from geoentropy_ros.policy.observation import QUATERNION, aligned, unit

_SLACK_STEPS = 1e-6  # for times that are a whole number of steps, but for rounding


@dataclass
class _Chunk:
    observed_at: float
    ends_at: float
    rows: np.ndarray
    used_from: float = math.inf


class TemporalEnsemble:
    """Averages overlapping chunks, weighting the i-th oldest by exp(-decay * i).

    A positive decay favours old chunks, as ACT does, and a negative one new chunks. Over `fade_s`
    a chunk's weight rises when it is new and falls before it ends, so that the mean has no seams.
    """

    def __init__(self, rate_hz: float, decay: float = 0.01, fade_s: float = 0.0) -> None:
        self._rate_hz, self._decay, self._fade_s = rate_hz, decay, fade_s
        self._chunks: list[_Chunk] = []

    def add(self, observed_at: float, chunk: np.ndarray) -> None:
        """Add (K, 8) actions, of which row k is for (k + 1) / rate_hz after the observation."""
        self._chunks.append(_Chunk(observed_at, observed_at + len(chunk) / self._rate_hz, chunk))

    def action_at(self, time: float) -> np.ndarray | None:
        """The action for a time, if a chunk reaches it. Chunks that end before it are dropped."""
        slack_s = _SLACK_STEPS / self._rate_hz
        self._chunks = chunks = [chunk for chunk in self._chunks if time <= chunk.ends_at + slack_s]
        if not chunks:
            return None
        actions = self._each_at(time)
        weights = np.exp(-self._decay * np.arange(len(chunks)))
        if self._fade_s:
            for chunk in chunks:
                chunk.used_from = min(chunk.used_from, time)
            margins_s = np.array([min(time - c.used_from, c.ends_at - time) for c in chunks])
            weights *= np.clip(margins_s / self._fade_s, 1e-6, 1)
        return blend(actions, weights)

    def _each_at(self, time: float) -> np.ndarray:
        """Every chunk's action, from between two of its rows."""
        pairs, shares = [], []
        for chunk in self._chunks:
            row, last = max((time - chunk.observed_at) * self._rate_hz - 1, 0), len(chunk.rows) - 1
            pairs.append((chunk.rows[min(int(row), last)], chunk.rows[min(int(row) + 1, last)]))
            shares.append((1 - row % 1, row % 1))
        return blend(np.array(pairs), np.array(shares))


def blend(actions: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The means of (..., N, 8) actions by (..., N) weights, whatever their quaternions' signs."""
    actions = actions.astype(float)
    actions[QUATERNION] = aligned(actions[QUATERNION], actions[..., :1, :][QUATERNION])
    mean = (weights[..., None, :] @ actions)[..., 0, :] / weights.sum(axis=-1, keepdims=True)
    mean[QUATERNION] = unit(mean[QUATERNION])
    return mean
