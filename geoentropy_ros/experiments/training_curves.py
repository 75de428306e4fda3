"""A run's losses as a table and as a picture."""

from collections.abc import Sequence
from pathlib import Path

from geoentropy_ros.durable import write_text
from geoentropy_ros.policy.checkpoint import CurvePoint

TABLE_FILE, PICTURE_FILE = "losses.csv", "losses.png"

_PANELS = {
    "L1 loss, normalised": {"l1": "training", "validation_l1": "validation"},
    "KL divergence": {"kl": "training"},
    "Position error [mm]": {"validation_mm": "validation"},
}
_COLOURS = {"training": "#1f6fb2", "validation": "#e0561b"}


def describe_point(point: CurvePoint) -> str:
    text = f"Step {point.step:,}: L1 {point.l1:.3f}, KL {point.kl:.2g}"
    if point.validation_l1 is None:
        return f"{text}."
    return (
        f"{text}; on held-out episodes L1 {point.validation_l1:.3f}, {point.validation_mm:.1f} mm."
    )


def write_curves(curve: Sequence[CurvePoint], folder: Path) -> None:
    rows = [list(CurvePoint.model_fields)]
    rows += [["" if value is None else f"{value:.7g}" for _, value in point] for point in curve]
    write_text(folder / TABLE_FILE, "".join(",".join(row) + "\n" for row in rows))
    _draw(curve, folder / PICTURE_FILE)


def _draw(curve: Sequence[CurvePoint], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 3.6), dpi=100)
    figure.subplots_adjust(left=0.05, right=0.98, bottom=0.15, top=0.9, wspace=0.22)
    known = {key for key, value in curve[-1] if value is not None}
    panels = {title: lines for title, lines in _PANELS.items() if known & set(lines)}
    for axes, (title, lines) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        for key, label in lines.items():
            if key in known:
                steps, values = [p.step for p in curve], [getattr(p, key) for p in curve]
                axes.plot(steps, values, ".-", color=_COLOURS[label], label=label)
        axes.set(title=title, xlabel="step")
        if "kl" in lines:  # it falls by orders of magnitude
            axes.set_yscale("symlog", linthresh=1e-4)
        axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
    figure.savefig(path)
