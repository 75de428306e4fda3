"""Pick, place and push (Geometric Prior, III-B), and the random motion of its ablation.

The hand's middle keeps `HAND_RADIUS_M` beyond a plane that touches the object, and above the
floor. So its cube enters neither, however it turns.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from geoentropy_ros.motion.paths import bezier, line
from geoentropy_ros.prior.poses import UP, facing, pose, travel
from geoentropy_ros.prior.solids import HAND_RADIUS_M, Solid

_LIFT_M = 0.12  # of the Bézier's inner control points; the hand rises three quarters of it
_HOVER_M = 0.02
_MIN_FORWARD = 0.5  # cosine; an arm cannot reach around an object to take it from behind
_SAME_WIDTH = 1.005


class Steps(NamedTuple):
    hand: np.ndarray  # (N, 4, 4) poses in the base frame
    solid: np.ndarray  # likewise
    closure: np.ndarray  # (N,), 0 or 1


def grasp_pose(
    solid: Solid, solid_pose: np.ndarray, hand: np.ndarray, forward: np.ndarray
) -> np.ndarray:
    """Where the hand takes the object: off the nearest slender face, looking at the middle.

    The fingers close across the object's least width. That leaves three faces of its bounding
    box: the top and both ends. An end counts only if the arm can come straight at it.
    """
    outline = _outline(solid, solid_pose)
    normals = solid.side_normals @ solid_pose[:3, :2].T
    widths = np.ptp(outline @ normals.T, axis=0)
    slender = normals[widths <= widths.min() * _SAME_WIDTH]
    across = _like(slender[np.abs(slender @ hand[:3, 1]).argmax()], hand[:3, 1])
    along = _like(np.cross(across, UP), forward)

    axes = np.array([along, across, UP])
    extents = outline @ axes.T
    low, high = extents.min(axis=0), extents.max(axis=0) + solid.height * UP
    middle, reach = (low + high) / 2 @ axes, (high - low) / 2 + HAND_RADIUS_M
    start, top, end = hand[:3, 3], middle + reach[2] * UP, middle - reach[0] * along
    end_is_open = (
        solid.height / 2 >= HAND_RADIUS_M
        and along @ forward >= _MIN_FORWARD
        and (end - start) @ along >= 0
    )
    if end_is_open and np.linalg.norm(end - start) < np.linalg.norm(top - start):
        return pose(end, facing(along, across))
    return pose(top, facing(-UP, across))


def pick(start: np.ndarray, grasp: np.ndarray, solid_pose: np.ndarray, rate_hz: float) -> Steps:
    hand = travel(line(start[:3, 3], grasp[:3, 3]), start[:3, :3], grasp[:3, :3], rate_hz)
    closure = np.zeros(len(hand))
    closure[-1] = 1
    return Steps(hand, np.broadcast_to(solid_pose, hand.shape), closure)


def place(grasp: np.ndarray, solid_pose: np.ndarray, marker: np.ndarray, rate_hz: float) -> Steps:
    """Close at the grasp, carry the object to its marker, and open."""
    hold = np.linalg.solve(grasp, solid_pose)
    release = marker @ np.linalg.inv(hold)
    first, last = grasp[:3, 3], release[:3, 3]
    arc = bezier(first, first + _LIFT_M * UP, last + _LIFT_M * UP, last)
    carried = travel(arc, grasp[:3, :3], release[:3, :3], rate_hz)
    hand = np.concatenate([carried[:1], carried, carried[-1:]])
    closure = np.ones(len(hand))
    closure[[0, -1]] = 0
    return Steps(hand, hand @ hold, closure)


def push(
    start: np.ndarray, solid: Solid, solid_pose: np.ndarray, marker: np.ndarray, rate_hz: float
) -> Steps:
    """Come down behind the object, pointing down, and slide it to its marker."""
    foot = solid_pose[:3, 3]
    shift = marker[:3, 3] - foot
    direction = shift / np.linalg.norm(shift)
    behind = foot + direction * (((_outline(solid, solid_pose) - foot) @ direction).min())
    behind -= direction * HAND_RADIUS_M
    contact = behind + max(solid.height / 2, HAND_RADIUS_M) * UP
    hover = behind + (solid.height + HAND_RADIUS_M + _HOVER_M) * UP
    rotation = facing(-UP, _like(np.cross(direction, UP), start[:3, 1]))

    approach = travel(np.array([start[:3, 3], hover, contact]), start[:3, :3], rotation, rate_hz)
    slide = travel(line(contact, contact + shift), rotation, rotation, rate_hz)[1:]
    hand = np.concatenate([approach, slide])
    solid_poses = np.repeat(solid_pose[None], len(hand), axis=0)
    solid_poses[len(approach) :, :3, 3] += slide[:, :3, 3] - contact
    return Steps(hand, solid_poses, np.zeros(len(hand)))


def wander(
    stops: np.ndarray, closures: np.ndarray, solid_pose: np.ndarray, rate_hz: float
) -> Steps:
    """Go from pose to pose with no regard for the object, with one closure on each leg."""
    legs = [
        travel(line(first[:3, 3], last[:3, 3]), first[:3, :3], last[:3, :3], rate_hz)[:-1]
        for first, last in pairwise(stops)
    ]
    hand = np.concatenate(legs)
    closure = np.repeat(closures, [len(leg) for leg in legs])
    return Steps(hand, np.broadcast_to(solid_pose, hand.shape), closure)


def _outline(solid: Solid, solid_pose: np.ndarray) -> np.ndarray:
    return solid.outline @ solid_pose[:3, :2].T + solid_pose[:3, 3]


def _like(axis: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """The axis or its opposite, whichever is nearer to the direction."""
    return axis if axis @ direction >= 0 else -axis
