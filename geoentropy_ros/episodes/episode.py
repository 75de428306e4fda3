"""One demonstration, whatever it was read from.

Units are metres and seconds since the episode's start. Quaternions are `xyzw`, images RGB,
and a gripper runs from 0 (open) to 1 (closed). Each track keeps its own rate.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np


@dataclass(frozen=True, eq=False)
class PoseTrack:
    t: np.ndarray  # (N,)
    positions: np.ndarray  # (N, 3)
    quaternions: np.ndarray | None = None  # (N, 4); None where the source has no orientation

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, rows: np.ndarray | slice) -> "PoseTrack":
        quaternions = None if self.quaternions is None else self.quaternions[rows]
        return PoseTrack(self.t[rows], self.positions[rows], quaternions)


@dataclass(frozen=True, eq=False)
class GripperTrack:
    t: np.ndarray  # (N,)
    closure: np.ndarray  # (N,); a real reading may overshoot either end a little

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, rows: np.ndarray | slice) -> "GripperTrack":
        return GripperTrack(self.t[rows], self.closure[rows])


@dataclass(frozen=True, eq=False)
class CameraTrack:
    """Frames that stay where they are stored until `read` is asked for them."""

    t: np.ndarray  # (N,)
    # Yields one (H, W, 3) uint8 image per frame index. Indices ascend, and may repeat.
    read: Callable[[Sequence[int]], Iterator[np.ndarray]]

    def __len__(self) -> int:
        return len(self.t)


@dataclass(frozen=True, eq=False)
class Episode:
    id: str
    pose: PoseTrack
    gripper: GripperTrack | None = None
    target: PoseTrack | None = None  # the object or goal; only its orientation is scored
    commanded_pose: PoseTrack | None = None
    commanded_gripper: GripperTrack | None = None
    cameras: Mapping[str, CameraTrack] = field(default_factory=dict)
    success: bool = True
    operator: str = ""
    task: str = ""
    recorded_at: datetime | None = None
    notes: tuple[str, ...] = ()  # what was left out, repaired or inferred so far
    placement: str = ""  # where the objects lay, as the operator named it


@dataclass(frozen=True)
class UnreadableEpisode:
    """Stands in for a damaged episode, so that the others can still be used."""

    id: str
    reason: str


def has_swapped_sides(size: tuple[int, int], own_sizes: Collection[tuple[int, int]]) -> bool:
    """Whether scaling to `size` would turn every camera's images from wide to tall, or back."""
    return bool(own_sizes) and all((h - w) * (size[0] - size[1]) < 0 for h, w in own_sizes)
