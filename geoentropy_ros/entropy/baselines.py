"""The four measures that the paper compares H_G with (Geometric Entropy, V-D)."""

import math
from dataclasses import dataclass

import numpy as np

LOG_DET_ALPHA = 1e-6
NEIGHBOURS = 5
_MAX_QUERIES = 2000  # keeps the neighbour search linear in the number of transits
_QUERIES_AT_ONCE = 200


@dataclass(frozen=True)
class Baselines:
    mean_variance: float = math.nan  # per coordinate
    log_det: float = math.nan  # ln det(covariance + alpha I)
    participation_ratio: float = math.nan
    knn_entropy: float = math.nan  # Kozachenko-Leonenko


def baselines(descriptors: np.ndarray, eigenvalues: np.ndarray) -> Baselines:
    """Measure (M, D) descriptors, given their covariance's eigenvalues. Undefined is NaN."""
    if not eigenvalues.any():
        return Baselines()
    size, total = descriptors.shape[1], float(eigenvalues.sum())
    return Baselines(
        mean_variance=total / size,
        log_det=float(np.log1p(eigenvalues / LOG_DET_ALPHA).sum()) + size * math.log(LOG_DET_ALPHA),
        participation_ratio=total**2 / float(eigenvalues @ eigenvalues),
        knn_entropy=_knn_entropy(descriptors - descriptors.mean(axis=0)),
    )


def _knn_entropy(centred: np.ndarray) -> float:
    count, size = centred.shape
    if count <= NEIGHBOURS:
        return math.nan
    norms = np.einsum("ij,ij->i", centred, centred)
    # Evenly spaced in distance from the mean, so that the order of the transits plays no part.
    step = math.ceil(count / _MAX_QUERIES)
    queries = centred[np.argsort(norms)[step // 2 :: step]]
    neighbours = [
        np.argpartition(norms - 2 * chunk @ centred.T, NEIGHBOURS)[:, NEIGHBOURS].copy()
        for chunk in np.array_split(queries, math.ceil(len(queries) / _QUERIES_AT_ONCE))
    ]
    radii = np.linalg.norm(queries - centred[np.concatenate(neighbours)], axis=1)
    if not radii.all():
        return math.nan
    digammas = float((1 / np.arange(NEIGHBOURS, count)).sum())  # psi(M) - psi(k)
    log_unit_ball = size / 2 * math.log(math.pi) - math.lgamma(size / 2 + 1)
    return digammas + log_unit_ball + size * float(np.log(radii).mean())
