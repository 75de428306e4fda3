"""Scores in words, the same in the dashboard, the plain lines and RViz."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from geoentropy_ros.msg import Entropy, Transit

UNDEFINED = "--"


def without_figures(text: str) -> str:
    """What a problem is, less the measurements in it, which change from moment to moment."""
    return re.sub(r"(?<![\w/])[-+]?\d[\d.]*", "", text)


def number(value: float, sign: str = "-") -> str:
    # Adding zero turns -0.00 into 0.00.
    return f"{round(value, 2) + 0.0:{sign}.2f}" if math.isfinite(value) else UNDEFINED


def interval(bounds: Sequence[float]) -> str:
    low, high = map(float, bounds)
    return f"{number(low)} to {number(high)}" if math.isfinite(low + high) else UNDEFINED


def with_margin(value: float, bounds: Sequence[float]) -> str:
    return f"{number(value)} ±{number(bounds[1] - value)}" if math.isfinite(value) else UNDEFINED


def frame(name: str) -> str:
    return f"{name or 'unknown'} frame"


def counts(entropy: Entropy) -> str:
    excluded = f", {entropy.excluded} excluded" if entropy.excluded else ""
    return f"{entropy.scored} scored{excluded}"


def notes(entropy: Entropy) -> list[str]:
    """Why numbers are undefined. What holds for the whole score or every phase is said once."""
    phases_by_note: dict[str, list[str]] = {entropy.note: []}
    for phase in entropy.phases:
        if phase.note not in entropy.note:
            phases_by_note.setdefault(phase.note, []).append(phase.name)
    return [
        f"{', '.join(names)}: {note}" if 0 < len(names) < len(entropy.phases) else note
        for note, names in phases_by_note.items()
        if note
    ]


def provisional(transit: Transit, score_frame: str) -> str:
    phase = transit.provisional
    if not math.isfinite(phase.h_g):
        return f"{phase.name}: no H_G yet; that takes two transits that differ."
    change = f"{number(transit.influence, '+')}, " if math.isfinite(transit.influence) else ""
    return f"{phase.name}: H_G {number(phase.h_g)} if kept ({change}{frame(score_frame)})"
