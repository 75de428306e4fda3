"""Turning the lines below a table's header into one array per column.

PyArrow reads a large, regular file. Any other is read line by line, which forgives more and can
say where a fault is. Both give the same `Rows`.
"""

import csv
import io
import math
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from geoentropy_ros.datasets.table.columns import (
    LABELS,
    parse_label,
    parse_number,
    shown,
)
from geoentropy_ros.datasets.table.header import Header, plain_name
from geoentropy_ros.errors import UserError


@dataclass(frozen=True, eq=False)
class Labels:
    texts: list[str]  # each once; a blank cell is ""
    codes: np.ndarray  # (N,) indices into `texts`


@dataclass(frozen=True, eq=False)
class Rows:
    lines: np.ndarray  # (N,) where each row is in the file, from 1
    numbers: dict[str, np.ndarray]  # (N,) each, in the file's units; NaN where blank
    blanks: dict[str, np.ndarray]  # (N,) masks, for the number columns that have blank cells
    labels: dict[str, Labels]
    faults: dict[int, str] = field(default_factory=dict)  # by row
    notes: tuple[str, ...] = ()


def read_lines(path: Path, data: bytes, header: Header) -> Rows:
    """Read any table. A damaged line becomes a row with a fault."""
    numeric = [
        (name, i, array("d"), array("q"))
        for name, i in header.indices.items()
        if name not in LABELS
    ]
    textual = [
        (name, i, array("i"), _Codes()) for name, i in header.indices.items() if name in LABELS
    ]
    least, most, mark = header.named_width, len(header.cells), header.decimal_mark
    lines, remarks = array("q"), []
    faults: dict[int, str] = {}
    for line, cells in _records(path, data, header):
        if not (filled := len(cells) - cells.count("")):
            continue
        if (filled == 1 or cells[0][:1] == "#") and _is_remark(cells, header):
            if remark := " ".join(cells).strip():
                remarks.append(f"line {line}, {shown(remark)}")
            continue
        if _repeats_header(path, line, cells, header):
            continue
        row = len(lines)
        lines.append(line)
        if len(cells) < least or "".join(cells[most:]).strip():
            faults[row] = _width_fault(len(cells), least, header)
            # The last cell may be cut short, and must not blame another episode.
            cells = cells[:-1] + [""] * most
        for name, index, values, blank_rows in numeric:
            try:
                value = parse_number(name, cells[index], mark)
            except UserError as error:
                faults.setdefault(row, str(error))
                value = math.nan
            if value is None:
                blank_rows.append(row)
            values.append(math.nan if value is None else value)
        for name, index, codes, known in textual:
            if cells[index] not in known.of_cell:
                try:
                    known.add(cells[index], parse_label(name, cells[index]))
                except UserError as error:
                    raise UserError(f"{path}, line {line}: {error}") from None
            codes.append(known.of_cell[cells[index]])

    more = f", and {len(remarks) - 1} more like it" if len(remarks) > 1 else ""
    return Rows(
        np.array(lines),
        {name: np.array(values) for name, _, values, _ in numeric},
        {name: np.bincount(rows, minlength=len(lines)) > 0 for name, *_, rows in numeric if rows},
        {name: Labels(list(known.of_text), np.array(codes)) for name, _, codes, known in textual},
        faults,
        (f"ignored {remarks[0]}{more}",) if remarks else (),
    )


class _Codes:
    """Numbers the distinct texts of a column, each of which may be spelled in several ways."""

    def __init__(self) -> None:
        self.of_text: dict[str, int] = {}
        self.of_cell: dict[str, int] = {}

    def add(self, cell: str, text: str) -> None:
        self.of_cell[cell] = self.of_text.setdefault(text, len(self.of_text))


def _records(path: Path, data: bytes, header: Header) -> Iterator[tuple[int, list[str]]]:
    body = io.BytesIO(data)
    body.seek(header.end)
    text = io.TextIOWrapper(body, "utf-8", "replace", newline="")
    reader = csv.reader(text, delimiter=header.separator, skipinitialspace=True, strict=True)
    line = header.line + 1
    try:
        for cells in reader:
            yield line, cells
            line = header.line + 1 + reader.line_num
    except csv.Error as error:
        raise UserError(
            f"{path}, line {line} is not valid CSV ({error}). Check its quotation marks."
        ) from None


def _is_remark(cells: list[str], header: Header) -> bool:
    """Whether a line with one filled cell, or with a leading #, is a comment or a footer."""
    if len(cells) < header.named_width or cells[0].startswith("# "):
        return True
    numbers = [cells[index] for name, index in header.indices.items() if name not in LABELS]
    return sum(map(bool, cells)) == 1 and any(cell[:1].isalpha() for cell in numbers)


def _repeats_header(path: Path, line: int, cells: list[str], header: Header) -> bool:
    """Files that were joined end to end have their headers among the rows."""
    if any(cell[-1:].isdigit() and not cell[0].isalpha() for cell in cells):
        return False
    names, expected = ([plain_name(cell) for cell in row] for row in (cells, header.cells))
    if not all(expected[header.indices[name]] in names for name in header.required):
        return False
    if any(names[index : index + 1] != [expected[index]] for index in header.indices.values()):
        raise UserError(
            f"{path}, line {line} is a second header, with other columns than line {header.line}. "
            "Keep the two tables as two files in one folder."
        )
    return True


def _width_fault(count: int, expected: int, header: Header) -> str:
    if count < expected:
        remedy = "It may be cut short: complete or remove it."
    else:
        remedy = f"Put quotation marks around any value with {header.separator!r} in it."
    return f"the line has {count} cells and the header {expected}. {remedy}"
