"""Finding the bags at a path, by the names of their files."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from geoentropy_ros.errors import UserError

METADATA_FILE = "metadata.yaml"
MAX_DEPTH = 3  # of folders below the one that is named
MAX_FOLDERS = 200_000  # that are searched

_SUFFIXES = (".mcap", ".db3", ".bag")
# As rosbag2 numbers the files of a split bag; ROS 1 may put a date before the number.
_NUMBERED = re.compile(r"(.*?)(?:_?\d{4}(?:-\d\d){5})?_(\d+)\.\w+")


class BagPath(NamedTuple):
    path: Path  # its folder or, if it has none of its own, its first file
    files: tuple[Path, ...]


def storage_name(name: str) -> str:
    """A file's name without the mark of compression, or of a recording under way."""
    return name.removesuffix(".zstd").removesuffix(".active")


def is_storage(path: Path) -> bool:
    return storage_name(path.name).lower().endswith(_SUFFIXES)


def in_natural_order(paths: Iterable[Path]) -> list[Path]:
    """With run2 before run10."""
    return sorted(paths, key=lambda p: (re.sub(r"\d+", lambda n: n[0].zfill(20), p.name), p.name))


def find_bags(path: Path) -> list[BagPath]:
    if not path.is_dir():
        if path.name == METADATA_FILE:
            return find_bags(path.parent)
        return [BagPath(path, (path,))] if is_storage(path) else []
    return list(_search(path, 0, iter(range(MAX_FOLDERS))))


def numbered_series(bags: Iterable[BagPath]) -> Iterator[list[BagPath]]:
    """Group loose files that are named like the parts of one bag. Any other bag stands alone."""
    series: list[BagPath] = []
    last = None
    for bag in bags:
        found = None if bag.path.is_dir() else _NUMBERED.fullmatch(storage_name(bag.path.name))
        if series and not (found and last == (bag.path.parent, found[1], int(found[2]) - 1)):
            yield series
            series = []
        series.append(bag)
        last = (bag.path.parent, found[1], int(found[2])) if found else None
    if series:
        yield series


def _search(folder: Path, depth: int, budget: Iterator[int]) -> Iterator[BagPath]:
    if next(budget, None) is None:
        raise UserError(f"There are over {MAX_FOLDERS:,} folders around {folder}. Name fewer.")
    try:
        with os.scandir(folder) as listing:
            entries = {Path(e.path): e.is_dir() for e in listing if not e.name.startswith(".")}
    except OSError as error:
        if depth == 0:
            raise UserError(f"Cannot read {folder}: {error.strerror}.") from error
        if folder.name != "lost+found":
            yield BagPath(folder, ())  # so that it is excluded by name
        return
    paths = in_natural_order(entries)
    files = [path for path in paths if is_storage(path) and not entries[path]]
    # A crash during compression leaves both forms of a file, and the plain one is whole.
    files = [f for f in files if not (f.suffix == ".zstd" and f.with_suffix("") in entries)]
    is_ros1 = any(storage_name(file.name).lower().endswith(".bag") for file in files)
    if folder / METADATA_FILE in entries and not is_ros1 and _is_bag_folder(folder, files):
        yield BagPath(folder, tuple(files))
        return
    loose, name = set(files), folder.absolute().name
    stems = [Path(storage_name(file.name)).stem for file in files]
    if not is_ros1 and stems in ([name], [f"{name}_0"]):  # a recorder was killed
        yield BagPath(folder, (loose.pop(),))
    for path in paths:
        if path in loose:
            yield BagPath(path, (path,))
        elif entries[path] and depth < MAX_DEPTH:
            yield from _search(path, depth + 1, budget)


def _is_bag_folder(folder: Path, files: list[Path]) -> bool:
    """Labs give the name metadata.yaml to notes of their own, too."""
    try:
        with (folder / METADATA_FILE).open("rb") as file:
            return len(files) == 1 or b"rosbag2_bagfile_information" in file.read(4096)
    except OSError:
        return bool(files)
