"""Finding a table's header, and from it the separator, the columns and their units."""

import csv
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from geoentropy_ros.datasets.channels.selection import NONE
from geoentropy_ros.datasets.table.columns import (
    BLANKS,
    GROUPS,
    LABELS,
    NAMES,
    REQUIRED,
    XYZ,
    is_state,
    shown,
)
from geoentropy_ros.errors import UserError

MAX_TITLE_LINES = 100
_HEAD_BYTES = 1 << 18
_SAMPLE_ROWS = 50
_SEPARATORS = ",;\t| "
_ALIASES = {
    "t": ("time", "timestamp"),
    "episode": ("episode_id", "episode_index"),
    "gripper_open": ("gripper_width", "gripper_opening"),
    "cmd_gripper_open": ("cmd_gripper_width", "cmd_gripper_opening"),
}
_SECONDS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_METRES = {"m": 1.0, "cm": 1e-2, "mm": 1e-3}
_RADIANS = {"rad": 1.0, "deg": math.pi / 180, "°": math.pi / 180}
_UNIT = re.compile(r"[(\[]([^()\[\]]*)[)\]]$")


@dataclass(frozen=True)
class Header:
    line: int  # from 1
    end: int  # offset of the first byte below it
    separator: str
    decimal_mark: str
    cells: list[str]
    indices: dict[str, int]  # of the cell that each of our columns is in
    scales: dict[str, float]  # to metres or seconds, for the columns that state a unit
    sample: list[list[str]]  # the first rows below it
    notes: tuple[str, ...]
    required: tuple[str, ...]

    @property
    def named_width(self) -> int:
        """The number of cells, less the empty ones that trailing separators make."""
        return max(index for index, cell in enumerate(self.cells) if cell) + 1


def plain_name(cell: str) -> str:
    """A column's name without letter case, spacing or a comment sign."""
    return re.sub(r"[\s_-]+", "_", cell.strip("#\ufeff\"' \t\xa0").lower())


def read_header(
    path: Path, data: bytes, columns: Mapping[str, str], joints: Sequence[str] = ()
) -> Header:
    """Take the first line of UTF-8 `data` that names the required columns as the header.

    `joints`, which `columns` must map, are required in place of a position.
    """
    required = ("t", *joints) if joints else REQUIRED
    ignored = {name.replace("_open", "_closed") for name in columns if columns[name] == NONE}
    columns = {name: theirs for name, theirs in columns.items() if theirs != NONE}
    if b"\0" in data[:1024]:
        raise UserError(f"{path} is not a text file. Export the table as CSV.")
    raw_lines = data[:_HEAD_BYTES].splitlines(keepends=True)[: MAX_TITLE_LINES + _SAMPLE_ROWS]
    lines = [raw.decode(errors="replace") for raw in raw_lines]
    line, separator = _locate(path, lines[: MAX_TITLE_LINES + 1], columns, required)
    cells = _split(lines[line - 1], separator)
    where = f"{path}, line {line}"
    matches = _match(cells, columns)
    matches = {
        n: found for n, found in matches.items() if n.replace("_open", "_closed") not in ignored
    }
    _check(where, cells, matches, columns, required)

    indices = {name: found[0] for name, found in matches.items()}
    scales = {
        name: scale
        for name, index in indices.items()
        if (scale := _scale(where, name, cells[index], joints)) is not None
    }
    sample = [row for text in lines[line:][:_SAMPLE_ROWS] if any(row := _split(text, separator))]
    if "gripper_closed" not in ignored:
        indices |= _unnamed_gripper(where, cells, indices, sample)
    end, mark = sum(map(len, raw_lines[:line])), _decimal_mark(sample, indices)
    notes = _notes(cells, indices, columns)
    return Header(line, end, separator, mark, cells, indices, scales, sample, notes, required)


def _split(line: str, separator: str) -> list[str]:
    try:
        cells = next(
            csv.reader([line.lstrip("\ufeff")], delimiter=separator, skipinitialspace=True)
        )
    except csv.Error:
        return []
    return [
        cell.strip() for cell in (cells[1:] if cells[:1] == ["#"] and separator == " " else cells)
    ]


def _locate(
    path: Path, lines: Sequence[str], columns: Mapping[str, str], required: Sequence[str]
) -> tuple[int, str]:
    """The header's line and separator or, failing that, the likeliest ones to complain about."""
    candidates = []
    for line, text in enumerate(lines, 1):
        for separator in _SEPARATORS:
            cells = _split(text, separator)
            matches = _match(cells, columns)
            if matches.keys() >= set(required):
                return line, separator
            if any(cells) and separator != " ":
                candidates.append((len(matches), sum(map(bool, cells)), -line, separator))
    if not candidates:
        raise UserError(f"{path} is empty. It needs a header such as episode,t,x,y,z, and rows.")
    *_, earliness, separator = max(candidates)
    return -earliness, separator


