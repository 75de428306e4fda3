"""Reaching the files that a data set's metadata names, and none outside it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from geoentropy_ros.errors import UserError

MAX_METADATA_BYTES = 256 << 20
MAX_COLUMN_BYTES = 4 << 30  # of what is read from one Parquet file
_FIELD = re.compile(r"\{(\w+)(?::0(\d)d)?\}")


def inside(root: Path, relative: str | Path) -> Path:
    """A file of the data set. In Hugging Face's cache, each is a link into the `blobs` folder."""
    try:
        home, path = root.resolve(), (root / relative).resolve()
    except (ValueError, RuntimeError) as error:
        raise UserError(f"{root} names the impossible path {relative!r}.") from error
    is_cached = home.parent.name == "snapshots" and path.parent == home.parent.parent / "blobs"
    if not (path.is_relative_to(home) or is_cached):
        raise UserError(f"{root / relative} leads out of the data set. Put the file itself there.")
    if not path.is_file():
        raise UserError(f"{root / relative} is missing.")
    return path


def fill(template: str, **fields: object) -> str:
    """Fill in a path template. `str.format` would obey far more than names and widths."""
    return _FIELD.sub(lambda m: str(fields.get(m[1], m[0])).zfill(int(m[2] or 0)), template)


def read_metadata(root: Path, relative: str) -> bytes:
    if (path := inside(root, relative)).stat().st_size > MAX_METADATA_BYTES:
        raise UserError(f"{path} is larger than {MAX_METADATA_BYTES >> 20} MiB, the limit.")
    return path.read_bytes()


@contextmanager
def parquet(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{path} is damaged or unfinished: {error}") from error


def read_columns(path: Path, names: Sequence[str]) -> pa.Table:
    """Those of the named columns that a Parquet file has."""
    with parquet(path) as file:
        names = [name for name in dict.fromkeys(names) if name in file.schema_arrow.names]
        leaves = [
            index
            for index in range(len(file.schema))
            if file.schema.column(index).path.partition(".list.")[0] in names
        ]
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        if 8 * sum(g.column(i).num_values for g in groups for i in leaves) > MAX_COLUMN_BYTES:
            raise UserError(
                f"{path} holds over {MAX_COLUMN_BYTES >> 30} GiB of numbers, the limit."
            )
        # A name also selects the columns that continue it after a dot.
        return file.read(names, use_threads=False).select(names)
