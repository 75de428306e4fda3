"""Success rates with their intervals, and what each line gains over the first."""

import math
from collections.abc import Iterator
from statistics import fmean, stdev

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.special import stdtrit

from geoentropy_ros.experiments.intervals import wilson_interval
from geoentropy_ros.experiments.studies.cells import Training
from geoentropy_ros.experiments.studies.design import Design
from geoentropy_ros.experiments.studies.table import Row, grouped, markdown, mean

NUMBERS = ("h_g", "successes", "trials")
OTHERS = tuple(Training.model_fields)
_POOLED = ("seed", "evaluation_seed", "trials")
_PANELS_ACROSS = 5


def tables(rows: list[Row], design: Design) -> str:
    panels = _panel_columns(rows, design)
    columns = (*panels, design.lines, design.x)
    points = [
        (
            *key,
            f"{mean(group, 'h_g'):.2f}",
            "{:.0%} ({:.0%} to {:.0%})".format(*_pooled(group)),
            ", ".join(f"{row['successes']}/{row['trials']}" for row in group),
        )
        for key, group in grouped(rows, *columns).items()
    ]
    text = markdown((*columns, "H_G", "success (95 %)", "each seed"), points)
    parts = {("all",): rows} | (grouped(rows, "steps") if design.x == "steps" else {})
    if len(parts) == 2:  # one length of training
        del parts[("all",)]
    first = rows[0][design.lines]
    gains = [
        (*x, *gain) for x, part in parts.items() for gain in _gains(part, design, panels, first)
    ]
    if gains:
        header = design.x, "robot", design.lines, "against", "mean gain, points", "95 % interval"
        text += f"\n\n{markdown((*header, 'pairs'), gains)}"
    return text


def _panel_columns(rows: list[Row], design: Design) -> list[str]:
    """Every other setting that varies gets panels, so that nothing unlike is averaged."""
    others = (name for name in OTHERS if name not in (*_POOLED, design.x, design.lines))
    return [name for name in others if len(grouped(rows, name)) > 1]


def _pooled(rows: list[Row]) -> tuple[float, float, float]:
    successes, trials = (sum(row[name] for row in rows) for name in ("successes", "trials"))
    return successes / trials, *wilson_interval(successes, trials)


def _gains(
    rows: list[Row], design: Design, panels: list[str], first: object
) -> Iterator[tuple[object, ...]]:
    """A pair is one panel and seed, averaged over the values of x that both lines have."""
    unit = (*panels, "seed")
    baseline = grouped((row for row in rows if row[design.lines] == first), *unit, design.x)
    others = (row for row in rows if row[design.lines] != first)
    for (robot, line), group in grouped(others, "robot", design.lines).items():
        differences = (
            {"unit": key[:-1], "gain": 100 * (_pooled(point)[0] - _pooled(baseline[key])[0])}
            for key, point in grouped(group, *unit, design.x).items()
            if key in baseline
        )
        if gains := [mean(pair, "gain") for pair in grouped(differences, "unit").values()]:
            yield robot, line, first, f"{fmean(gains):+.1f}", _t_interval(gains), len(gains)


def _t_interval(values: list[float]) -> str:
    if len(values) < 2:
        return "too few pairs"
    margin = stdtrit(len(values) - 1, 0.975) * stdev(values) / math.sqrt(len(values))
    return f"{fmean(values) - margin:+.1f} to {fmean(values) + margin:+.1f}"


def figure(rows: list[Row], design: Design) -> Figure:
    columns = _panel_columns(rows, design)
    panels = grouped(rows, *columns)
    across, down = min(len(panels), _PANELS_ACROSS), math.ceil(len(panels) / _PANELS_ACROSS)
    picture = Figure(figsize=(4 + 2.4 * across, 1.6 + 2.6 * down), dpi=90, layout="constrained")
    colours = {line: f"C{index}" for index, (line,) in enumerate(grouped(rows, design.lines))}
    side_by_side = len(grouped(rows, design.x)) == 1  # or the lines would hide each other
    handles = {}
    for number, (key, panel) in enumerate(panels.items(), 1):
        axes = picture.add_subplot(down, across, number)
        for (line,), group in grouped(panel, design.lines).items():
            place = list(colours).index(line)
            placed = [row | {design.x: place, "h_g": place} for row in group]
            _draw_line(axes, placed if side_by_side else group, design.x, colours[line])
            handles[str(line)] = axes.lines[-1]
        title = ", ".join(f"{name} {value}" for name, value in zip(columns, key, strict=True))
        axes.set(title=title, ylim=(-0.03, 1.03))
        axes.set_xlabel("H_G, tool frame" if design.x == "detour" else design.x)
        if side_by_side:
            axes.set(xticks=[], xlim=(-1, len(colours)), xlabel=f"{design.x} {rows[0][design.x]}")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    picture.supylabel("success, with its 95 % interval", size=10)
    picture.legend(
        handles.values(), handles, title=design.lines, loc="outside right center", frameon=False
    )
    return picture


def _draw_line(axes: Axes, rows: list[Row], x: str, colour: str) -> None:
    position = "h_g" if x == "detour" else x
    points = sorted((mean(group, position), *_pooled(group)) for group in grouped(rows, x).values())
    xs, rates, lows, highs = zip(*points, strict=True)
    seeds = [row["successes"] / row["trials"] for row in rows]
    axes.plot([row[position] for row in rows], seeds, ".", color=colour, alpha=0.35)
    axes.vlines(xs, lows, highs, color=colour, alpha=0.6)
    axes.plot(xs, rates, "o-", color=colour)
