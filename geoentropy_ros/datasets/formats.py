"""Recognising a data set's format from its path.

Each reader is imported only when it is needed, to keep start-up short.
"""

import codecs
from dataclasses import replace
from pathlib import Path

from geoentropy_ros.datasets.bags.paths import BagPath, find_bags, in_natural_order
from geoentropy_ros.datasets.dataset import Dataset, ReadOptions
from geoentropy_ros.errors import UserError

_KNOWN = (
    "Those that are read: geoentropy data sets, rosbag2 and ROS 1 bags, LeRobot, robomimic HDF5, "
    "and CSV or TSV tables."
)
_TABLES = (".csv", ".tsv")
_SPREADSHEETS = (".xlsx", ".xls", ".ods")  # the table reader says how to save them
_HDF5 = (".hdf5", ".h5", ".hdf")


def open_dataset(path: Path, options: ReadOptions | None = None) -> Dataset:
    dataset = inspect_dataset(path, options)
    if dataset.problem:
        raise UserError(dataset.problem)
    return dataset


def inspect_dataset(path: Path, options: ReadOptions | None = None) -> Dataset:
    """Like `open_dataset`, but bags that give no episodes are returned, with their `problem`."""
    options = options or ReadOptions()
    try:
        dataset = _open(path, options)
    except OSError as error:
        raise UserError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    if options.episodes and not dataset.problem:
        from geoentropy_ros.datasets.episode_list import apply_episode_list

        return apply_episode_list(dataset, options.episodes)
    return dataset


def _open(path: Path, options: ReadOptions) -> Dataset:
    if not path.exists():
        raise UserError(f"{path} does not exist.")
    if not (path.is_dir() or path.is_file()):
        raise UserError(f"{path} is neither a file nor a folder. Save the data in a file first.")
    if dataset := _open_ours(path):
        return _ignoring(dataset, options, "topic", "split", "column", "urdf", "mask")
    if (path / "meta" / "info.json").exists() or any(path.glob("data/chunk-*")):
        from geoentropy_ros.datasets.lerobot.reader import open_lerobot

        return _ignoring(open_lerobot(path, options), options, "topic", "split", "mask")
    if bags := find_bags(path):
        _refuse_ours_among(path, bags)
        from geoentropy_ros.datasets.bags.reader import open_bags

        dataset = _ignoring(open_bags(path, bags, options), options, "column", "mask")
        if any(entry.suffix.lower() in _TABLES for entry in path.glob("*")):
            return replace(dataset, notes=(*dataset.notes, "Tables beside the bags are not read."))
        return dataset
    if not path.is_dir():
        return _open_file(path, options)

    entries = in_natural_order(p for p in path.iterdir() if not p.name.startswith("."))
    hdf5 = [entry for entry in entries if entry.suffix.lower() in _HDF5]
    if len(hdf5) == 1:
        return _open_file(hdf5[0], options)
    if any(entry.suffix.lower() in _TABLES for entry in entries):
        return _open_table(path, options)
    if not entries:
        raise UserError(f"{path} is an empty folder.")
    inner = hdf5 or [entry for entry in entries if _is_marked(entry)]
    names = ", ".join(entry.name for entry in (inner or entries)[:8])
    if inner:
        raise UserError(f"{path} is no data set, but holds some: {names}. Name those.")
    raise UserError(f"{path} holds no data set of a known format, only {names}. {_KNOWN}")


def _refuse_ours_among(path: Path, bags: list[BagPath]) -> None:
    """Read as plain bags, our data sets would count their failed and discarded episodes."""
    for root in {bag.path.parent.parent for bag in bags}:
        if path in root.parents and (root / "dataset.yaml").exists():
            raise UserError(f"{path} is no data set, but holds one: {root}. Name that.")


def _is_marked(folder: Path) -> bool:
    return (folder / "dataset.yaml").exists() or (folder / "meta" / "info.json").exists()


def _open_ours(path: Path) -> Dataset | None:
    """One of our data sets or, from within one, a folder of episodes or a single episode."""
    place = path.resolve()
    depths = {0: True, 1: place.name in ("episodes", "discarded", "interrupted", "dataset.yaml")}
    depths[2] = (place / "episode.json").exists()
    roots = [path, *place.parents]
    for depth, fits in depths.items():
        if fits and depth < len(roots) and (roots[depth] / "dataset.yaml").exists():
            from geoentropy_ros.datasets.recorded import open_recorded

            return open_recorded(roots[depth], place)
    return None


def _open_file(path: Path, options: ReadOptions) -> Dataset:
    with path.open("rb") as file:
        start = file.read(1024)
    suffix = path.suffix.lower()
    if suffix in _HDF5 or start.startswith(b"\x89HDF"):
        from geoentropy_ros.datasets.robomimic.reader import open_robomimic

        return _ignoring(open_robomimic(path, options), options, "topic", "split")
    if suffix in _TABLES + _SPREADSHEETS:
        return _open_table(path, options)
    if b"\0" in start and not start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise UserError(f"{path} is in no known format. {_KNOWN}")
    try:
        return _open_table(path, options)
    except UserError as error:
        raise UserError(f"{path} is in no known format. {_KNOWN}\nAs a table: {error}") from error


def _open_table(path: Path, options: ReadOptions) -> Dataset:
    from geoentropy_ros.datasets.table.reader import open_table

    return _ignoring(
        open_table(path, options.columns, options.urdf, options.tool_link),
        options,
        "topic",
        "split",
        "mask",
    )


def _ignoring(dataset: Dataset, options: ReadOptions, *names: str) -> Dataset:
    """Note those of the named options that were given, since this format has no use for them.

    A robot is of use to any data that names none.
    """
    profile = dataset.profile or options.robot
    given = {
        "topic": options.topics,
        "split": options.split not in ("auto", "none"),
        "column": options.columns,
        "urdf": options.urdf,
        "mask": options.mask,
    }
    notes = [f"--{name} has no effect on this format." for name in names if given[name]]
    if profile and options.robot not in (None, profile):
        notes.append(f"--robot has no effect: the data names its robot, {profile.name}.")
    return replace(dataset, profile=profile, notes=(*dataset.notes, *notes))
