"""Temporal ensembling: one action from all the chunks that speak of a moment."""

import numpy as np

from geoentropy_ros.policy.observation import QUATERNION, aligned, unit

_SLACK_STEPS = 1e-6  # for times that are a whole number of steps, but for rounding


class TemporalEnsemble:
    """Averages overlapping chunks, weighting the i-th oldest by exp(-decay * i).

    A positive decay favours old chunks, as ACT does, and a negative one new chunks.
    """

    def __init__(self, rate_hz: float, decay: float = 0.01) -> None:
        self._rate_hz, self._decay = rate_hz, decay
        self._chunks: list[tuple[float, np.ndarray]] = []

    def add(self, observed_at: float, chunk: np.ndarray) -> None:
        """Add (K, 8) actions, of which row k is for (k + 1) / rate_hz after the observation."""
        self._chunks.append((observed_at, chunk))

    def action_at(self, time: float) -> np.ndarray | None:
        """The action for a time, if a chunk reaches it. Chunks that end before it are dropped."""
        self._chunks = [
            (observed_at, chunk)
            for observed_at, chunk in self._chunks
            if self._row(observed_at, time) <= len(chunk) - 1 + _SLACK_STEPS
        ]
        if not self._chunks:
            return None
        actions = [_between_rows(chunk, self._row(at, time)) for at, chunk in self._chunks]
        return blend(np.array(actions), np.exp(-self._decay * np.arange(len(actions))))

    def _row(self, observed_at: float, time: float) -> float:
        return (time - observed_at) * self._rate_hz - 1


def blend(actions: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean of (N, 8) actions, whatever the signs of their quaternions."""
    actions = actions.astype(float)
    actions[QUATERNION] = aligned(actions[QUATERNION], actions[0][QUATERNION])
    mean = np.average(actions, axis=0, weights=weights)
    mean[QUATERNION] = unit(mean[QUATERNION])
    return mean


def _between_rows(chunk: np.ndarray, row: float) -> np.ndarray:
    before, share = divmod(max(row, 0.0), 1)
    rows = np.minimum([int(before), int(before) + 1], len(chunk) - 1)
    return blend(chunk[rows], np.array([1 - share, share]))
