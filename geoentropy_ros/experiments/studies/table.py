"""A study's results as a CSV table: each cell's settings, and then what it measured."""

import csv
import io
import json
import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from geoentropy_ros.durable import write_text
from geoentropy_ros.episodes.config import check_version
from geoentropy_ros.errors import UserError
from geoentropy_ros.experiments.studies.design import Study
from geoentropy_ros.experiments.studies.runner import RESULT_FILE, is_done

Row = dict[str, Any]
FORMAT_VERSION = 1


def collect_rows(study: Study, root: Path) -> list[Row]:
    rows = []
    for cell in study.cells:
        if is_done(cell, root):
            path = cell.folder(root) / RESULT_FILE
            try:
                rows += [cell.model_dump() | row for row in json.loads(path.read_bytes())["rows"]]
            except (ValueError, KeyError, TypeError):
                raise UserError(f"{path} is damaged. Delete it, and run the study again.") from None
    return rows


def write_table(path: Path, rows: list[Row]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, ["format_version", *rows[0]], lineterminator="\n")
    writer.writeheader()
    for row in rows:
        shortened = {key: f"{value:.6g}" for key, value in row.items() if isinstance(value, float)}
        writer.writerow({"format_version": FORMAT_VERSION} | row | shortened)
    write_text(path, text.getvalue())


def read_table(path: Path, numbers: Sequence[str], others: Sequence[str]) -> list[Row]:
    """The rows, each of which must have these columns."""
    remedy = "geoentropy study run writes the table again."
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = [{k: _value(v) for k, v in row.items() if k} for row in csv.DictReader(file)]
    except (csv.Error, UnicodeError) as error:
        raise UserError(f"{path} is no CSV table in UTF-8: {error}. {remedy}") from error
    if not (rows := [row for row in rows if any(value != "" for value in row.values())]):
        raise UserError(f"{path} has no rows. {remedy}")
    for row in rows:
        for name in ("format_version", *numbers, *others):
            if name not in row:
                raise UserError(f"{path} has no column '{name}' between commas. {remedy}")
            if name in numbers and isinstance(row[name], str):
                raise UserError(f"{path} has '{row[name]}' for the number {name}. {remedy}")
        check_version(row, FORMAT_VERSION, path)
    return rows


def _value(text: str | None) -> int | float | str:
    text = (text or "").strip()
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text


def grouped(rows: Iterable[Row], *columns: str) -> dict[tuple[Any, ...], list[Row]]:
    """The rows by their values in some columns, in the order in which those first appear."""
    groups: dict[tuple[Any, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(tuple(row[column] for column in columns), []).append(row)
    return groups


def mean(rows: Sequence[Row], column: str) -> float:
    return sum(row[column] for row in rows) / len(rows) if rows else math.nan


def markdown(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    lines = [" | ".join(map(str, row)).replace("\n", " ") for row in (header, *rows)]
    return "\n".join(
        [f"| {lines[0]} |", "|---" * len(header) + "|", *(f"| {x} |" for x in lines[1:])]
    )
