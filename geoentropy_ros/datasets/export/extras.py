"""What our exports say beyond their format's own fields, so that nothing is lost."""

from collections.abc import Iterable
from datetime import datetime

import numpy as np
from pydantic import BaseModel, ValidationError

from geoentropy_ros.datasets.export.plan import POSES, TRACKS
from geoentropy_ros.datasets.export.robot import Robot
from geoentropy_ros.episodes.config import check_version
from geoentropy_ros.episodes.episode import Episode, GripperTrack, PoseTrack
from geoentropy_ros.episodes.profile import Profile
from geoentropy_ros.episodes.settings import Settings
from geoentropy_ros.errors import UserError

FORMAT_VERSION = 1
CONVENTIONS = {
    "position": "metres, in the robot's base frame",
    "quaternion": "xyzw, scalar last",
    "gripper_closed": "0 open to 1 closed",
    "images": "RGB",
    "action": "absolute: the command if one was recorded, else the next pose, and open or closed",
}
_LABELS = ("id", "success", "operator", "placement", "task", "recorded_at", "notes")


class EpisodeExtras(BaseModel, frozen=True, defer_build=True):
    id: str
    rows: int
    success: bool
    operator: str
    placement: str = ""
    task: str
    recorded_at: datetime | None
    notes: tuple[str, ...]
    recorded: tuple[str, ...]  # the tracks that the source had; others were derived or filled in
    unturned: tuple[str, ...]  # the poses that had no orientation

    @classmethod
    def of(cls, episode: Episode) -> "EpisodeExtras":
        tracks = {name: track for name in TRACKS if (track := getattr(episode, name))}
        return cls(
            **{name: getattr(episode, name) for name in _LABELS},
            rows=len(episode.pose),
            recorded=tuple(tracks),
            unturned=tuple(n for n in POSES if n in tracks and tracks[n].quaternions is None),
        )

    def episode(
        self, t: np.ndarray, states: np.ndarray, actions: np.ndarray, target: np.ndarray | None
    ) -> Episode:
        """The episode again, from its (N, 8) states and actions and its (N, 7) target."""
        tracks: dict = {
            name: PoseTrack(t, rows[:, :3], None if name in self.unturned else rows[:, 3:7])
            for name, rows in zip(POSES, (states, actions, target), strict=True)
            if rows is not None and name in ("pose", *self.recorded)
        }
        for name, rows in (("gripper", states), ("commanded_gripper", actions)):
            if name in self.recorded:
                tracks[name] = GripperTrack(t, rows[:, 7])
        return Episode(**{name: getattr(self, name) for name in _LABELS}, **tracks)


class Extras(BaseModel, frozen=True, defer_build=True):
    format_version: int = FORMAT_VERSION
    conventions: dict[str, str] = {}
    settings: Settings = Settings()
    robot: Robot | None = None
    episodes: list[EpisodeExtras] = []  # in the export's order

    def profile(self, cameras: Iterable[str] = ()) -> Profile | None:
        return self.robot.profile(cameras) if self.robot else None

    def dump(self, indent: int | None = None) -> str:
        stated = self.model_copy(update={"format_version": FORMAT_VERSION})
        nameless = None if self.robot else {"robot"}
        return stated.model_dump_json(indent=indent, exclude_unset=True, exclude=nameless)


class _Versioned(BaseModel, defer_build=True):
    format_version: int


def parse_extras(text: str | bytes, where: object) -> Extras:
    try:
        check_version(dict(_Versioned.model_validate_json(text)), FORMAT_VERSION, where)
        return Extras.model_validate_json(text)
    except ValidationError as error:
        problem = error.errors()[0]["msg"]
        raise UserError(f"{where} is damaged ({problem}). Restore or remove it.") from error
