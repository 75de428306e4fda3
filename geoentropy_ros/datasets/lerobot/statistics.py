"""The statistics that LeRobot normalises with, gathered in constant memory."""

import numpy as np

_QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
_MAX_KEPT_ROWS = 100_000  # for the quantiles
_LEAST_DEVIATION = 1e-3  # LeRobot divides by it, and would blow up noise on a constant number


class Statistics:
    """Of the columns of all the rows that were added."""

    def __init__(self, rows: np.ndarray | None = None) -> None:
        self._count, self._stride = 0, 1
        self._kept: list[np.ndarray] = []
        self._moments: np.ndarray | float = 0.0
        self._min: np.ndarray | float = np.inf
        self._max: np.ndarray | float = -np.inf
        if rows is not None:
            self.add(rows)

    def add(self, rows: np.ndarray) -> None:
        rows = rows.astype(float)
        self._moments = self._moments + np.array([rows.sum(axis=0), (rows**2).sum(axis=0)])
        self._min = np.minimum(self._min, rows.min(axis=0))
        self._max = np.maximum(self._max, rows.max(axis=0))
        self._kept.append(rows[-self._count % self._stride :: self._stride].copy())
        self._count += len(rows)
        while self._count > self._stride * _MAX_KEPT_ROWS:
            self._kept, self._stride = [np.vstack(self._kept)[::2].copy()], 2 * self._stride

    def summary(self, is_colour: bool) -> dict[str, list]:
        mean, square = np.asarray(self._moments) / self._count
        quantiles = np.quantile(np.vstack(self._kept), list(_QUANTILES.values()), axis=0)
        values = {
            "min": self._min,
            "max": self._max,
            "mean": mean,
            "std": np.sqrt(np.maximum(square - mean**2, _LEAST_DEVIATION**2)),
            **dict(zip(_QUANTILES, quantiles, strict=True)),
        }
        shape = (3, 1, 1) if is_colour else (-1,)
        shaped = {name: np.reshape(value, shape).tolist() for name, value in values.items()}
        return shaped | {"count": [self._count]}
