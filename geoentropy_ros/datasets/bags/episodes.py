"""The episodes in other people's bags: one per bag, or many in a long one."""

from dataclasses import replace
from datetime import datetime, timezone
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from geoentropy_ros.datasets.bag import read_episode
from geoentropy_ros.datasets.bag_file import reporting_damage
from geoentropy_ros.datasets.bags.clock import StampedBag
from geoentropy_ros.datasets.bags.paths import BagPath
from geoentropy_ros.datasets.bags.rosbag import Rosbag
from geoentropy_ros.datasets.dataset import ReadOptions
from geoentropy_ros.episodes.decoding import PoseDecoder
from geoentropy_ros.episodes.episode import Episode
from geoentropy_ros.episodes.profile import Profile
from geoentropy_ros.episodes.settings import Settings
from geoentropy_ros.episodes.splitting import METHODS, MIN_ALIKE, Split, excerpt, find_split
from geoentropy_ros.errors import UserError

_MIN_ALIKE_IN_FOLDER = 5  # bags that each hold fewer cycles are episodes of a task in steps
_EARLIEST_DATE_NS = 10**18  # September 2001; earlier times count from a boot or a simulation


class _Recording(NamedTuple):
    episode: Episode  # all of the bag
    losses: list[str]
    notes: list[str]  # on its files


class BagEpisodes:
    """Reads the `sample` of the bags at once, and the others too if those prove to be long."""

    def __init__(
        self,
        bags: dict[str, BagPath],
        sample: dict[str, Rosbag],
        profile: Profile,
        options: ReadOptions,
        pose: PoseDecoder | None,
    ) -> None:
        self._bags, self._method = bags, options.split
        self.notes: list[str] = []
        self._errors: list[UserError] = []

        @lru_cache(len(sample))
        def recording(name: str) -> _Recording:
            bag = sample.pop(name) if name in sample else Rosbag(bags[name])
            return _read(bag, profile, name, pose)

        self._recording = recording
        splits = {name: self._examine(name) for name in list(sample)}
        if not any(splits.values()):
            raise self._errors[0]
        # By id: the bag, and the span of time if it is not all of it.
        self.places: dict[str, tuple[str, tuple[float, float] | None]] = {}
        if self._are_long([split for split in splits.values() if split]):
            names = options.progress(bags, len(bags), "Cutting bags into episodes")
            self._cut({name: splits.get(name) or self._examine(name) for name in names})
        else:
            self.places = {name: (name, None) for name in bags}

    def load(self, episode_id: str) -> Episode:
        name, span = self.places[episode_id]
        episode, losses, notes = self._recording(name)
        if span:
            return excerpt(episode, span, episode_id)
        if losses and len(self._bags) > 1:  # a part of an episode is no demonstration
            raise UserError(" ".join(losses))
        return replace(episode, notes=(*losses, *notes, *episode.notes))

    def _examine(self, name: str) -> Split | None:
        """Where a bag would be cut, or None if it cannot be read."""
        try:
            episode, losses, notes = self._recording(name)
        except UserError as error:
            self._errors.append(error)
            return None
        self.notes += [*losses, *notes, *(f"{n[0].upper()}{n[1:]}." for n in episode.notes)]
        if self._method == "none":
            return Split("none", (), 0)
        return find_split(episode, self._method, Settings())

    def _are_long(self, splits: list[Split]) -> bool:
        if self._method != "auto":
            return self._method != "none"
        best = max(splits, key=lambda split: split.alike)
        if best.alike >= (MIN_ALIKE if len(self._bags) == 1 else _MIN_ALIKE_IN_FOLDER):
            return True
        if best.alike > 1:
            self.notes.append(
                f"A bag is taken as one episode. --split {best.method} would cut it into "
                f"{len(best.spans)}, {METHODS[best.method]}."
            )
        return False

    def _cut(self, splits: dict[str, Split | None]) -> None:
        methods = []
        for name, split in splits.items():
            if split and split.cuts and (self._method != "auto" or split.alike > 1):
                prefix = f"{name}/" if len(splits) > 1 else ""
                self.places |= {f"{prefix}{k}": (name, span) for k, span in enumerate(split.spans)}
                methods.append(METHODS[split.method])
            else:
                self.places[name] = name, None
        if not methods:
            self.notes.append(f"--split {self._method} finds no place to cut.")
            return
        which = f"{len(methods)} of {len(splits)} bags are" if len(splits) > 1 else "The bag is"
        how = ", or ".join(dict.fromkeys(methods))
        self.notes.append(f"{which} cut into episodes {how}. --split none keeps a bag whole.")


def _read(bag: Rosbag, profile: Profile, name: str, pose: PoseDecoder | None) -> _Recording:
    try:
        if not bag.holds(profile.pose.topic):
            raise UserError(f"{bag.path} has no message on the pose topic {profile.pose.topic}.")
        with reporting_damage(bag.path, TypeError), np.errstate(all="ignore"):
            stamped = StampedBag(bag, profile)
            episode = read_episode(stamped, profile, name, pose)
    except UserError as error:
        raise UserError(" ".join([*bag.losses, str(error)])) from error
    notes = [*stamped.notes, *episode.notes]
    if profile.gripper and not bag.holds(profile.gripper.topic):
        notes.append(f"no gripper: there is no message on {profile.gripper.topic}")
    notes += [
        f"no camera {camera}: there is no message on {source.topic}"
        for camera, source in profile.cameras.items()
        if camera not in episode.cameras
    ]
    date = None
    if stamped.start_ns > _EARLIEST_DATE_NS:
        date = datetime.fromtimestamp(stamped.start_ns / 1e9, timezone.utc).astimezone()
    return _Recording(replace(episode, recorded_at=date, notes=tuple(notes)), bag.losses, bag.notes)
