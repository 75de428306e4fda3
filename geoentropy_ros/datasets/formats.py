"""Recognising a data set's format from its path."""

from pathlib import Path

from geoentropy_ros.datasets.dataset import Dataset
from geoentropy_ros.errors import UserError


def open_dataset(path: Path) -> Dataset:
    # Each reader is imported only when it is needed, to keep start-up short.
    if not path.exists():
        raise UserError(f"{path} does not exist.")
    if (path / "dataset.yaml").exists():
        from geoentropy_ros.datasets.recorded import open_recorded

        return open_recorded(path)
    from geoentropy_ros.datasets.table import open_table

    return open_table(path)
