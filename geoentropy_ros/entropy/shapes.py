"""The four steps that turn a path into a shape (Geometric Entropy, III-C)."""

import numpy as np

SCALE_EPSILON = 1e-9


def resample(path: np.ndarray, waypoints: int) -> np.ndarray:
    """Step 1: (waypoints, 3) points at even steps of arc length along an (L, 3) path."""
    arc = np.concatenate([[0.0], np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()])
    stations = np.linspace(0.0, arc[-1], waypoints)
    return np.column_stack([np.interp(stations, arc, axis) for axis in path.T])


def align(paths: np.ndarray, rotations_to_base: np.ndarray | None = None) -> np.ndarray:
    """Steps 2 to 4: unitless (M, T, 3) shapes that end at the origin and start at distance 1.

    Args:
        paths: (M, T, 3) resampled positions in the base frame.
        rotations_to_base: (M, 3, 3) matrices that take target-frame vectors to the base frame.
    """
    shapes = paths - paths[:, -1:]
    reaches = np.linalg.norm(shapes[:, 0], axis=1)
    if rotations_to_base is not None:
        shapes = shapes @ rotations_to_base
    return shapes / (reaches + SCALE_EPSILON)[:, None, None]


def rotation_matrix(quaternion_xyzw: np.ndarray) -> np.ndarray:
    """The (3, 3) matrix of a quaternion. SciPy's would triple the start-up time of an audit."""
    x, y, z, w = quaternion_xyzw / np.linalg.norm(quaternion_xyzw)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + 2 * w * cross + 2 * cross @ cross
