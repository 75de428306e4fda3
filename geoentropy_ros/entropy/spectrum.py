"""H_G and each descriptor's influence on it, from one decomposition of the covariance."""

import math
from dataclasses import dataclass

import numpy as np

# Shapes whose coordinates deviate by less than this share of the reach differ by rounding only.
IDENTICAL_DEVIATION = 1e-5
# Without a descriptor that holds more of the scatter than this, too few digits are left.
_DOMINANT_SHARE = 0.9

# The trapezoid rule over 0 < t < inf, with ln t = 8 sinh(s): dense where the integrand matters.
_S, _STEP = np.linspace(-2.2, 2.2, 72, retstep=True)
_NODES = np.exp(8 * np.sinh(_S))
_WEIGHTS = _NODES * 8 * np.cosh(_S) * _STEP


@dataclass(frozen=True, eq=False)
class Spectrum:
    h_g: float  # NaN for fewer than 2 descriptors, -inf for identical ones
    d_eff: float
    total_variance: float
    eigenvalues: np.ndarray  # of the sample covariance; those not listed are 0
    # (M,) H_G less H_G without each: +inf where the rest are identical, NaN where undefined.
    influences: np.ndarray


def spectrum(descriptors: np.ndarray) -> Spectrum:
    """Score (M, D) descriptors (Geometric Entropy, equations 1 and 2)."""
    count = len(descriptors)
    undefined = np.full(count, np.nan)
    if count < 2:
        return Spectrum(math.nan, math.nan, math.nan, np.empty(0), undefined)
    h_g, d_eff, eigenvalues, squares = _decompose(descriptors)
    influences = undefined
    if count > 2 and math.isfinite(h_g):
        removed = np.multiply(squares, count / (count - 1) ** 2 / eigenvalues.sum(), out=squares)
        dominant = np.flatnonzero(removed.sum(axis=1) > _DOMINANT_SHARE)
        removed[dominant] = 0.0
        influences = _influences(eigenvalues / eigenvalues.sum(), removed, math.log(d_eff))
        for i in dominant:
            influences[i] = h_g - _decompose(np.delete(descriptors, i, axis=0))[0]
    return Spectrum(h_g, d_eff, float(eigenvalues.sum()), eigenvalues, influences)


class Scatter:
    """One or more descriptors, decomposed once, so that one more is scored in next to no time."""

    def __init__(self, descriptors: np.ndarray) -> None:
        self._count, self._size = descriptors.shape
        self._mean = descriptors.mean(axis=0)
        centred = descriptors - self._mean
        self._scatter, self._vectors = np.linalg.eigh(centred.T @ centred)

    def with_each(self, candidates: np.ndarray) -> np.ndarray:
        """(C,) H_G of the descriptors together with each of (C, D) candidates in turn."""
        count, scatter = self._count, self._scatter
        added = ((candidates - self._mean) @ self._vectors) ** 2 * (count / (count + 1))
        totals = scatter.sum() + added.sum(axis=1)
        varied = totals / count >= self._size * IDENTICAL_DEVIATION**2
        values = np.full(len(candidates), -np.inf)
        if varied.any():
            scale = totals[varied].min()  # the integral is made for a trace of about 1
            shares, traces = scatter.clip(min=0) / scale, totals[varied] / scale
            before = shares[shares > 0] @ np.log(shares[shares > 0])
            after = before + _change(shares, added[varied] / scale)
            values[varied] = 2 * np.log(traces) - after / traces + math.log(scale / count)
        return values


def _decompose(descriptors: np.ndarray) -> tuple[float, float, np.ndarray, np.ndarray]:
    """H_G, d_eff, the K eigenvalues, and the (M, K) squared coordinates in the eigenbasis."""
    count, size = descriptors.shape
    centred = descriptors - descriptors.mean(axis=0)
    if count < size:
        gram = centred @ centred.T
        # Centring empties the all-ones direction, up to rounding. Lift it to the top, to drop it.
        scatter, vectors = np.linalg.eigh(gram + 2 * gram.trace() / count)
        squares = vectors[:, :-1] ** 2 * scatter[:-1].clip(min=0)
    else:
        squares = centred @ np.linalg.eigh(centred.T @ centred)[1]
        squares *= squares
    eigenvalues = squares.sum(axis=0) / (count - 1)
    total = eigenvalues.sum()
    if total < size * IDENTICAL_DEVIATION**2:
        return -math.inf, math.nan, np.zeros_like(eigenvalues), squares
    shares = eigenvalues[eigenvalues > 0] / total
    entropy = -float(shares @ np.log(shares))
    return entropy + math.log(total), math.exp(entropy), eigenvalues, squares


def _influences(shares: np.ndarray, removed: np.ndarray, entropy: float) -> np.ndarray:
    """H_G less each leave-one-out value, by the integral in docs/measure.md.

    Args:
        shares: (K,) eigenvalues of the scatter matrix A, scaled to trace 1.
        removed: (M, K) squares of the z that leaves B = A - z z^T, per descriptor.
        entropy: -tr A ln A.
    """
    delta = -removed.sum(axis=1)
    change = _change(shares, -removed)
    divisors = math.log1p(-1 / (len(removed) - 1))
    return (entropy * delta + change) / (1 + delta) - 2 * np.log1p(delta) + divisors


def _change(eigenvalues: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """tr B ln B - tr A ln A for each B = A ± z z^T, given the (M, K) signed squares of z."""
    delta = squares.sum(axis=1)
    # det(B + t) / det(A + t) - 1, which only rounding can take below -1 / (1 + t).
    ratios = squares @ (1 / (eigenvalues[:, None] + _NODES))
    np.maximum(ratios, -1 / (1 + _NODES), out=ratios)
    integral = np.log1p(ratios, out=ratios) @ _WEIGHTS - delta * (_WEIGHTS / (1 + _NODES)).sum()
    return delta - integral
