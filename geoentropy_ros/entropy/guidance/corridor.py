"""Past transits, carried over to the ends of the next one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from geoentropy_ros.entropy.measure import GeometricEntropy
from geoentropy_ros.entropy.shapes import align

_FEWEST, _MOST = 5, 40  # transits in a corridor
_TURN_LEVER_M = 0.1  # weighs a turn of the target against a shift of the ends


@dataclass(frozen=True, eq=False)
class Placement:
    """What the scene fixes of a transit, in the base frame."""

    start: np.ndarray  # (3,) [m]
    end: np.ndarray
    rotation: np.ndarray | None = None  # (3, 3) of the score's frame, if it is known beforehand


@dataclass(frozen=True, eq=False)
class Transits:
    """Transits of one phase."""

    paths: np.ndarray  # (M, T, 3) evenly spaced waypoints in the base frame [m]
    rotations: np.ndarray  # (M, 3, 3) from the score's frame to the base frame

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, rows: np.ndarray | slice) -> "Transits":
        return Transits(self.paths[rows], self.rotations[rows])

    def __add__(self, other: "Transits") -> "Transits":
        return Transits(np.r_[self.paths, other.paths], np.r_[self.rotations, other.rotations])

    @cached_property
    def descriptors(self) -> np.ndarray:
        return align(self.paths, self.rotations).reshape(-1, 3 * self.paths.shape[1])

    @cached_property
    def entropy(self) -> GeometricEntropy:
        return GeometricEntropy(align(self.paths, self.rotations))

    @property
    def detours(self) -> np.ndarray:
        """(M, T, 3) how far each waypoint lies from that of the straight line [m]."""
        starts, ends = self.paths[:, 0], self.paths[:, -1]
        return self.paths - np.linspace(starts, ends, self.paths.shape[1], axis=1)

    def respaced(self, waypoints: int | None = None) -> "Transits":
        """With even steps along each path again, in one interpolation over all of them."""
        steps = np.linalg.norm(np.diff(self.paths, axis=1), axis=2)
        shares = np.pad(steps.cumsum(axis=1) / steps.sum(axis=1, keepdims=True), [(0, 0), (1, 0)])
        lanes = 2 * np.arange(len(self))[:, None]
        stations = lanes + np.linspace(0, 1, waypoints or self.paths.shape[1])
        shares[:, -1] = 1
        axes = [
            np.interp(stations, (lanes + shares).ravel(), axis)
            for axis in self.paths.reshape(-1, 3).T
        ]
        return Transits(np.stack(axes, axis=2), self.rotations)


def corridor(past: Transits, placement: Placement) -> Transits:
    """The transits whose ends were most like these, each laid between these ends.

    A transit keeps its detour in metres, and so the room that it left around an obstacle. The
    detour turns with the score's frame.
    """
    ends = np.array([placement.start, placement.end])
    shifts = np.linalg.norm(past.paths[:, [0, -1]] - ends, axis=2).sum(axis=1)
    if placement.rotation is not None:
        shifts += _TURN_LEVER_M * np.linalg.norm(past.rotations - placement.rotation, axis=(1, 2))
    near = past[np.argsort(shifts)[: np.clip(len(past) // 2, _FEWEST, _MOST)]]
    rotations = near.rotations
    if placement.rotation is not None:
        rotations = np.broadcast_to(placement.rotation, rotations.shape)
    detours = near.detours @ near.rotations @ rotations.transpose(0, 2, 1)
    line = np.linspace(placement.start, placement.end, past.paths.shape[1])
    return Transits(line + detours, rotations).respaced()
