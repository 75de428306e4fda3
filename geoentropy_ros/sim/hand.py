"""The moves that scripted demonstrations are made of."""

from dataclasses import dataclass

import numpy as np

from geoentropy_ros.errors import UserError
from geoentropy_ros.motion.paths import arc_lengths, curve_through, detour_waypoint, line
from geoentropy_ros.motion.script import CRUISE_PEAK, Script, cruise

MAX_SPEED_M_S, MAX_TURN_RAD_S = 0.22, 0.9
MAX_RADIUS_M = 0.15  # a wider detour would leave the workspace

_WAYPOINT_HEIGHT_M = 0.12  # above the goal
_CLEARANCE_M = 0.055  # the hand comes straight down, and goes straight up, this far
_SHORTEST_MOVE_S, _GRIP_S = 0.5, 0.4


@dataclass(frozen=True)
class Diversity:
    """The (r, k) detour that every transit takes."""

    radius_m: float = 0.0  # r: how far to the side of its goal it passes
    directions: int = 0  # k: how many sides there are to choose from; 0 for all around

    def __post_init__(self) -> None:
        if not 0 <= self.radius_m <= MAX_RADIUS_M:
            raise UserError(
                f"A detour's radius is in metres, from 0 to {MAX_RADIUS_M}, not {self.radius_m}."
            )


DIRECT = Diversity()


class Hand:
    """Writes a script in which every move is as quick as the speed limits allow."""

    def __init__(self, start: np.ndarray, diversity: Diversity, rng: np.random.Generator) -> None:
        self.script = Script(start, timing=cruise)
        self._diversity, self._rng = diversity, rng

    def reach(self, goal: np.ndarray, yaw: float) -> None:
        """Come down on the goal, by way of a detour."""
        self.follow(curve_through(self.script.position, *self._descent(goal)), yaw)

    def carry(self, goal: np.ndarray, yaw: float) -> None:
        """Like `reach`, but first lift the load clear of what it will be put on."""
        here = self.script.position
        lifted = np.r_[here[:2], max(here[2], goal[2]) + _CLEARANCE_M]
        self.follow(curve_through(here, lifted, *self._descent(goal)), yaw)

    def rise(self, height_m: float = 0.08) -> None:
        here = self.script.position
        self.follow(line(here, here + np.array([0, 0, height_m])), self.script.yaw)

    def follow(self, path: np.ndarray, yaw: float, speed_m_s: float = MAX_SPEED_M_S) -> None:
        travel_s = arc_lengths(path)[-1] / speed_m_s
        turn_s = abs(yaw - self.script.yaw) / MAX_TURN_RAD_S
        self.script.move(path, max(CRUISE_PEAK * max(travel_s, turn_s), _SHORTEST_MOVE_S), yaw)

    def grip(self, closure: float = 1.0) -> None:
        self.script.grip(closure, _GRIP_S)

    def release(self) -> None:
        self.grip(0.0)
        self.rise()

    def _descent(self, goal: np.ndarray) -> list[np.ndarray]:
        radius_m, directions = self._diversity.radius_m, self._diversity.directions
        waypoint = detour_waypoint(self._rng, goal, radius_m, directions, _WAYPOINT_HEIGHT_M)
        return [waypoint, goal + np.array([0, 0, _CLEARANCE_M]), goal]
