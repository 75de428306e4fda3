"""The measure's results: H_G beside the paper's Table I, its convergence, and the baselines."""

import math

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter
from scipy.stats import spearmanr

from geoentropy_ros.experiments.studies.table import Row, grouped, markdown, mean

TABLE_I = {  # Luo et al., arXiv:2606.20871, by r/k
    "0/0": 2.901,
    "0.05/1": 2.909,
    "0.01/0": 2.917,
    "0.1/1": 2.997,
    "0.03/0": 3.016,
    "0.05/0": 3.183,
    "0.1/0": 3.667,
}
MEASURES = {
    "h_g": "H_G",
    "mean_variance": "mean variance",
    "log_det": "LogDet",
    "participation_ratio": "participation ratio",
    "knn_entropy": "kNN entropy",
}
NUMBERS = ("scored", "seed", "low", "high", "straight_line", *MEASURES)
OTHERS = ("detour", "frame")
_FRAMES = "target", "tool", "base"
_EARLY = 50  # episodes, from which on the paper finds H_G settled


def tables(rows: list[Row]) -> str:
    final = {frame: _final(rows, frame) for frame in _FRAMES}
    beside = [
        (
            detour,
            f"{TABLE_I[detour]:.3f}" if detour in TABLE_I else "",
            f"**{mean(ends, 'h_g'):.3f}**",
            f"{mean(ends, 'low'):.2f} to {mean(ends, 'high'):.2f}",
            f"{mean(ends, 'straight_line'):.3f}",
            *(f"{mean(final[frame].get(detour, []), 'h_g'):.3f}" for frame in ("tool", "base")),
            f"{mean(ends, 'scored'):g}",
        )
        for detour, ends in final["target"].items()
    ]
    header = "r/k", "Table I", "`target`", "90 % interval", "straight lines", "`tool`", "`base`"
    values = [
        (title, *(f"{mean(ends, name):.4g}" for ends in final["target"].values()))
        for name, title in MEASURES.items()
    ]
    judged = [
        (title, *(_agreement(final[frame], name) for frame in _FRAMES), _drift(rows, name))
        for name, title in MEASURES.items()
    ]
    judgements = *(f"rank correlation, `{frame}`" for frame in _FRAMES), "drift, `target`"
    return "\n\n".join(
        [
            markdown((*header, "episodes"), beside),
            markdown(("`target` frame", *final["target"]), values),
            markdown(("measure", *judgements), judged),
        ]
    )


def _final(rows: list[Row], frame: str) -> dict[str, list[Row]]:
    """Per detour, each seed's row with the most episodes."""
    runs = grouped((row for row in rows if row["frame"] == frame), "detour", "seed").values()
    ends = [max(run, key=lambda row: row["scored"]) for run in runs]
    return {detour: group for (detour,), group in grouped(ends, "detour").items()}


def _agreement(final: dict[str, list[Row]], name: str) -> str:
    """Spearman's rank correlation with Table I."""
    pairs = [(mean(final[key], name), h_g) for key, h_g in TABLE_I.items() if key in final]
    return f"{spearmanr(*zip(*pairs, strict=True))[0]:.2f}" if len(pairs) > 2 else ""


def _drift(rows: list[Row], name: str) -> str:
    """How far an early value is from the final one, as a share of the settings' range."""
    values = {detour: mean(ends, name) for detour, ends in _final(rows, "target").items()}
    early = grouped((r for r in rows if (r["frame"], r["scored"]) == ("target", _EARLY)), "detour")
    drifts = [abs(mean(group, name) - values[detour]) for (detour,), group in early.items()]
    spread = max(values.values(), default=0) - min(values.values(), default=0)
    return f"{sum(drifts) / len(drifts) / spread:.0%}" if drifts and spread else ""


def figure(rows: list[Row]) -> Figure:
    picture = Figure(figsize=(13, 8), dpi=90, layout="constrained")
    beside, *panels = picture.subplots(2, 3).flat
    _draw_beside_paper(beside, rows)
    curves = grouped((row for row in rows if row["frame"] == "target"), "detour", "seed")
    colours = {name: colormaps["tab10"](i % 10) for i, name in enumerate(_final(rows, "target"))}
    for axes, (name, title) in zip(panels, MEASURES.items(), strict=True):
        lines = {}
        for (detour, _), run in curves.items():
            sizes, colour = [row["scored"] for row in run], colours[detour]
            (lines[detour],) = axes.plot(sizes, [row[name] for row in run], color=colour)
            if name == "h_g":
                low, high = ([row[end] for row in run] for end in ("low", "high"))
                axes.fill_between(sizes, low, high, color=colour, alpha=0.08, linewidth=0)
        axes.set(title=f"{title}, target frame", xlabel="episodes", xscale="log")
        axes.set_xticks([n for n in (10, 20, 50, 100, 200, 500, 1000) if n <= axes.get_xlim()[1]])
        axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    picture.legend(lines.values(), lines, title="r/k", loc="outside right upper", frameon=False)
    return picture


def _draw_beside_paper(axes: Axes, rows: list[Row]) -> None:
    detours = list(_final(rows, "target"))
    axes.plot(
        detours, [TABLE_I.get(name, math.nan) for name in detours], "k*", ms=11, label="Table I"
    )
    for frame, colour, marker in ("target", "C0", "o"), ("tool", "0.45", "s"), ("base", "0.7", "^"):
        final = _final(rows, frame)
        value, low, high = ([mean(g, c) for g in final.values()] for c in ("h_g", "low", "high"))
        axes.vlines(list(final), low, high, color=colour)
        axes.plot(list(final), value, marker, color=colour, label=f"ours, {frame} frame")
    axes.set(title="H_G, with its 90 % interval", xlabel="r/k")
    axes.tick_params("x", labelsize=9)
    axes.set_ylim(top=axes.get_ylim()[1] + 0.2)  # room for the legend
    axes.legend(loc="upper left", ncols=2, fontsize=8)
