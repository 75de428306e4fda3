"""Writing the plain table format. Streams keep their own clocks, with blank cells between."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from geoentropy_ros.datasets.channels.gripper import MAX_OVERSHOOT
from geoentropy_ros.datasets.export.extras import Extras
from geoentropy_ros.datasets.export.plan import Plan
from geoentropy_ros.datasets.table.columns import EXTRAS, QUATERNION, XYZ, label_cell
from geoentropy_ros.episodes.episode import Episode, GripperTrack, PoseTrack

_PREFIXES = {
    "pose": "",
    "gripper": "",
    "target": "target_",
    "commanded_pose": "cmd_",
    "commanded_gripper": "cmd_",
}
_REACH = 0.99 * MAX_OVERSHOOT


class TableWriter:
    def __init__(self, path: Path, plan: Plan) -> None:
        self._extras: str | None = Extras(settings=plan.settings, robot=plan.robot).dump()
        self._columns = {
            track: [prefix + name for name in _names(track, track in plan.turned)]
            for track, prefix in _PREFIXES.items()
            if track in plan.tracks
        }
        numbers = [name for names in self._columns.values() for name in names]
        labels = "operator", "success", "task", "recorded_at", EXTRAS, "placement"
        header = ["episode", "t", *numbers, *labels]
        self._header, self._file = header, path.open("wb")
        self._file.write(f"{','.join(header)}\n".encode())

    def add(self, episode: Episode) -> None:
        numbers = self._numbers(episode)
        count, date = len(numbers["t"]), episode.recorded_at
        labels = {
            "episode": label_cell(episode.id),
            "operator": label_cell(episode.operator) or None,
            "placement": label_cell(episode.placement) or None,
            "success": int(episode.success),
            "task": label_cell(episode.task) or None,
            "recorded_at": date and date.isoformat(),
        }
        columns = {name: pa.array(cells, from_pandas=True) for name, cells in numbers.items()}
        columns |= {name: pa.repeat(label, count) for name, label in labels.items()}
        once = pa.array([self._extras], pa.string())
        columns[EXTRAS] = pa.concat_arrays([once, pa.nulls(count - 1, pa.string())])
        table = pa.table({name: columns.get(name, pa.nulls(count)) for name in self._header})
        csv.write_csv(table, self._file, csv.WriteOptions(include_header=False))
        self._extras = None

    def finish(self) -> None:
        self._file.close()

    def close(self) -> None:
        with suppress(OSError):  # only an abandoned output is still open
            self._file.close()

    def _numbers(self, episode: Episode) -> dict[str, np.ndarray]:
        """Each column in order of time. Tracks with the same stamps share their rows."""
        tracks = {name: track for name in self._columns if (track := getattr(episode, name))}
        clocks = {track.t.tobytes(): track.t for track in tracks.values()}
        starts = dict(zip(clocks, np.cumsum([0, *map(len, clocks.values())]), strict=False))
        t = np.concatenate(list(clocks.values()))
        order = np.argsort(t, kind="stable")
        numbers = {"t": t[order]}
        for name, track in tracks.items():
            start = starts[track.t.tobytes()]
            for column, values in zip(self._columns[name], _values(track).T, strict=False):
                cells = np.full(len(t), np.nan)
                cells[start : start + len(track)] = values
                numbers[column] = cells[order]
        return numbers


def _names(track: str, is_turned: bool) -> tuple[str, ...]:
    if "gripper" in track:
        return ("gripper_closed",)
    return (*XYZ, *QUATERNION) if is_turned else XYZ


def _values(track: PoseTrack | GripperTrack) -> np.ndarray:
    if isinstance(track, GripperTrack):
        return np.clip(track.closure, -_REACH, 1 + _REACH)[:, None]
    return np.hstack([part for part in (track.positions, track.quaternions) if part is not None])
