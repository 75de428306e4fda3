"""Timing: a hand's moves, rests and grips, one after the other."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from geoentropy_ros.episodes.episode import GripperTrack, PoseTrack
from geoentropy_ros.motion.paths import line, points_along

_RAMP = 0.2  # share of a cruise that is spent speeding up, and again slowing down
CRUISE_PEAK = 1 / (1 - _RAMP)  # its top speed over its mean speed


def minimum_jerk(progress: np.ndarray) -> np.ndarray:
    """The share of a human reach that is done at each share of its duration."""
    u = np.clip(progress, 0, 1)
    return u**3 * (10 - 15 * u + 6 * u**2)


def cruise(progress: np.ndarray) -> np.ndarray:
    """The same for a machine's move, which keeps to its top speed between two even ramps."""
    u = np.clip(progress, 0, 1)
    rising, falling = np.minimum(u, _RAMP), np.maximum(u - 1 + _RAMP, 0)
    return CRUISE_PEAK * (u - rising + (rising**2 - falling**2) / (2 * _RAMP))


def pointing_down(yaws: np.ndarray) -> np.ndarray:
    """The (N, 4) `xyzw` orientations of a tool whose z axis points down, turned by `yaws` [rad]."""
    zeros = np.zeros_like(yaws)
    return np.column_stack([np.cos(yaws / 2), np.sin(yaws / 2), zeros, zeros])


@dataclass(frozen=True, eq=False)
class _Step:
    start_s: float
    duration_s: float
    path: np.ndarray
    yaws: tuple[float, float]  # before and after
    closures: tuple[float, float]


class Script:
    """What a downward-pointing hand does. Every step starts and ends at a standstill."""

    def __init__(
        self,
        position: np.ndarray,
        yaw: float = 0.0,
        closure: float = 0.0,
        timing: Callable[[np.ndarray], np.ndarray] = minimum_jerk,
    ) -> None:
        self.position, self.yaw, self.closure = position, yaw, closure  # after the last step
        self.duration_s = 0.0
        self._timing = timing
        self._steps: list[_Step] = []

    def move(self, path: np.ndarray, duration_s: float, yaw: float | None = None) -> None:
        """Follow a path that starts at `position`, turning to `yaw` on the way."""
        self._add(duration_s, path, self.yaw if yaw is None else yaw, self.closure)

    def grip(self, closure: float, duration_s: float) -> None:
        self._add(duration_s, line(self.position, self.position), self.yaw, closure)

    def rest(self, duration_s: float) -> None:
        self.grip(self.closure, duration_s)

    def sample(self, rate_hz: float) -> tuple[PoseTrack, GripperTrack]:
        t = np.arange(int(self.duration_s * rate_hz) + 1) / rate_hz
        positions, yaws, closures = np.zeros((len(t), 3)), np.zeros(len(t)), np.zeros(len(t))
        for step in self._steps:
            rows = t >= step.start_s
            done = self._timing((t[rows] - step.start_s) / step.duration_s)
            positions[rows] = points_along(step.path, done)
            yaws[rows] = np.interp(done, (0, 1), step.yaws)
            closures[rows] = np.interp(done, (0, 1), step.closures)
        return PoseTrack(t, positions, pointing_down(yaws)), GripperTrack(t, closures)

    def _add(self, duration_s: float, path: np.ndarray, yaw: float, closure: float) -> None:
        step = _Step(self.duration_s, duration_s, path, (self.yaw, yaw), (self.closure, closure))
        self._steps.append(step)
        self.position, self.yaw, self.closure = path[-1], yaw, closure
        self.duration_s += duration_s
