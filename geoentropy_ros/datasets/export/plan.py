"""What a writer must know of a whole data set before its first episode, and what it must offer."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from geoentropy_ros.datasets.export.robot import Robot
from geoentropy_ros.episodes.actions import pose_rows
from geoentropy_ros.episodes.episode import Episode, PoseTrack
from geoentropy_ros.episodes.settings import Settings

MAX_RATE_HZ = 10_000
POSES = ("pose", "commanded_pose", "target")
TRACKS = (*POSES, "gripper", "commanded_gripper")


@dataclass(frozen=True, eq=False)
class Plan:
    ids: list[str]
    rate_hz: float | None  # None: each stream keeps its own clock
    cameras: dict[str, tuple[int, int]]  # height and width
    tracks: frozenset[str]  # that any episode has
    turned: frozenset[str]  # the poses among them that have an orientation in any episode
    tasks: frozenset[str]
    bounds: np.ndarray  # (2, 3) around all measured and commanded positions
    settings: Settings
    robot: Robot | None


class Writer(Protocol):
    def add(self, episode: Episode) -> None:
        """Write a clean episode, or raise UserError and keep nothing of it."""

    def finish(self) -> None:
        """Complete the output."""

    def close(self) -> None:
        """Release what is open, whether or not the output is complete."""


def frames(episode: Episode, camera: str) -> Iterator[np.ndarray]:
    track = episode.cameras[camera]
    return track.read(range(len(track)))


def target_rows(episode: Episode) -> np.ndarray:
    """The (N, 7) target of an episode on one clock. One without has it unturned at the origin."""
    return pose_rows(episode.target or PoseTrack(episode.pose.t, np.zeros((len(episode.pose), 3))))
