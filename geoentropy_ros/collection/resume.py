"""The scoreboard of a data set that is carried on, without reading every bag at every start."""

import os
import pickle
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from geoentropy_ros.audit.scoreboard import Scoreboard, score_dataset
from geoentropy_ros.audit.summary import EpisodeSummary
from geoentropy_ros.cache import cache_path
from geoentropy_ros.datasets.dataset import Dataset, Progress
from geoentropy_ros.datasets.recorded import MANIFEST_FILE, episode_folders

_WORTH_KEEPING = 50  # fewer episodes are read in about the time that the cache takes
_SCORING_CODE = ("audit", "datasets", "entropy", "episodes")
_Stamp = tuple[tuple[str, int, int], ...]


def resume_board(dataset: Dataset, progress: Progress | None = None) -> Scoreboard:
    """An episode is read anew once its files, the data set's settings or our code have changed."""
    package, cache = Path(__file__).parents[1], cache_path("summaries", dataset.path.resolve())
    code = [file for name in _SCORING_CODE for file in (package / name).rglob("*.py")]
    maker = np.__version__, _stamp(code), (dataset.path / MANIFEST_FILE).read_bytes()
    folders = episode_folders(dataset.path)
    keys = {i: (i, _stamp(folders[i].glob("*"))) for i in dataset.ids}

    known: dict[object, EpisodeSummary] = {}
    with suppress(Exception), cache.open("rb") as file:  # a damaged pickle can raise anything
        # A pickle can run code, so one that another user of a shared cache wrote is not read.
        if os.fstat(file.fileno()).st_uid == os.getuid() and pickle.load(file) == maker:
            known = pickle.load(file)
    unread = [i for i, key in keys.items() if key not in known]
    read = score_dataset(replace(dataset, ids=unread), progress=progress)
    summaries = {key: known.get(key) or read.summary(i) for i, key in keys.items()}
    if len(unread) >= _WORTH_KEEPING:
        readable = {key: each for key, each in summaries.items() if not each.unreadable}
        with suppress(OSError):
            cache.parent.mkdir(parents=True, exist_ok=True)
            cache.write_bytes(pickle.dumps(maker) + pickle.dumps(readable))

    board = Scoreboard(dataset.settings)
    for summary in summaries.values():
        board.add_summary(summary)
    return board


def _stamp(files: Iterable[Path]) -> _Stamp:
    found = ((file.name, file.stat()) for file in sorted(files) if file.exists())
    return tuple((name, stat.st_size, stat.st_ctime_ns) for name, stat in found)
