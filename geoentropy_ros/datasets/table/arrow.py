"""The quick way through a table whose rows are all regular."""

import math
import re

import numpy as np
import pyarrow as pa
from pyarrow import csv

from geoentropy_ros.datasets.table.columns import BLANKS, LABELS, parse_label, parse_number
from geoentropy_ros.datasets.table.header import Header
from geoentropy_ros.datasets.table.rows import Labels, Rows
from geoentropy_ros.errors import UserError

_TEXT = pa.dictionary(pa.int32(), pa.string())
_WORD_OR_TIME = re.compile(r"^(?!nan|inf)[a-z]|:", re.IGNORECASE)


def read_regular(data: bytes, header: Header) -> Rows | None:
    """Read a table at once, or give None if any line needs a closer look."""
    try:
        table = _parse(data, header).unify_dictionaries()
        if not table.num_rows or _has_odd_quotes(data, header):
            return None
        first = header.line + 1
        rows = Rows(np.arange(first, first + table.num_rows), {}, {}, {})
        for name, index in header.indices.items():
            chunks = table.column(str(index)).chunks
            if name in LABELS:
                rows.labels[name] = _labels(name, chunks)
                continue
            rows.numbers[name], blank = _numbers(name, chunks, header.decimal_mark)
            if blank is not None:
                rows.blanks[name] = blank
    except (pa.ArrowInvalid, UserError):
        return None
    return rows


def _parse(data: bytes, header: Header) -> pa.Table:
    width = max(header.named_width, *map(len, header.sample), 0)
    # Cells beyond the header's come from trailing separators, and must be blank.
    types = {str(index): pa.null() for index in range(len(header.cells), width)}
    for name, index in header.indices.items():
        cells = (row[index] for row in header.sample if index < len(row))
        is_text = name in LABELS or any(map(_WORD_OR_TIME.search, cells))
        types[str(index)] = _TEXT if is_text else pa.float64()
    names = [str(index) for index in range(width)]
    return csv.read_csv(
        pa.BufferReader(pa.py_buffer(data).slice(header.end)),
        csv.ReadOptions(column_names=names),
        csv.ParseOptions(delimiter=header.separator, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types=types,
            include_columns=list(types),
            null_values=BLANKS,
            decimal_point=header.decimal_mark,
        ),
    )


def _has_odd_quotes(data: bytes, header: Header) -> bool:
    """Whether a quote does anything but enclose one cell on one line. Arrow lets that pass."""
    if not (quotes := data.count(b'"', header.end)):
        return False
    edge = b"[\r\n" + re.escape(header.separator.encode()) + b"]"
    cell = re.compile(b'"(?<=' + edge + b'")[^"\r\n]*"(?=' + edge + b"|$)")
    return quotes != 2 * sum(1 for _ in cell.finditer(data, header.end))


def _numbers(
    name: str, chunks: list[pa.Array], decimal_mark: str
) -> tuple[np.ndarray, np.ndarray | None]:
    if chunks[0].type == _TEXT:
        parsed = [
            parse_number(name, cell, decimal_mark) for cell in chunks[0].dictionary.to_pylist()
        ]
        codes = _join([chunk.indices for chunk in chunks], np.int32)
        values = np.array([math.nan if value is None else value for value in parsed])[codes]
        return values, np.array([value is None for value in parsed])[
            codes
        ] if None in parsed else None
    values = _join(chunks, np.float64)
    if not any(chunk.null_count for chunk in chunks):
        return values, None
    blank = np.concatenate([_nulls(chunk) for chunk in chunks])
    values[blank] = math.nan
    return values, blank


def _labels(name: str, chunks: list[pa.Array]) -> Labels:
    cells = chunks[0].dictionary.to_pylist()
    if any(cell.lstrip().startswith(('"', "# ")) for cell in cells):
        raise UserError("a comment, or a quote after a space")
    known: dict[str, int] = {}
    codes = np.array(
        [known.setdefault(parse_label(name, cell), len(known)) for cell in cells], np.int32
    )
    return Labels(list(known), codes[_join([chunk.indices for chunk in chunks], np.int32)])


# Arrow's own conversions to NumPy import pandas where it is installed, which takes a second.
def _join(chunks: list[pa.Array], dtype: type) -> np.ndarray:
    return np.concatenate([np.frombuffer(c.buffers()[1], dtype, len(c)) for c in chunks if len(c)])


def _nulls(chunk: pa.Array) -> np.ndarray:
    if not chunk.null_count:
        return np.zeros(len(chunk), bool)
    bits = np.frombuffer(chunk.buffers()[0], np.uint8)
    return np.unpackbits(bits, count=len(chunk), bitorder="little") == 0
