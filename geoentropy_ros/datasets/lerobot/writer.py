"""Writing a LeRobot v3 data set. Each episode has videos of its own, so no offset can drift."""

import json
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from geoentropy_ros.datasets.export.extras import CONVENTIONS, EpisodeExtras, Extras
from geoentropy_ros.datasets.export.plan import Plan, frames, target_rows
from geoentropy_ros.datasets.lerobot.encoding import describe_video, encode_videos
from geoentropy_ros.datasets.lerobot.metadata import (
    ACTION,
    CAMERA_PREFIX,
    EXTRAS_FILE,
    INDEX_KEYS,
    INFO_FILE,
    STATE,
    TARGET,
)
from geoentropy_ros.datasets.lerobot.statistics import Statistics
from geoentropy_ros.episodes.actions import COLUMNS, actions, states
from geoentropy_ros.episodes.episode import Episode
from geoentropy_ros.errors import UserError

_FILE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
_DATA_PATH, _VIDEO_PATH = f"data/{_FILE}.parquet", f"videos/{{video_key}}/{_FILE}.mp4"
_FILES_PER_CHUNK, _ROWS_PER_FILE, _ENTRIES_PER_FILE = 1000, 1_000_000, 200
_MAX_VIDEO_S = 1024  # from here on, LeRobot's float32 stamps miss their frames
_UNNAMED_TASK = "unnamed task"
# LeRobot reads the tasks with pandas, and expects their text to be the index.
_TASKS_AS_INDEX = {
    "index_columns": ["task"],
    "column_indexes": [],
    "columns": [
        {
            "name": name,
            "field_name": name,
            "pandas_type": kind,
            "numpy_type": dtype,
            "metadata": None,
        }
        for name, kind, dtype in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
    ],
}


