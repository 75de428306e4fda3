"""The picture of a scoreboard: its transits, their aligned shapes and the curve of H_G."""

import math
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec
from matplotlib.ticker import MaxNLocator
from mpl_toolkits.mplot3d.art3d import Line3DCollection

from geoentropy_ros.audit.report import Score
from geoentropy_ros.audit.scoreboard import CurvePoint, PhaseTransits, Scoreboard

_INK, _FAINT, _ACCENT = "#22262b", "#d9dde2", "#1f6fb2"
_INFLUENCE = LinearSegmentedColormap.from_list("influence", [_ACCENT, "#b4b9c0", "#e0561b"])
_MAX_PHASES = 6
_MAX_LINES = 400  # per phase; more would only hide each other


def save_summary_picture(board: Scoreboard, path: Path) -> None:
    """Draw the board as it stands into a PNG file."""
    report, phases = board.report(), board.phases()[:_MAX_PHASES]
    figure = Figure(figsize=(14, 8), dpi=110)
    episodes = f"{report.scored} episode{'' if report.scored == 1 else 's'}"
    heading = f"{_headline(report)}    {episodes}, {report.settings.frame} frame"
    note = report.note
    if len(phases) < len(report.phases):
        note += f" The first {len(phases)} of {len(report.phases)} phases are drawn."
    figure.text(0.04, 0.95, heading, size=17, weight="bold", color=_INK)
    figure.text(
        0.04, 0.935, textwrap.fill(note.strip(), 170), va="top", color=_INK, parse_math=False
    )

    left = figure.add_gridspec(left=0.01, right=0.47, bottom=0.23, top=0.86)
    right = figure.add_gridspec(1, len(phases) or 1, left=0.51, right=0.97, bottom=0.44, top=0.83)
    influences = np.concatenate([np.empty(0), *(phase.influences for phase in phases)])
    known = np.abs(influences[np.isfinite(influences)])
    extreme = float(np.quantile(known, 0.95)) if known.any() else 1.0
    colours = ScalarMappable(Normalize(-extreme, extreme), _INFLUENCE)

    scene = _space(figure, left[0], "Transits, where they happened")
    _draw_bundles(scene, [(phase.paths, phase) for phase in phases], colours)
    scene.set(xlabel="x [m]", ylabel="y [m]", zlabel="z [m]")
    bar = figure.colorbar(colours, figure.add_axes((0.09, 0.07, 0.3, 0.018)), location="bottom")
    bar.set_label("influence: the phase's H_G with a transit, less that without it")
    bar.ax.xaxis.set_major_locator(MaxNLocator(5))

    for index, (phase, score) in enumerate(zip(phases, report.phases, strict=False)):
        title = f"{phase.name}, aligned\nH_G {_number(score.h_g)}"
        axes = _space(figure, right[index], title)
        _draw_bundles(axes, [(phase.shapes, phase)], colours)
        axes.set(xticklabels=[], yticklabels=[], zticklabels=[])

    _draw_curve(figure.add_axes((0.56, 0.085, 0.41, 0.3)), board.curve())
    figure.savefig(path, format="png")


def _number(value: float) -> str:
    return f"{value:.2f}" if math.isfinite(value) else "undefined"


def _headline(score: Score) -> str:
    if math.isnan(score.h_g_corrected):
        return f"H_G {_number(score.h_g)}"
    margin = score.interval[1] - score.h_g_corrected
    return f"H_G {score.h_g:.2f}  (corrected {score.h_g_corrected:.2f} ± {margin:.2f})"


def _space(figure: Figure, place: SubplotSpec, title: str) -> Any:
    axes: Any = figure.add_subplot(place, projection="3d")
    axes.set_title(title, color=_INK, parse_math=False)
    axes.view_init(elev=24, azim=-35)
    for axis in (axes.xaxis, axes.yaxis, axes.zaxis):
        axis.set_pane_color("#f7f8fa")
        axis.line.set_color(_FAINT)
        axis.set_major_locator(MaxNLocator(4))
    axes.tick_params(color=_FAINT, labelsize=9)
    axes.grid(False)
    return axes


def _draw_bundles(
    axes: Any, bundles: list[tuple[np.ndarray, PhaseTransits]], colours: ScalarMappable
) -> None:
    """Draw (n, T, 3) lines at true proportions, with a dot where each ends."""
    drawn = []
    for lines, phase in bundles:
        if len(lines) == 0:
            continue
        # Evenly spread over the influences, with both extremes and the highest on top.
        influences = np.nan_to_num(phase.influences)
        ranks = np.linspace(0, len(lines) - 1, min(len(lines), _MAX_LINES)).round().astype(int)
        chosen = np.argsort(influences)[ranks]
        shades = colours.to_rgba(influences[chosen], alpha=0.85)
        width = 1.3 if len(chosen) <= 100 else 0.6
        axes.add_collection(Line3DCollection(lines[chosen], colors=shades, linewidths=width))
        axes.plot(*lines[chosen, -1].T, ".", color=_INK, markersize=4, zorder=10)
        drawn.append(lines[chosen].reshape(-1, 3))
    if drawn:
        points = np.concatenate(drawn)
        middle, extent = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0)
        extent = np.maximum(extent, extent.max() / 3) * 1.05
        x, y, z = np.column_stack([middle - extent / 2, middle + extent / 2])
        axes.set(xlim=x, ylim=y, zlim=z, box_aspect=extent)


def _draw_curve(axes: Axes, curve: list[CurvePoint]) -> None:
    counts, h_g, low, high = (
        np.array([(p.episodes, p.h_g, p.low, p.high) for p in curve]).reshape(-1, 4).T
    )
    axes.fill_between(counts, low, high, color=_ACCENT, alpha=0.16, lw=0, label="90 % interval")
    axes.plot(counts, (low + high) / 2, color=_ACCENT, label="corrected")
    axes.plot(counts, h_g, color=_INK, lw=2, marker="o", markevery=[-1][: len(curve)], label="H_G")
    # The first intervals are so wide that they would flatten the rest.
    shown = np.concatenate([h_g, low[len(curve) // 4 :], high[len(curve) // 4 :]])
    if np.isfinite(shown).any():
        axes.set_ylim(np.nanmin(shown) - 0.2, np.nanmax(shown) + 0.2)
    axes.set_title("H_G as the episodes came in", color=_INK)
    axes.set_xlabel("episodes scored")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if not np.isfinite(h_g).any():
        axes.set(xticks=[], yticks=[])
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color=_FAINT)
    axes.set_axisbelow(True)
    axes.legend(loc="lower right", frameon=False, ncols=3)
