"""Poses as 4 × 4 matrices, and the hand's frame.

The hand's z axis is its approach and its fingers close along y, whatever the robot's tool frame.
"""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from geoentropy_ros.motion.paths import arc_lengths, points_along

UP = np.array([0.0, 0, 1])
# By the tool's approach axis.
ROTATION_TOOL_TO_HAND = {"z": np.eye(3), "x": np.array([[0.0, 0, 1], [0, -1, 0], [1, 0, 0]])}

_SPEED_M_S = 0.15
_TURN_RAD_S = 1.2


def pose(position: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """One pose or, from N positions, a stack of them."""
    matrix = np.zeros((*position.shape[:-1], 4, 4))
    matrix[..., :3, :3], matrix[..., :3, 3], matrix[..., 3, 3] = rotation, position, 1
    return matrix


def yaw_rotation(angle: float) -> np.ndarray:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def facing(z_axis: np.ndarray, y_axis: np.ndarray) -> np.ndarray:
    """The rotation with these two perpendicular unit axes."""
    return np.column_stack([np.cross(y_axis, z_axis), y_axis, z_axis])


def travel(path: np.ndarray, first: np.ndarray, last: np.ndarray, rate_hz: float) -> np.ndarray:
    """The poses along a path, both ends included, with SLERP from one rotation to another.

    The speed is constant, so that a single picture tells where the hand goes next.
    """
    turn = Rotation.from_matrix(last @ first.T).as_rotvec()
    duration_s = max(arc_lengths(path)[-1] / _SPEED_M_S, np.linalg.norm(turn) / _TURN_RAD_S)
    shares = np.linspace(0, 1, max(2, math.ceil(duration_s * rate_hz)) + 1)
    rotations = Rotation.from_rotvec(np.outer(shares, turn)).as_matrix() @ first
    return pose(points_along(path, shares), rotations)