def _match(cells: Sequence[str], columns: Mapping[str, str]) -> dict[str, list[int]]:
    """For each of our columns that is present, the cells that name it."""
    spellings: dict[str, list[int]] = {}
    for index, cell in enumerate(cells):
        for spelling in {plain_name(cell), plain_name(_UNIT.sub("", cell))}:
            spellings.setdefault(spelling, []).append(index)
    matches = {name: spellings.get(plain_name(theirs)) for name, theirs in columns.items()}
    taken = list(matches.values())
    for name in NAMES:
        found = (spellings.get(spelling) for spelling in (name, *_ALIASES.get(name, ())))
        matches.setdefault(name, next((f for f in found if f and f not in taken), None))
    return {name: found for name, found in matches.items() if found}


def _check(
    where: str,
    cells: Sequence[str],
    matches: Mapping[str, list[int]],
    columns: Mapping[str, str],
    required: Sequence[str],
) -> None:
    needed = [*required, *columns]
    for group in GROUPS:
        if any(name in matches for name in group):
            needed += group
    if "cmd_qx" in matches:
        needed += [f"cmd_{axis}" for axis in XYZ]
    if missing := [
        columns.get(name, name) for name in dict.fromkeys(needed) if name not in matches
    ]:
        raise UserError(
            f"{where}: the header has no column {', '.join(map(shown, missing))}. "
            f"It has {', '.join(shown(cell) for cell in cells[:40] if cell)}. "
            "Add what is missing, or map the columns that hold it with --column OURS=THEIRS. "
            "For joint angles without a position, add --urdf."
        )
    for name, found in matches.items():
        if len(found) > 1:
            raise UserError(
                f"{where}: columns {found[0] + 1} and {found[1] + 1} are both called "
                f"{shown(columns.get(name, name))}. Rename or remove one of them."
            )


def _unnamed_gripper(
    where: str, cells: Sequence[str], indices: Mapping[str, int], sample: Sequence[list[str]]
) -> dict[str, int]:
    """A column such as `gripper` counts if it holds words; a number has no direction."""
    unused = [
        i for i, cell in enumerate(cells) if "grip" in cell.lower() and i not in indices.values()
    ]
    if not unused or indices.keys() & {"gripper_closed", "gripper_open"}:
        return {}
    for index in unused:
        filled = [row[index] for row in sample if index < len(row) and row[index] not in BLANKS]
        if filled and all(map(is_state, filled)):
            return {"gripper_closed": index}
    name = cells[unused[0]]
    raise UserError(
        f"{where}: the column {shown(name)} does not say which way the gripper runs. If a greater "
        f"value is more closed, add --column 'gripper_closed={name}'. If it is more open, as a "
        f"width is, add --column 'gripper_open={name}'. To score without a gripper, add "
        "--column gripper_closed=none."
    )


def _scale(where: str, name: str, cell: str, joints: Sequence[str]) -> float | None:
    units = _SECONDS if name == "t" else _METRES if name.split("_")[-1] in XYZ else None
    units = _RADIANS | _METRES if name in joints else units
    stated = _UNIT.search(cell)
    unit = stated[1].strip().lower() if stated else ""
    if units is None or not unit or unit.isdigit():  # position[0] is an index
        return None
    if unit not in units:
        raise UserError(f"{where}: {shown(cell)} has an unknown unit. Use {', '.join(units)}.")
    return units[unit]


def _decimal_mark(sample: Sequence[list[str]], indices: Mapping[str, int]) -> str:
    """The mark that most numbers have. A file has only one, or 1,234 could mean two things."""
    numeric = {index for name, index in indices.items() if name not in LABELS}
    text = "".join(cell for row in sample for index, cell in enumerate(row) if index in numeric)
    return "," if text.count(",") > text.count(".") else "."


def _notes(
    cells: Sequence[str], indices: Mapping[str, int], columns: Mapping[str, str]
) -> tuple[str, ...]:
    notes = [
        f"read the column {shown(cells[indices[name]])} as {name}"
        for name in _ALIASES
        if name in indices
        and name not in columns
        and plain_name(_UNIT.sub("", cells[indices[name]])) != name
    ]
    unused = [cell for index, cell in enumerate(cells) if index not in indices.values()]
    notes += [
        f"ignored the column {shown(cell)}; if it holds episode, rename or map it"
        for cell in unused
        if "episode" not in indices and re.search("episode|demo|trial", cell.lower())
    ][:1]
    return tuple(notes)
