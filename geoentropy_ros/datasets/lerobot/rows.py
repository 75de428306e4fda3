"""An episode's numbers, out of the Parquet files that many episodes may share."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from geoentropy_ros.datasets.lerobot.files import inside, read_columns
from geoentropy_ros.datasets.lerobot.metadata import Entry
from geoentropy_ros.errors import UserError


class _File(NamedTuple):
    values: dict[str, np.ndarray]
    order: np.ndarray  # of the rows, by episode
    episodes: np.ndarray  # of the rows in that order


class RowReader:
    """Reads the features of the given widths, and keeps the last file for the next episode."""

    def __init__(self, root: Path, widths: Mapping[str, int]) -> None:
        self._root, self._widths = root, {**widths, "episode_index": 1}
        self._file = lru_cache(1)(self._read)

    def rows(self, entry: Entry) -> np.ndarray:
        """The episode's rows in its file."""
        file = self._file(entry.data)
        start, end = np.searchsorted(file.episodes, [entry.index, entry.index + 1])
        if end - start != entry.length or start == end:
            raise UserError(
                f"{self._root / entry.data} holds {end - start} rows of the episode, and the "
                f"metadata says {entry.length}."
            )
        return file.order[start:end]

    def values(self, entry: Entry) -> Mapping[str, np.ndarray]:
        rows, values = self.rows(entry), self._file(entry.data).values
        return {key: column[rows].astype(float) for key, column in values.items()}

    def _read(self, relative: str) -> _File:
        table = read_columns(inside(self._root, relative), list(self._widths))
        values = {}
        for key, width in self._widths.items():
            try:
                values[key] = _numbers(table.column(key)).reshape(table.num_rows, width)
            except (KeyError, ValueError, pa.ArrowException) as error:
                problem = f"does not hold {width} numbers of {key} in every row"
                raise UserError(f"{self._root / relative} {problem}.") from error
        order = np.argsort(values["episode_index"][:, 0], kind="stable")
        return _File(values, order, values["episode_index"][order, 0])


def _numbers(column: pa.ChunkedArray) -> np.ndarray:
    array = column.combine_chunks()
    while hasattr(array, "value_lengths"):
        array = array.flatten()
    if not pa.types.is_floating(array.type):
        array = array.cast(pa.float64(), safe=False)
    return array.to_numpy(zero_copy_only=False)
