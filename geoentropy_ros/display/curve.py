"""The curve of H_G against episodes, with its interval, in terminal cells."""

from __future__ import annotations

from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
from rich.text import Text

from geoentropy_ros.display import wording

if TYPE_CHECKING:
    from geoentropy_ros.msg import History

AXIS_WIDTH = 7
MIN_SPAN = 0.2  # of the vertical axis, so that a steady score looks steady
EMPTY, TARGET, INTERVAL, BOTH, LINE = range(5)
_COLOURS = {TARGET: "color(22)", INTERVAL: "color(24)", BOTH: "color(30)", LINE: "color(231)"}
_FULL_CELLS = {
    **{kind: (" ", f"on {colour}") for kind, colour in _COLOURS.items()},
    EMPTY: (" ", ""),
    LINE: ("█", _COLOURS[LINE]),
}


def curve(
    history: History | None, width: int, height: int, target: tuple[float, float] | None = None
) -> Text:
    """Draw the chart into `width` by `height` cells of two pixels, one above the other."""
    points = curve_points(history)
    columns, rows = width - AXIS_WIDTH, height - 1
    if columns < 12 or rows < 2:
        return Text()
    if len(points) < 2:
        return Text("\n" * (rows // 2) + "The curve appears here.", "dim", justify="center")
    bottom, top = value_range(points, target)
    pixels = _rasterise(points, target, bottom, top, columns, 2 * rows)
    labels = {0: wording.number(top), rows - 1: wording.number(bottom)}
    chart = Text(no_wrap=True, overflow="crop")
    for row in range(rows):
        axis = labels[row] + " ┤" if row in labels else "│"
        chart.append(axis.rjust(AXIS_WIDTH), "dim")
        for cell, run in groupby(zip(*pixels[2 * row : 2 * row + 2].tolist(), strict=True)):
            character, style = _cell(*cell)
            chart.append(character * len(list(run)), style)
        chart.append("\n")
    first, last = (f"{episodes:.0f}" for episodes in points[[0, -1], 0])
    caption = "episodes".center(columns - len(first) - len(last))
    return chart.append(" " * AXIS_WIDTH + first + caption + last, "dim")


def curve_points(history: History | None) -> np.ndarray:
    """Return rows of (episodes, H_G, low, high), where H_G is defined."""
    if history is None:
        return np.empty((0, 4))
    series = [history.curve_episodes, history.curve_h_g, history.curve_low, history.curve_high]
    if len(set(map(len, series))) > 1:
        return np.empty((0, 4))
    points = np.column_stack(series)
    points[~np.isfinite(points)] = np.nan
    return points[~np.isnan(points[:, 1])]


def value_range(points: np.ndarray, target: tuple[float, float] | None) -> tuple[float, float]:
    """Span the curve, the target and the later intervals: the first few would dwarf the rest."""
    values = np.r_[points[:, 1], points[len(points) // 2 :, 2:].ravel(), target or ()]
    bottom, top = float(np.nanmin(values)), float(np.nanmax(values))
    margin = max(MIN_SPAN - (top - bottom), 0.0) / 2
    return bottom - margin, top + margin


def _rasterise(
    points: np.ndarray,
    target: tuple[float, float] | None,
    bottom: float,
    top: float,
    width: int,
    height: int,
) -> np.ndarray:
    """Return (height, width) pixels, the top row first."""
    episodes = np.linspace(points[0, 0], points[-1, 0], width)
    line, low, high = (
        np.rint((top - np.interp(episodes, points[:, 0], values)) / (top - bottom) * (height - 1))
        for values in points[:, 1:].T
    )
    before = np.append(line[0], line[:-1])  # joined to the column before, a steep line has no gaps
    row = np.arange(height)[:, None]
    on_line = (row == line) | ((row - line) * (row - before) < 0)
    lowest, highest = np.rint(
        (top - np.array(target or (np.nan,) * 2)) / (top - bottom) * (height - 1)
    )
    areas = INTERVAL * ((high <= row) & (row <= low)) + TARGET * (
        (highest <= row) & (row <= lowest)
    )
    return np.where(on_line, LINE, areas)


def _cell(upper: int, lower: int) -> tuple[str, str]:
    """Return the character and style that show two pixels."""
    if upper == lower:
        return _FULL_CELLS[upper]
    character = "▀" if upper > lower else "▄"
    front, back = max(upper, lower), min(upper, lower)
    return character, _COLOURS[front] + (f" on {_COLOURS[back]}" if back != EMPTY else "")
