"""Generated demonstrations of a tabletop pick-and-place."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from geoentropy_ros.episodes.episode import Episode
from geoentropy_ros.motion.paths import arc_lengths, curve_through, detour_waypoint, line
from geoentropy_ros.motion.script import Script

# The scene [m], in the frame of an arm's base that stands on the table.
_HOME = np.array([0.30, 0.0, 0.35])
_OBJECT = np.array([0.50, -0.20, 0.03])
_GOAL = np.array([0.50, 0.20, 0.03])
_WAYPOINT_HEIGHT_M = 0.14
_RETREAT = np.array([0.0, 0.0, 0.08])

_DEMO_RADII_M = (0.02, 0.14)  # of the detours in each half of the demonstration
_DEMO_NOISE_M = 1e-4


def pick_and_place(
    rng: np.random.Generator,
    episode_id: str,
    *,
    radius_m: float,
    directions: int = 0,
    rate_hz: float = 100.0,
    placement_m: float = 0.04,
    noise_m: float = 0.0,
) -> Episode:
    """One demonstration of 4 to 5 s, with an (r, k) detour before the grasp and the release.

    The same state of `rng` gives the same motion at any rate and with any noise.

    Args:
        radius_m: r, how far to the side of its goal each transit passes.
        directions: k, the number of sides to choose from; 0 for all around.
        placement_m: the object and the goal each lie up to this far from their spot, in x and y.
        noise_m: deviation per axis of the white noise on the positions.
    """
    hand = Script(_HOME)
    hand.rest(0.15)
    for spot, closure in ((_OBJECT, rng.uniform(0.55, 0.7)), (_GOAL, 0.0)):
        goal = spot + np.r_[rng.uniform(-placement_m, placement_m, 2), 0.0]
        waypoint = detour_waypoint(rng, goal, radius_m, directions, _WAYPOINT_HEIGHT_M)
        path = curve_through(hand.position, waypoint, goal)
        duration_s = (0.8 + arc_lengths(path)[-1]) * rng.uniform(0.9, 1.1)
        hand.move(path, duration_s, yaw=rng.uniform(-0.3, 0.3))
        hand.rest(0.1)
        hand.grip(closure, rng.uniform(0.3, 0.4))
        hand.rest(0.1)
    hand.move(line(hand.position, hand.position + _RETREAT), 0.5)

    pose, gripper = hand.sample(rate_hz)
    # The noise has its own generator, so that the number of samples leaves later draws alone.
    noise = np.random.default_rng(rng.integers(2**63)).normal(0, noise_m, pose.positions.shape)
    pose = replace(pose, positions=pose.positions + noise)
    return Episode(episode_id, pose, gripper, task="pick and place")


def demo_episodes(count: int, seed: int) -> Iterator[Episode]:
    """An operator who keeps to one route for the first half, and then comes in from all sides."""
    rng = np.random.default_rng(seed)
    for index in range(count):
        radius_m = _DEMO_RADII_M[index >= count / 2]
        yield pick_and_place(rng, str(index), radius_m=radius_m, noise_m=_DEMO_NOISE_M)
