"""What a LeRobot data set's `meta` folder says, the same for v2 and v3."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from geoentropy_ros.datasets.lerobot.files import fill, inside, read_columns, read_metadata
from geoentropy_ros.errors import UserError

INFO_FILE, EXTRAS_FILE = "meta/info.json", "meta/geoentropy.json"
STATE, ACTION, TARGET = "observation.state", "action", "target_pose"
CAMERA_PREFIX = "observation.images."
INDEX_KEYS = ("frame_index", "episode_index", "index", "task_index")
MAX_WIDTH = 4096  # of a feature that may hold a pose


class Feature(BaseModel, defer_build=True):
    dtype: str
    shape: list[int]
    names: Any = None
    info: dict[str, Any] | None = None

    @property
    def is_colour(self) -> bool:
        is_depth = any(value for key, value in (self.info or {}).items() if "is_depth_map" in key)
        return self.dtype in ("video", "image") and 3 in self.shape and not is_depth

    @property
    def is_vector(self) -> bool:
        is_number = self.dtype.startswith(("float", "int", "uint", "bool"))
        return is_number and len(self.shape) == 1 and 0 < self.shape[0] <= MAX_WIDTH

    def element_names(self) -> list[str]:
        """Names come as a list, as lists by group, or as each name's index."""
        names = self.names
        if isinstance(names, dict):
            if all(isinstance(index, int) for index in names.values()):
                names = sorted(names, key=names.__getitem__)
            else:
                names = list(names.values())
        if isinstance(names, list):
            names = [n for group in names for n in (group if isinstance(group, list) else [group])]
            if len(names) == self.shape[0]:
                return [str(name) for name in names]
        return [""] * self.shape[0]


class Info(BaseModel, defer_build=True):
    codebase_version: str
    fps: Annotated[float, Field(gt=0, allow_inf_nan=False)]
    features: dict[str, Feature]
    data_path: str
    video_path: str | None = None
    robot_type: str | None = None
    total_episodes: int = 0
    chunks_size: Annotated[int, Field(gt=0)] = 1000


@dataclass(frozen=True)
class Entry:
    """Where one episode is stored."""

    index: int
    length: int
    task: str
    data: str
    videos: dict[str, tuple[str, float]]  # by key: the file, and the episode's start [s] in it


def read_info(root: Path) -> Info:
    try:
        info = Info.model_validate_json(read_metadata(root, INFO_FILE))
    except ValidationError as error:
        first = error.errors()[0]
        problem = " ".join([*map(str, first["loc"]), first["msg"]])
        raise UserError(f"{root / INFO_FILE} is not LeRobot v2 or v3: {problem}.") from error
    if not info.codebase_version.startswith(("v2.", "v3.")):
        raise UserError(f"{root} is LeRobot {info.codebase_version}; only v2 and v3 are read.")
    return info


def read_entries(root: Path, info: Info) -> list[Entry]:
    keys = [key for key, feature in info.features.items() if feature.dtype == "video"]
    read = _entries_v3 if info.codebase_version.startswith("v3.") else _entries_v2
    try:
        entries = read(root, info, keys)
    except (
        KeyError,
        TypeError,
        ValueError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise UserError(
            f"The list of episodes in {root / 'meta'} is damaged: {error!r}."
        ) from error
    if not entries:
        raise UserError(f"{root / 'meta'} lists no episode. The recording may not have finished.")
    return sorted({entry.index: entry for entry in entries}.values(), key=lambda e: e.index)


def _entry(row: dict[str, Any], data: str, videos: dict[str, tuple[str, float]]) -> Entry:
    tasks = row.get("tasks") or [""]
    task = tasks if isinstance(tasks, str) else str(tasks[0])
    return Entry(int(row["episode_index"]), int(row["length"]), task, data, videos)


def _entries_v2(root: Path, info: Info, keys: list[str]) -> list[Entry]:
    entries = []
    for line in filter(bytes.strip, read_metadata(root, "meta/episodes.jsonl").splitlines()):
        index = (row := json.loads(line))["episode_index"]
        place = {"episode_index": index, "episode_chunk": index // info.chunks_size}
        videos = {key: (fill(info.video_path or "", video_key=key, **place), 0.0) for key in keys}
        entries.append(_entry(row, fill(info.data_path, **place), videos))
    return entries


def _entries_v3(root: Path, info: Info, keys: list[str]) -> list[Entry]:
    def file(row: dict[str, Any], prefix: str, template: str | None, key: str = "") -> str:
        place = {name: int(row[f"{prefix}/{name}"]) for name in ("chunk_index", "file_index")}
        return fill(template or "", video_key=key, **place)

    columns = ["episode_index", "length", "tasks"] + [
        f"{prefix}/{name}"
        for prefix in ("data", *(f"videos/{key}" for key in keys))
        for name in ("chunk_index", "file_index", "from_timestamp")
    ]
    return [
        _entry(
            row,
            file(row, "data", info.data_path),
            {
                key: (
                    file(row, f"videos/{key}", info.video_path, key),
                    float(row[f"videos/{key}/from_timestamp"]),
                )
                for key in keys
            },
        )
        for path in sorted(root.glob("meta/episodes/*/[!.]*.parquet"))
        for row in read_columns(inside(root, path.relative_to(root)), columns).to_pylist()
    ]
