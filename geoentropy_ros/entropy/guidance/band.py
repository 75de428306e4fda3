"""The range that H_G should lie in, and what an estimate says about it."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from enum import Enum

import numpy as np

from geoentropy_ros.entropy.jackknife import Estimate

MIN_TRANSITS = 5  # below it, even the interval is a poor guess
_TIGHT_MARGIN = 0.25  # an interval within this of its middle is good enough for any band


class Advice(Enum):
    VARY_MORE = "vary more"
    HOLD = "hold"
    BE_MORE_CONSISTENT = "be more consistent"
    TOO_EARLY = "too early to tell"


@dataclass(frozen=True)
class Band:
    low: float
    high: float

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    def __contains__(self, value: float) -> bool:
        return self.low <= value <= self.high


def mean_band(bands: Sequence[Band], weights: Sequence[float] | None = None) -> Band:
    """The band for a whole data set's H_G, from those of its phases."""
    return Band(*np.average([astuple(band) for band in bands], axis=0, weights=weights).tolist())


def can_steer(estimate: Estimate) -> bool:
    return estimate.has_interval and len(estimate.influences) >= MIN_TRANSITS


def advise(estimate: Estimate, band: Band) -> Advice:
    """Ask for a change only if the whole interval misses the band."""
    if estimate.value == -math.inf and len(estimate.influences) >= MIN_TRANSITS:
        return Advice.VARY_MORE  # the transits are identical
    if not can_steer(estimate):
        return Advice.TOO_EARLY
    low, high = estimate.interval
    if high < band.low:
        return Advice.VARY_MORE
    if low > band.high:
        return Advice.BE_MORE_CONSISTENT
    is_tight = high - estimate.corrected <= max(band.high - band.low, _TIGHT_MARGIN)
    return Advice.HOLD if is_tight and estimate.corrected in band else Advice.TOO_EARLY