class LeRobotWriter:
    def __init__(self, path: Path, plan: Plan) -> None:
        self._root, self._plan, self._fps = path, plan, round(plan.rate_hz or 0)
        self._extras: list[EpisodeExtras] = []
        self._entries: list[dict[str, Any]] = []  # not yet written
        self._tasks: dict[str, int] = {}
        self._statistics: defaultdict[str, Statistics] = defaultdict(Statistics)
        self._data: pq.ParquetWriter | None = None
        self._rows = self._data_files = self._rows_in_file = 0

    def add(self, episode: Episode) -> None:
        index, length = len(self._extras), len(episode.pose)
        task, colours = episode.task or _UNNAMED_TASK, self._add_videos(episode, index)
        vectors = {STATE: states(episode), ACTION: actions(episode, self._plan.settings)}
        if "target" in self._plan.tracks:
            vectors[TARGET] = target_rows(episode)
        self._add_rows(vectors, index, self._tasks.setdefault(task, len(self._tasks)))

        entry = {
            "episode_index": index,
            "tasks": [task],
            "length": length,
            "dataset_from_index": self._rows - length,
            "dataset_to_index": self._rows,
            **_prefixed("data", _place(self._data_files - 1)),
            **_prefixed("meta/episodes", _place(index // _ENTRIES_PER_FILE)),
        }
        for key in colours:
            span = {"from_timestamp": 0.0, "to_timestamp": length / self._fps}
            entry |= _prefixed(f"videos/{key}", _place(index) | span)
        for key, rows in (vectors | colours).items():
            self._statistics[key].add(rows)
            entry |= _prefixed(f"stats/{key}", Statistics(rows).summary(key in colours))
        self._extras.append(EpisodeExtras.of(episode))
        self._entries.append(entry)
        if len(self._entries) == _ENTRIES_PER_FILE:
            self._write_entries()

    def finish(self) -> None:
        self._close_data()
        self._write_entries()
        tasks = pa.table({"task_index": list(self._tasks.values()), "task": list(self._tasks)})
        tasks = tasks.replace_schema_metadata({"pandas": json.dumps(_TASKS_AS_INDEX)})
        pq.write_table(tasks, self._new("meta/tasks.parquet"))
        statistics = {
            key: found.summary(key.startswith(CAMERA_PREFIX))
            for key, found in self._statistics.items()
        }
        extras = Extras(
            conventions=CONVENTIONS,
            settings=self._plan.settings,
            robot=self._plan.robot,
            episodes=self._extras,
        )
        self._new("meta/stats.json").write_text(json.dumps(statistics, indent=2))
        self._new(INFO_FILE).write_text(json.dumps(self._info(), indent=2))
        self._new(EXTRAS_FILE).write_text(extras.dump(indent=2), "utf-8")

    def close(self) -> None:
        with suppress(OSError):  # only an abandoned output is still open
            self._close_data()

    def _new(self, relative: str) -> Path:
        (path := self._root / relative).parent.mkdir(parents=True, exist_ok=True)
        return path

    def _add_videos(self, episode: Episode, index: int) -> dict[str, np.ndarray]:
        if self._plan.cameras and episode.pose.t[-1] >= _MAX_VIDEO_S:
            raise UserError(f"LeRobot cannot find the frames of an episode past {_MAX_VIDEO_S} s.")
        keys = {CAMERA_PREFIX + name: name for name in self._plan.cameras}
        videos = {
            self._new(_VIDEO_PATH.format(video_key=key, **_place(index))): frames(episode, name)
            for key, name in keys.items()
        }
        try:
            return dict(zip(keys, encode_videos(videos, self._fps), strict=True))
        except UserError:
            for path in videos:
                path.unlink(missing_ok=True)
            raise

    def _add_rows(self, vectors: dict[str, np.ndarray], index: int, task: int) -> None:
        frame = np.arange(length := len(vectors[STATE]))
        indices = (frame, np.full(length, index), self._rows + frame, np.full(length, task))
        table = pa.table(
            {
                key: pa.FixedSizeListArray.from_arrays(rows.astype("f4").ravel(), rows.shape[1])
                for key, rows in vectors.items()
            }
            | {"timestamp": (frame / self._fps).astype("f4")}
            | dict(zip(INDEX_KEYS, indices, strict=True))
        )
        if self._data is None:
            path = self._new(_DATA_PATH.format(**_place(self._data_files)))
            self._data = pq.ParquetWriter(path, table.schema, use_dictionary=list(INDEX_KEYS))
            self._data_files, self._rows_in_file = self._data_files + 1, 0
        self._data.write_table(table)
        self._rows, self._rows_in_file = self._rows + length, self._rows_in_file + length
        if self._rows_in_file >= _ROWS_PER_FILE:
            self._close_data()

    def _close_data(self) -> None:
        data, self._data = self._data, None
        if data is not None:
            data.close()

    def _write_entries(self) -> None:
        if self._entries:
            place = _place(self._entries[0]["episode_index"] // _ENTRIES_PER_FILE)
            path = self._new(f"meta/episodes/{_FILE.format(**place)}.parquet")
            pq.write_table(pa.Table.from_pylist(self._entries), path)
            self._entries = []

    def _info(self) -> dict[str, Any]:
        vectors = {STATE: COLUMNS, ACTION: COLUMNS, TARGET: COLUMNS[:7]}
        features: dict[str, Any] = {
            key: {"dtype": "float32", "shape": [len(names)], "names": names}
            for key, names in vectors.items()
            if key in self._statistics
        }
        for name, size in self._plan.cameras.items():
            features[CAMERA_PREFIX + name] = {
                "dtype": "video",
                "shape": [*size, 3],
                "names": ["height", "width", "channels"],
                "info": describe_video(size, self._fps),
            }
        for key in ("timestamp", *INDEX_KEYS):
            dtype = "int64" if key in INDEX_KEYS else "float32"
            features[key] = {"dtype": dtype, "shape": [1], "names": None}
        return {
            "codebase_version": "v3.0",
            "robot_type": self._plan.robot.name if self._plan.robot else None,
            "total_episodes": len(self._extras),
            "total_frames": self._rows,
            "total_tasks": len(self._tasks),
            "chunks_size": _FILES_PER_CHUNK,
            "data_files_size_in_mb": 100,
            "video_files_size_in_mb": 200,
            "fps": self._fps,
            "splits": {"train": f"0:{len(self._extras)}"},
            "data_path": _DATA_PATH,
            "video_path": _VIDEO_PATH if self._plan.cameras else None,
            "features": features,
        }


def _place(file_number: int) -> dict[str, int]:
    chunk, file = divmod(file_number, _FILES_PER_CHUNK)
    return {"chunk_index": chunk, "file_index": file}


def _prefixed(prefix: str, values: dict[str, Any]) -> dict[str, Any]:
    return {f"{prefix}/{name}": value for name, value in values.items()}
