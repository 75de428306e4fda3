"""Comparing two checkpoints on the rounds in which just one of them succeeded."""

from collections.abc import Sequence

import numpy as np
from scipy.special import bdtr

ALPHA, POWER = 0.05, 0.8
MAX_FURTHER_ROUNDS = 1000


def mcnemar_p(wins: int, losses: int) -> float:
    """The two-sided p-value of McNemar's exact test."""
    return min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, which bound the chance of any false finding among them all."""
    order = np.argsort(p_values)
    scaled = np.take(p_values, order) * np.arange(len(order), 0, -1)
    return [min(1.0, float(p)) for p in np.maximum.accumulate(scaled)[np.argsort(order)]]


def further_rounds(wins: int, losses: int, rounds: int, alpha: float = ALPHA) -> int | None:
    """How many more rounds make the test of all rounds significant, with the chance `POWER`.

    It takes the shares of wins and losses so far to be the true ones. None: too many.
    """
    if wins == losses:
        return None
    wins, losses = max(wins, losses), min(wins, losses)
    differing = wins + losses
    # Both are indexed by the number of further rounds in which the outcomes differ.
    chances, powers = np.ones(1), [float(mcnemar_p(wins, losses) <= alpha)]
    allowed = -1  # the most losses that are still significant
    for more in range(1, MAX_FURTHER_ROUNDS + 1):
        while 2 * bdtr(allowed + 1, differing + more, 0.5) <= alpha:
            allowed += 1
        spare = min(allowed - losses, more)
        powers.append(bdtr(spare, more, losses / differing) if spare >= 0 else 0.0)
        chances = np.convolve(chances, [1 - differing / rounds, differing / rounds])
        if chances @ powers >= POWER:
            return more
    return None
