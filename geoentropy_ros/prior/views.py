"""Where the cameras are, and what they take in."""

import math
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from geoentropy_ros.prior.config import Camera, PriorConfig, Workspace
from geoentropy_ros.prior.poses import ROTATION_TOOL_TO_HAND, UP, facing, pose, yaw_rotation
from geoentropy_ros.prior.scene import start_box
from geoentropy_ros.prior.solids import HAND_RADIUS_M, MAX_HEIGHT_M

_HAND_FOV_DEG, _FIXED_FOV_DEG = 90.0, 45.0
# On the wrist, looking along its approach, with the hand's x axis up in the picture.
_OPTICAL_IN_HAND = pose(np.array([0.025, 0, -0.1]), yaw_rotation(math.pi / 2))
_ELEVATION_RAD = math.radians(45)
_BEARINGS_DEG = (0, 70, -70, 35, -35)  # of fixed cameras in turn; at 0, one faces the arm


class View(NamedTuple):
    on_hand: bool
    pose: np.ndarray  # of the optical frame: in the hand's frame if on it, else in the base's
    height: int
    width: int
    focal_px: float


@lru_cache(maxsize=16)
def camera_views(config: PriorConfig) -> dict[str, View]:
    views: dict[str, View] = {}
    for camera in config.cameras:
        height, width = camera.size or config.image_size
        fov_deg = camera.fov_deg or (_HAND_FOV_DEG if camera.on_hand else _FIXED_FOV_DEG)
        focal_px = height / 2 / math.tan(math.radians(fov_deg) / 2)
        if camera.on_hand:
            optical = _hand_pose(camera, ROTATION_TOOL_TO_HAND[config.approach_axis])
        else:
            earlier = sum(not view.on_hand for view in views.values())
            bearing = math.radians(_BEARINGS_DEG[earlier % len(_BEARINGS_DEG)])
            half_view = np.array([width, height]) / 2 / focal_px
            optical = _fixed_pose(camera, config.workspace, bearing, half_view)
        views[camera.name] = View(camera.on_hand, optical, height, width, focal_px)
    return views


def _hand_pose(camera: Camera, rotation_tool_to_hand: np.ndarray) -> np.ndarray:
    optical = _OPTICAL_IN_HAND.copy()
    if camera.position:
        optical[:3, 3] = rotation_tool_to_hand @ camera.position
    if camera.quaternion:
        optical[:3, :3] = rotation_tool_to_hand @ Rotation.from_quat(camera.quaternion).as_matrix()
    return optical


def _fixed_pose(
    camera: Camera, workspace: Workspace, bearing: float, half_view: np.ndarray
) -> np.ndarray:
    """A camera looks at the workspace, from just far enough to see all of it, unless told."""
    low, high = np.array(workspace.low), np.array(workspace.high)
    start_low, start_high = start_box(workspace)
    boxes = [
        (low, np.append(high[:2], low[2] + MAX_HEIGHT_M)),
        (start_low - HAND_RADIUS_M, start_high + HAND_RADIUS_M),
    ]
    corners = np.array([corner for box in boxes for corner in product(*np.transpose(box))])
    middle = corners.mean(axis=0)
    outward = yaw_rotation(bearing) @ workspace.forward
    if camera.quaternion:
        rotation = Rotation.from_quat(camera.quaternion).as_matrix()
    elif camera.position:
        rotation = _upright(middle - camera.position, outward)
    else:
        rotation = _upright(-outward - math.tan(_ELEVATION_RAD) * UP, outward)
    if camera.position:
        return pose(np.array(camera.position), rotation)

    # Slide each side of the viewing pyramid in until it touches a corner.
    seen = (corners - middle) @ rotation
    slack = seen[:, 2:] * half_view
    most, least = (seen[:, :2] - slack).max(axis=0), (seen[:, :2] + slack).min(axis=0)
    back = ((most - least) / 2 / half_view).max()
    return pose(middle + rotation @ np.append((most + least) / 2, -back), rotation)


def _upright(sight: np.ndarray, outward: np.ndarray) -> np.ndarray:
    """The optical frame that looks along `sight`. If that is vertical, `outward` is its down."""
    sight = sight - 1e-6 * outward
    sight /= np.linalg.norm(sight)
    down = np.cross(sight, np.cross(sight, UP))
    return facing(sight, down / np.linalg.norm(down))
