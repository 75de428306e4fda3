"""The one place through which every command passes.

A pose here is (8,): x y z [m], a quaternion xyzw, and the gripper's closure.
"""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from geoentropy_ros.episodes.fields import Box


class Fault(Exception):  # noqa: N818
    """A reason to hold still and disarm."""


def limited(
    last: np.ndarray, wanted: np.ndarray, box: Box, max_step_m: float, max_turn_rad: float
) -> np.ndarray:
    """The pose nearest to `wanted` that is in the box and within one step of `last`.

    `last` must be a valid pose in the box. The box is convex, so the step stays inside.
    """
    wanted = np.asarray(wanted, float)
    if wanted.shape != (8,) or not np.isfinite(wanted).all():
        raise Fault("the policy gave an action that is not finite")
    if not 0.5 < math.hypot(*wanted[3:7]) < 2:
        raise Fault("the policy gave an action whose quaternion is no rotation")
    step = np.clip(wanted[:3], box.low, box.high) - last[:3]
    step *= min(1.0, max_step_m / max(math.hypot(*step), 1e-12))
    position = np.clip(last[:3] + step, box.low, box.high)
    quaternion = _turned(last[3:7], wanted[3:7] / math.hypot(*wanted[3:7]), max_turn_rad)
    return np.r_[position, quaternion, np.clip(wanted[7], 0, 1)]


def distance_m(first: np.ndarray, second: np.ndarray) -> float:
    return math.dist(first[:3], second[:3])


def angle_rad(first: np.ndarray, second: np.ndarray) -> float:
    return _angle(first[3:7], second[3:7])


def largest_rpy_rad(pose: np.ndarray) -> float:
    return float(np.abs(Rotation.from_quat(pose[3:7]).as_euler("xyz")).max())


def is_inside(pose: np.ndarray, box: Box, margin_m: float = 0.0) -> bool:
    return math.dist(pose[:3], np.clip(pose[:3], box.low, box.high)) <= margin_m


def _angle(first: np.ndarray, second: np.ndarray) -> float:
    apart, opposed = math.dist(first, second), math.dist(first, -second)
    return 4 * math.atan2(min(apart, opposed), max(apart, opposed))


def _turned(start: np.ndarray, goal: np.ndarray, max_rad: float) -> np.ndarray:
    """Turn the short way from one unit quaternion toward another."""
    goal = goal if start @ goal >= 0 else -goal
    angle = _angle(start, goal)
    if angle <= max_rad:
        return goal
    turned = math.sin((angle - max_rad) / 2) * start + math.sin(max_rad / 2) * goal
    return turned / math.hypot(*turned)
