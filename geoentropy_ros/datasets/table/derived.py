"""Columns that are worked out from others, with all of a data set's tables in view."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from geoentropy_ros.datasets.channels.gripper import MAX_WIDTH_M, rising_stroke
from geoentropy_ros.datasets.channels.joints import in_si, settle_unit
from geoentropy_ros.datasets.table.columns import GRIPPERS, OPENINGS, QUATERNION, XYZ
from geoentropy_ros.datasets.table.header import Header, plain_name
from geoentropy_ros.datasets.table.rows import Rows
from geoentropy_ros.errors import UserError

if TYPE_CHECKING:
    from geoentropy_ros.episodes.kinematics import Chain


def settle_grippers(
    path: Path, tables: Sequence[Rows], mapped: Collection[str], is_ours: bool
) -> list[str]:
    """Turn each opening, and each closure that the user mapped, into a closure from 0 to 1."""
    notes = []
    for closure, opening in zip(GRIPPERS, OPENINGS, strict=True):
        for name in (closure, opening):
            holders = [table for table in tables if name in table.numbers]
            if name == opening and opening not in mapped:
                holders = [table for table in holders if closure not in table.numbers]
            if not holders or (name == closure and (is_ours or opening in mapped)):
                continue
            stroke = rising_stroke(np.concatenate([table.numbers[name] for table in holders]))
            if name == closure and name not in mapped:
                if stroke and stroke.open + 0.01 < stroke.closed < MAX_WIDTH_M:
                    raise UserError(
                        f"{path}: {name} only runs from {stroke.open:.3g} to {stroke.closed:.3g}. "
                        f"If that is a width in metres, add --column {opening}={name}. If a "
                        f"greater value is more closed, add --column {name}={name}."
                    )
                continue
            stroke = stroke.reversed() if stroke and name == opening else stroke
            for table in holders:
                readings, blank = table.numbers.pop(name), table.blanks.pop(name, None)
                if stroke:
                    _set(table, closure, np.clip(stroke.closure(readings), 0, 1), blank)
            if stroke != (0, 1):
                notes.append(f"{name}: {stroke}" if stroke else f"left out {name}: it never moves")
    return notes


def add_tool_poses(tables: Sequence[tuple[Header, Rows]], chain: "Chain", unit: str) -> str:
    """Replace the joints' columns by the pose that they give, and say how they were read."""
    names = [plain_name(name) for name in chain.names]
    values = [
        np.column_stack([rows.numbers.pop(name) * header.scales.get(name, 1) for name in names])
        for header, rows in tables
    ]
    if any(name in header.scales for header, _ in tables for name in names):
        unit = "rad"
    unit, note = settle_unit(chain, np.vstack(values), unit)
    for (header, rows), joints in zip(tables, values, strict=True):
        blanks = [rows.blanks.pop(name) for name in names if name in rows.blanks]
        poses = chain.tool_poses(in_si(chain, joints, unit))
        for name, column in zip((*XYZ, *QUATERNION), poses.T, strict=True):
            header.scales.pop(name, None)
            _set(rows, name, column, np.any(blanks, axis=0) if blanks else None)
    return note


def _set(table: Rows, name: str, values: np.ndarray, blank: np.ndarray | None) -> None:
    table.numbers[name] = values
    table.blanks.pop(name, None)
    if blank is not None:
        table.blanks[name] = blank
