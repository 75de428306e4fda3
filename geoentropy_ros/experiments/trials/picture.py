"""A report as a picture: success with its interval, and failures by phase."""

import textwrap
from pathlib import Path

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from geoentropy_ros.experiments.trials import wording
from geoentropy_ros.experiments.trials.report import Report, Result


@rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False})
def save_picture(report: Report, path: Path) -> None:
    results = report.checkpoints
    lines = [part for line in wording.conclusions(report) for part in textwrap.wrap(line, 130)]
    height = 1.7 + 0.6 * len(results) + 0.18 * len(lines)
    figure = Figure(figsize=(11, height), dpi=120, layout="constrained")
    figure.suptitle(wording.heading(report), x=0.01, ha="left", size=14, weight="bold")
    figure.supxlabel("\n".join(lines), x=0.01, ha="left", size=10)
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
    left.set_yticks(range(len(results)), [f"{r.name}\n{wording.success(r)}" for r in results])
    left.set_ylim(len(results) - 0.5, -0.5)
    _draw_success(left, results)
    _draw_failures(right, results)
    figure.savefig(path)


def _draw_success(axes: Axes, results: list[Result]) -> None:
    for row, result in enumerate(results):
        axes.plot(result.interval, (row, row), color="#1f6fb2", linewidth=3, alpha=0.45)
        if result.trials:
            axes.plot(result.successes / result.trials, row, "o", color="#1f6fb2", markersize=9)
    axes.set(title="Success, with its 95% Wilson interval", xlim=(-0.02, 1.02))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x", alpha=0.3)


def _draw_failures(axes: Axes, results: list[Result]) -> None:
    phases = list(dict.fromkeys(phase for result in results for phase in result.failures))
    ends, bars = np.zeros(len(results)), []
    for index, phase in enumerate(phases):
        counts = [result.failures.get(phase, 0) for result in results]
        colour = colormaps["Set3" if len(phases) > 8 else "Set2"](index)
        bars.append(axes.barh(range(len(results)), counts, 0.6, ends, color=colour))
        axes.bar_label(bars[-1], [str(count or "") for count in counts], label_type="center")
        ends = ends + counts
    axes.set(title="Failures by phase", xlim=(0, max(ends.max(), 1)))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if phases:
        axes.legend(bars, phases, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
