"""Placing numbers along one side of a chart."""

import math
from collections.abc import Iterable


class Axis:
    """A linear scale from round limits that hold the finite `values`, to `start` and `end`."""

    def __init__(
        self, values: Iterable[float], start: float, end: float, min_step: float = 0.05
    ) -> None:
        known = [value for value in values if math.isfinite(value)] or [0.0]
        rough = max((max(known) - min(known)) / 6, min_step)
        decade = 10 ** math.floor(math.log10(rough))
        step = next(factor * decade for factor in (1, 2, 5, 10) if factor * decade >= rough)
        first = math.floor(min(known) / step)
        last = max(math.ceil(max(known) / step), first + 1)
        self.ticks = [round(index * step, 9) for index in range(first, last + 1)]
        self.start, self.end = start, end

    def __call__(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)
