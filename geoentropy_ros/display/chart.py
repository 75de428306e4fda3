"""The chart of H_G against episodes as a picture, for a panel in RViz."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from geoentropy_ros.display.curve import curve_points, value_range

if TYPE_CHECKING:
    from geoentropy_ros.msg import History

WIDTH, HEIGHT = 640, 480
_BACKGROUND, _INK, _SCORE, _BAND = "#16191f", "#c0c4d1", "#40e0ff", "#5fd75f"
_FONT = 20


def chart(history: History | None, band: tuple[float, float] | None) -> np.ndarray:
    """A (HEIGHT, WIDTH, 3) RGB picture, with few words and large ones."""
    figure = Figure((WIDTH / 100, HEIGHT / 100), 100, facecolor=_BACKGROUND)
    canvas, points = FigureCanvasAgg(figure), curve_points(history)
    if len(points) < 2:
        figure.text(0.5, 0.5, "The curve appears here.", color=_INK, size=_FONT, ha="center")
    else:
        _plot(figure, points, band)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()


def _plot(figure: Figure, points: np.ndarray, band: tuple[float, float] | None) -> None:
    axes = figure.add_axes((0.15, 0.18, 0.8, 0.69), facecolor=_BACKGROUND)
    episodes, h_g, low, high = points.T
    keys = [(0.15, "H_G", "white"), (0.29, "corrected, 90%", _SCORE)]
    if band:
        axes.axhspan(*band, color=_BAND, alpha=0.4, linewidth=0)
        keys.append((0.67, "target band", _BAND))
    axes.fill_between(episodes, low, high, color=_SCORE, alpha=0.25, linewidth=0)
    axes.plot(episodes, h_g, color="white", linewidth=2)
    axes.plot(episodes, (low + high) / 2, color=_SCORE, linewidth=5)
    bottom, top = value_range(points, band)
    margin = 0.06 * (top - bottom)
    axes.set(xlim=episodes[[0, -1]], ylim=(bottom - margin, top + margin))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.tick_params(colors=_INK, labelsize=_FONT)
    axes.set_xlabel("episodes", color=_INK, size=_FONT)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(_INK)
    for left, words, colour in keys:
        figure.text(left, 0.915, words, color=colour, size=_FONT)
