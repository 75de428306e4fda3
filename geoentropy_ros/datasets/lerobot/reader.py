"""Reading a LeRobot data set."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from geoentropy_ros.datasets.channels.layout import Layout, find_layout, sample
from geoentropy_ros.datasets.channels.naming import named_roles
from geoentropy_ros.datasets.channels.selection import Values, hint, spelled
from geoentropy_ros.datasets.dataset import Dataset, ReadOptions
from geoentropy_ros.datasets.export.extras import Extras, parse_extras
from geoentropy_ros.datasets.lerobot.files import inside, read_metadata
from geoentropy_ros.datasets.lerobot.frames import column_frames, require_whole_video, video_frames
from geoentropy_ros.datasets.lerobot.metadata import (
    ACTION,
    EXTRAS_FILE,
    INDEX_KEYS,
    INFO_FILE,
    STATE,
    TARGET,
    Entry,
    read_entries,
    read_info,
)
from geoentropy_ros.datasets.lerobot.rows import RowReader
from geoentropy_ros.episodes.episode import CameraTrack, Episode

_SUCCESS_KEYS = ("next.success", "is_episode_successful", "success")
# Arms whose gripper reading grows as it opens, and which often rest closed.
_OPENING_GRIPPERS = re.compile(r"so.?10[01]|so_follower|koch|aloha|lekiwi", re.IGNORECASE)
_CLOCK_TOLERANCE_S = 1e-3


def open_lerobot(path: Path, options: ReadOptions | None = None) -> Dataset:
    return _Reader(path, options or ReadOptions()).dataset()


class _Reader:
    def __init__(self, root: Path, options: ReadOptions) -> None:
        self.root, self.info = root, read_info(root)
        self.entries, self.notes = read_entries(root, self.info), []
        if (lacking := self.info.total_episodes - len(self.entries)) > 0:
            self.notes.append(f"{INFO_FILE} counts {lacking} more episodes than meta/ lists")
        self.features = {
            key: feature.element_names()
            for key, feature in self.info.features.items()
            if feature.is_vector and key not in INDEX_KEYS
        }
        self.cameras = self._find_cameras()
        self.checked_video = cache(self._checked_video)
        self.success_key: str | None = None
        self.extras = self._read_extras()
        self.labels = dict(zip((e.index for e in self.entries), self.extras.episodes, strict=False))
        if self.labels:
            if options.columns or options.urdf:
                self.notes.append(f"--column and --urdf have no effect: {EXTRAS_FILE} says it all")
            keys = [key for key in (STATE, ACTION, TARGET) if key in self.features]
            self.layout = Layout(keys, sources={"pose": STATE, "commands": ACTION})
        else:
            self.layout = find_layout(self.features, options, self._sample, self._usual(options))
        self.rows = self._row_reader(self.layout.keys)

    def dataset(self) -> Dataset:
        by_id = {
            self.labels[entry.index].id if self.labels else str(entry.index): entry
            for entry in self.entries
        }
        rows = sum(entry.length for entry in self.entries)
        streams = [key for key in self.info.features if key not in (*INDEX_KEYS, "timestamp")]
        return Dataset(
            self.root,
            f"LeRobot {self.info.codebase_version}, {self.info.fps:g} Hz",
            list(by_id),
            lambda episode_id: self._load(by_id[episode_id]),
            lambda: dict.fromkeys(streams, rows),
            self.extras.settings,
            (*self.layout.notes, *self.notes),
            self.layout.sources | {f"camera {name}": key for name, key in self.cameras.items()},
            self.extras.profile(self.cameras),
            gripper_guess=self.layout.gripper_guess,
        )

    def _read_extras(self) -> Extras:
        if not (self.root / EXTRAS_FILE).exists():
            return Extras()
        extras = parse_extras(read_metadata(self.root, EXTRAS_FILE), self.root / EXTRAS_FILE)
        has_our_features = all(len(self.features.get(key, ())) == 8 for key in (STATE, ACTION))
        if has_our_features and [e.rows for e in extras.episodes] == [
            e.length for e in self.entries
        ]:
            return extras
        self.notes.append(f"ignored the episodes in {EXTRAS_FILE}: the data has changed since")
        return Extras(settings=extras.settings, robot=extras.robot)

    def _find_cameras(self) -> dict[str, str]:
        cameras: dict[str, str] = {}
        for key, feature in self.info.features.items():
            if not feature.is_colour:
                continue
            files = (self.root / entry.videos[key][0] for entry in self.entries)
            if feature.dtype == "video" and not any(file.exists() for file in files):
                self.notes.append(f"left out the camera {key}: none of its videos is there")
                continue
            name = re.sub(r"^observation\.(images?\.)?", "", key)
            cameras[key if name in cameras else name] = key
        return cameras

    def _usual(self, options: ReadOptions) -> dict[str, str]:
        """The direction of a gripper whose name does not give it, where the source is known."""
        gripper = named_roles(self.features, hint(options.columns, "arm")).get("gripper")
        if gripper and _OPENING_GRIPPERS.search(self.info.robot_type or ""):
            return {"gripper_open": spelled(gripper)}
        if gripper and "observation.state.cartesian_position" in self.features:  # DROID
            return {"gripper_closed": spelled(gripper)}
        return {}

    def _row_reader(self, keys: Sequence[str]) -> RowReader:
        wanted = (*keys, "timestamp", *_SUCCESS_KEYS)
        return RowReader(
            self.root, {k: len(self.features[k]) for k in wanted if k in self.features}
        )

    def _sample(self, keys: list[str]) -> list[Values]:
        episodes = sample(self.entries, self._row_reader(keys).values)
        for key in filter(self.features.__contains__, _SUCCESS_KEYS):
            if any(values[key].any() for values in episodes):
                self.success_key = self.success_key or key
            else:
                self.notes.append(f"ignored {key}, which is never true")
        return episodes

    def _load(self, entry: Entry) -> Episode:
        values = self.rows.values(entry)
        t = stamps = np.arange(entry.length) / self.info.fps
        # Stamps are float32 copies of that clock, unless the recorder gave its own.
        given = values["timestamp"][:, 0] if "timestamp" in values else t
        if _CLOCK_TOLERANCE_S < np.abs(given - t).max() < np.inf and (np.diff(given) > 0).all():
            t, stamps = given - given[0], given
        cameras = {name: self._camera(entry, key, t, stamps) for name, key in self.cameras.items()}
        if labels := self.labels.get(entry.index):
            episode = labels.episode(t, values[STATE], values[ACTION], values.get(TARGET))
            return replace(episode, cameras=cameras)
        return Episode(
            str(entry.index),
            **self.layout.tracks(t, values),
            cameras=cameras,
            success=bool(values[self.success_key].any()) if self.success_key else True,
            task=entry.task,
        )

    def _checked_video(self, relative: str) -> Path:
        require_whole_video(path := inside(self.root, relative))
        return path

    def _camera(self, entry: Entry, key: str, t: np.ndarray, stamps: np.ndarray) -> CameraTrack:
        if key in entry.videos:
            path, times = self.checked_video(entry.videos[key][0]), entry.videos[key][1] + stamps

            def read(indices: Sequence[int]) -> Iterator[np.ndarray]:
                return video_frames(path, times[list(indices)].tolist(), self.info.fps)
        else:
            path, rows = inside(self.root, entry.data), self.rows.rows(entry)

            def read(indices: Sequence[int]) -> Iterator[np.ndarray]:
                return column_frames(self.root, path, key, rows[list(indices)])

        return CameraTrack(t, read)
