"""The Geometric Entropy of one phase's transits, and the numbers that go beside it."""

import math
from collections.abc import Iterable
from functools import cached_property
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from geoentropy_ros.entropy.baselines import Baselines, baselines
from geoentropy_ros.entropy.jackknife import Estimate, undefined
from geoentropy_ros.entropy.shapes import SCALE_EPSILON, align, resample
from geoentropy_ros.entropy.spectrum import spectrum
from geoentropy_ros.errors import UserError

MAX_WAYPOINTS = 1000
MIN_PLACEMENT_SPREAD_RAD = math.radians(1)
_MAX_COORDINATE = 1e100
_ROTATION_TOLERANCE = 1e-2


class PathError(UserError, ValueError):
    """Paths or rotations that cannot be scored."""


class GeometricEntropy:
    """The score of (M, T, 3) aligned shapes. An undefined number is NaN."""

    def __init__(self, shapes: np.ndarray) -> None:
        self.shapes = shapes
        self.n, waypoints, _ = shapes.shape
        self.descriptors = shapes.reshape(self.n, 3 * waypoints)
        modes = spectrum(self.descriptors)
        self.h_g = modes.h_g  # the paper's value; -inf for identical shapes
        self.d_eff = modes.d_eff
        self.total_variance = modes.total_variance
        self.eigenvalues = modes.eigenvalues
        self.influences = modes.influences  # (M,) H_G, less H_G without each transit
        self.estimate = Estimate(self.h_g, self.influences)
        self.h_g_corrected = self.estimate.corrected
        self.interval = self.estimate.interval

    def __repr__(self) -> str:
        return f"GeometricEntropy(n={self.n}, h_g={self.h_g:.4f}, d_eff={self.d_eff:.4f})"

    @property
    def leave_one_out(self) -> np.ndarray:
        """(M,) H_G without each transit."""
        return self.h_g - self.influences

    @cached_property
    def straight_line(self) -> Estimate:
        """H_G of straight transits between the same ends, in the same frames."""
        # A straight shape is its start times a fixed ramp, so three numbers have its spectrum.
        ramp = np.linspace(1, 0, self.shapes.shape[1])
        modes = spectrum(self.shapes[:, 0] * np.linalg.norm(ramp))
        return Estimate(modes.h_g, modes.influences)

    @property
    def straight_line_h_g(self) -> float:
        return self.straight_line.value

    @cached_property
    def placement_varies(self) -> bool:
        """Whether the directions from end to start differ enough to give a straight-line value."""
        return self.n > 1 and bool(
            self.shapes[:, 0].var(axis=0, ddof=1).sum() >= MIN_PLACEMENT_SPREAD_RAD**2
        )

    @property
    def operator_share(self) -> Estimate:
        """H_G less the straight-line value; undefined where placement adds nothing."""
        return self.estimate - self.straight_line if self.placement_varies else undefined(self.n)

    @cached_property
    def baselines(self) -> Baselines:
        return baselines(self.descriptors, self.eigenvalues)


def geometric_entropy(
    paths: Iterable[ArrayLike], rotations: Iterable[ArrayLike] | None = None, waypoints: int = 50
) -> GeometricEntropy:
    """Score the transits of one phase as the paper defines it, without cutting or cleaning them.

    Args:
        paths: two or more (L, 3) arrays of positions; L may differ between them.
        rotations: per path, the (3, 3) orientation of its target. None keeps the base axes.
        waypoints: points per resampled path. Only values at 50 compare with the paper's.

    Raises:
        PathError: a `ValueError` that names the path or rotation at fault.
    """
    if not isinstance(waypoints, Integral) or not 2 <= waypoints <= MAX_WAYPOINTS:
        raise PathError(f"waypoints must be a whole number from 2 to {MAX_WAYPOINTS}.")
    resampled = [resample(_path(p, f"paths[{i}]"), waypoints) for i, p in enumerate(paths)]
    if len(resampled) < 2:
        raise PathError(f"Too few paths: H_G needs at least 2, and got {len(resampled)}.")
    if rotations is None:
        return GeometricEntropy(align(np.array(resampled)))
    matrices = [_rotation(r, f"rotations[{i}]") for i, r in enumerate(rotations)]
    if len(matrices) != len(resampled):
        raise PathError(f"Got {len(matrices)} rotations for {len(resampled)} paths; give one each.")
    return GeometricEntropy(align(np.array(resampled), np.array(matrices)))


def _numbers(values: ArrayLike, name: str) -> np.ndarray:
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise PathError(f"{name} is not an array of numbers: {error}") from None
    if not (np.abs(array) < _MAX_COORDINATE).all():
        raise PathError(f"{name} holds values that are not finite. Leave those samples out.")
    return array


def _path(values: ArrayLike, name: str) -> np.ndarray:
    path = _numbers(values, name)
    if path.shape[1:] != (3,) or len(path) < 2:
        raise PathError(f"{name} has shape {path.shape}; a path is (L, 3), with L at least 2.")
    if math.dist(path[0], path[-1]) <= SCALE_EPSILON:
        raise PathError(f"{name} ends where it starts, so it has no scale. Leave it out.")
    return path


def _rotation(values: ArrayLike, name: str) -> np.ndarray:
    matrix = _numbers(values, name)
    if matrix.shape != (3, 3):
        raise PathError(f"{name} has shape {matrix.shape}; a rotation is a (3, 3) matrix.")
    if (
        np.abs(matrix @ matrix.T - np.eye(3)).max() > _ROTATION_TOLERANCE
        or np.linalg.det(matrix) < 0
    ):
        raise PathError(f"{name} is not a rotation: it must be orthonormal, with determinant 1.")
    return matrix
