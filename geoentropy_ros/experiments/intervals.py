"""How far a success rate can be trusted."""

import math
from statistics import NormalDist


def wilson_interval(successes: int, trials: int, confidence: float = 0.95) -> tuple[float, float]:
    """The Wilson score interval of a success rate. With no trials, any rate is possible."""
    if trials == 0:
        return 0.0, 1.0
    z = NormalDist().inv_cdf((1 + confidence) / 2)

    def lower(count: int) -> float:
        spread = z * math.sqrt(count * (trials - count) / trials + z**2 / 4)
        return (count + z**2 / 2 - spread) / (trials + z**2) if count else 0.0

    return lower(successes), 1 - lower(trials - successes)
