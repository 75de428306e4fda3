"""Recognising a data set's format from its path."""

from pathlib import Path

from geoentropy_ros.datasets.dataset import Dataset, ReadOptions
from geoentropy_ros.errors import UserError


def open_dataset(path: Path, options: ReadOptions | None = None) -> Dataset:
    options = options or ReadOptions()
    dataset = _open(path, options)
    if options.episodes:
        from geoentropy_ros.datasets.episode_list import apply_episode_list

        return apply_episode_list(dataset, options.episodes)
    return dataset


def _open(path: Path, options: ReadOptions) -> Dataset:
    # Each reader is imported only when it is needed, to keep start-up short.
    if not path.exists():
        raise UserError(f"{path} does not exist.")
    if (path / "dataset.yaml").exists():
        from geoentropy_ros.datasets.recorded import open_recorded

        return open_recorded(path)
    if (path / "meta" / "info.json").exists():
        from geoentropy_ros.datasets.lerobot import open_lerobot

        return open_lerobot(path, options)
    if path.suffix.lower() in (".hdf5", ".h5"):
        from geoentropy_ros.datasets.robomimic import open_robomimic

        return open_robomimic(path, options)
    from geoentropy_ros.datasets.table import open_table

    return open_table(path, options.columns)
