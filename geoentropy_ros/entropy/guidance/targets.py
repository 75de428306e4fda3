"""Where the next transit will end, given where the past ones did."""

import numpy as np

_TOLERANCE_M = 0.005  # by which a target may predict worse than the typical end, and still be used
_MAX_NOVELTY = 0.5  # of the reach: a target further from every past end is another phase's


def typical(points: np.ndarray) -> np.ndarray:
    """The one of (M, 3) points nearest their median, which itself may lie between two places."""
    return points[np.linalg.norm(points - np.median(points, axis=0), axis=1).argmin()]


class Ends:
    """The ends of one phase's transits, and their steady offset from the target, if any.

    Args:
        paths: (M, T, 3) [m].
        positions: (M, 3) of the target at each transit's end; NaN without one.
        rotations: (M, 3, 3) likewise.
    """

    def __init__(self, paths: np.ndarray, positions: np.ndarray, rotations: np.ndarray) -> None:
        self._ends = paths[:, -1]
        self._reach_m = float(np.median(np.linalg.norm(paths[:, 0] - self._ends, axis=1)))
        self.typical = typical(self._ends)
        offsets = self._ends - positions
        turned = np.einsum("mi,mij->mj", offsets, rotations)
        self._offset_turns = _scatter_m(turned) < _scatter_m(offsets)
        offsets = turned if self._offset_turns else offsets
        is_steady = _scatter_m(offsets) <= _scatter_m(self._ends) + _TOLERANCE_M
        self._offset = np.nanmedian(offsets, axis=0) if is_steady else np.full(3, np.nan)

    def at(self, position: np.ndarray, rotation: np.ndarray) -> np.ndarray | None:
        """The end for a target with this pose, or None if that tells nothing about this phase."""
        end = position + (rotation @ self._offset if self._offset_turns else self._offset)
        novelty_m = np.linalg.norm(self._ends - end, axis=1).min()
        return end if novelty_m <= _MAX_NOVELTY * self._reach_m else None


def _scatter_m(points: np.ndarray) -> float:
    known = points[np.isfinite(points).all(axis=1)]
    if not len(known):
        return np.inf
    return float(np.median(np.linalg.norm(known - np.median(known, axis=0), axis=1)))
