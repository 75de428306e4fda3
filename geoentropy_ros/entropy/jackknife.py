"""Values with their leave-one-out influences, and the bias and uncertainty that follow."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_Z = 1.6448536269514722  # the normal distribution's 95th percentile
# Fisher's series for the same percentile of Student's t, in powers of 1 / degrees of freedom.
# It is within 0.3 % from 2 degrees on, and spares an audit the import of SciPy.
_T_SERIES = (
    _Z,
    (_Z**3 + _Z) / 4,
    (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96,
    (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384,
    (79 * _Z**9 + 776 * _Z**7 + 1482 * _Z**5 - 1920 * _Z**3 - 945 * _Z) / 92160,
)

_MIN_TO_STAND_OUT = 8
_STAND_OUT_MADS = 8.0
_STAND_OUT_RATIO = 3.0


@dataclass(frozen=True, eq=False)
class Estimate:
    value: float
    influences: np.ndarray  # per sample: the value, less the value without that sample

    @property
    def has_interval(self) -> bool:
        return len(self.influences) > 2 and bool(np.isfinite(self.influences).all())

    @property
    def corrected(self) -> float:
        """The value less its small-sample bias."""
        if not self.has_interval:
            return math.nan
        return self.value + (len(self.influences) - 1) * float(self.influences.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """The 90 % interval around the corrected value."""
        if not self.has_interval:
            return math.nan, math.nan
        freedom = len(self.influences) - 1
        t = sum(term / freedom**power for power, term in enumerate(_T_SERIES))
        margin = t * math.sqrt(freedom * self.influences.var())
        return self.corrected - margin, self.corrected + margin

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The paired difference of two estimates from the same samples."""
        with np.errstate(invalid="ignore"):
            return Estimate(self.value - other.value, self.influences - other.influences)


def undefined(count: int) -> Estimate:
    return Estimate(math.nan, np.full(count, np.nan))


def weighted_average(
    phases: Sequence[Estimate], members: Sequence[np.ndarray], episodes: int
) -> Estimate:
    """The size-weighted average (Geometric Entropy, equation 3), with each episode's influence.

    `members` holds, per phase, the index of each sample's episode. A phase of fewer than two
    samples has no value, and takes no part.
    """
    parts = [(phase, rows) for phase, rows in zip(phases, members, strict=True) if len(rows) > 1]
    total = sum(len(rows) for _, rows in parts)
    value = sum(len(rows) * phase.value for phase, rows in parts) / total if parts else math.nan
    if not math.isfinite(value):
        return Estimate(value, np.full(episodes, np.nan))
    excess, remaining = np.zeros(episodes), np.full(episodes, total)
    for phase, rows in parts:
        excess[rows] += (len(rows) - 1) * phase.influences + phase.value - value
        remaining[rows] -= 1
    return Estimate(value, excess / remaining)


def stands_out(influences: np.ndarray) -> np.ndarray:
    """Mark the transits of one phase that add far more to its H_G than the others do."""
    count = len(influences)
    if count < _MIN_TO_STAND_OUT or np.isnan(influences).any():
        return np.zeros(count, dtype=bool)
    # On this scale an influence grows about like the distance from the mean shape.
    distances = np.sqrt((np.exp(influences) * (count - 1) / (count - 2) - 1).clip(min=0))
    median = np.median(distances)
    deviation = np.median(np.abs(distances - median))
    return distances > max(median + _STAND_OUT_MADS * deviation, _STAND_OUT_RATIO * median)
