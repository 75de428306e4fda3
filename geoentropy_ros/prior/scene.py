"""Drawing a scene at random: what stands where, and how it moves."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.spatial.transform import Rotation

from geoentropy_ros.prior import motions
from geoentropy_ros.prior.config import PriorConfig, Workspace
from geoentropy_ros.prior.poses import ROTATION_TOOL_TO_HAND, UP, facing, pose, yaw_rotation
from geoentropy_ros.prior.solids import HAND_RADIUS_M, MAX_HEIGHT_M, Solid, draw_solid

_START_SPREAD_RAD = np.array([0.15, 0.15, 0.4])  # about the base's axes
_START_INSET = 0.15  # share of the workspace's sides
_MAX_MARKER_TURN_RAD = math.pi / 4
_MARKER_GAP_M = 0.02
_WANDER_LEGS = 3


@dataclass(frozen=True, eq=False)
class Scene:
    motion: str
    solid: Solid
    marker: np.ndarray | None  # the pose in which the object is to end
    steps: motions.Steps
    floor_centre: np.ndarray
    floor_half_sides_m: np.ndarray
    floor_spacing_m: float


def draw_scene(index: int, config: PriorConfig) -> Scene:
    """The scene of one episode. An ablation changes only what it is about."""
    rng = np.random.default_rng([config.seed, index])
    motion: str = config.motions[index % len(config.motions)]
    low, high = np.array(config.workspace.low), np.array(config.workspace.high)
    centre = np.append((low + high)[:2] / 2, low[2])
    half_sides = (high - low)[:2] / 2 * rng.uniform(1.2, 1.6, 2)
    spacing = half_sides.max() / rng.uniform(10, 16)

    solid = draw_solid(rng, sphere_only=config.ablation == "spheres")
    start = _draw_hands(rng, config, 1)[0]
    foot, goal = _draw_spots(rng, low, high, solid.radius)
    yaw = rng.uniform(-math.pi, math.pi)
    solid_pose = pose(foot, yaw_rotation(yaw))
    # A marker cannot show a turn past the outline's symmetry.
    turn = rng.uniform(-1, 1) * min(_MAX_MARKER_TURN_RAD, math.pi / len(solid.outline))
    marker = pose(goal, yaw_rotation(yaw + turn if motion == "place" else yaw))
    shown = None if motion == "pick" else marker

    if config.ablation == "random_motion":
        motion, stops = "random", _draw_hands(rng, config, _WANDER_LEGS)
        closures = rng.integers(2, size=_WANDER_LEGS).astype(float)
        steps = motions.wander(np.array([start, *stops]), closures, solid_pose, config.rate_hz)
    elif motion == "push":
        steps = motions.push(start, solid, solid_pose, marker, config.rate_hz)
    else:
        grasp = motions.grasp_pose(solid, solid_pose, start, config.workspace.forward)
        if motion == "pick":
            steps = motions.pick(start, grasp, solid_pose, config.rate_hz)
        else:
            steps = motions.place(grasp, solid_pose, marker, config.rate_hz)
    return Scene(motion, solid, shown, steps, centre, half_sides, spacing)


def start_box(workspace: Workspace) -> tuple[np.ndarray, np.ndarray]:
    """The corners of the box in which the hand starts, clear of any object."""
    low, high = np.array(workspace.low), np.array(workspace.high)
    inset = (high - low) * [_START_INSET, _START_INSET, 0]
    return low + inset + (MAX_HEIGHT_M + 2 * HAND_RADIUS_M) * UP, high - inset - HAND_RADIUS_M * UP


@lru_cache(maxsize=16)
def resting_tool(config: PriorConfig) -> Rotation:
    if config.rest_quaternion:
        return Rotation.from_quat(config.rest_quaternion)
    hand = facing(-UP, np.cross(config.workspace.forward, UP))
    return Rotation.from_matrix(hand @ ROTATION_TOOL_TO_HAND[config.approach_axis])


def _draw_hands(rng: np.random.Generator, config: PriorConfig, count: int) -> np.ndarray:
    rest = resting_tool(config).as_matrix() @ ROTATION_TOOL_TO_HAND[config.approach_axis].T
    turns = Rotation.from_rotvec(rng.uniform(-1, 1, (count, 3)) * _START_SPREAD_RAD)
    return pose(rng.uniform(*start_box(config.workspace), (count, 3)), turns.as_matrix() @ rest)


def _draw_spots(
    rng: np.random.Generator, low: np.ndarray, high: np.ndarray, radius_m: float
) -> np.ndarray:
    """Two places on the floor for an object, apart from each other, with room for the hand."""
    inset = radius_m + HAND_RADIUS_M
    pairs = np.full((32, 2, 3), low[2])
    pairs[..., :2] = rng.uniform(low[:2] + inset, high[:2] - inset, (32, 2, 2))
    pairs[-1, :, :2] = low[:2] + inset, high[:2] - inset  # apart in even the smallest workspace
    distances = np.linalg.norm(pairs[:, 0] - pairs[:, 1], axis=1)
    # The first pair that is far enough apart or, failing that, the farthest.
    return pairs[np.minimum(distances, 2 * radius_m + _MARKER_GAP_M).argmax()]
