"""Guidance in words and colours, the same in the dashboard, the plain lines and RViz."""

from __future__ import annotations

import math
import shlex
from typing import TYPE_CHECKING

from geoentropy_ros.display import wording
from geoentropy_ros.entropy.guidance.band import Advice

if TYPE_CHECKING:
    from geoentropy_ros.msg import Guidance, OperatorEntropy, PhaseGuidance

# Orange raises H_G and blue lowers it, as among the past transits.
COLOURS = {
    Advice.VARY_MORE.value: (1.0, 0.53, 0.0),
    Advice.BE_MORE_CONSISTENT.value: (0.37, 0.69, 1.0),
    Advice.HOLD.value: (0.37, 0.84, 0.37),
    Advice.TOO_EARLY.value: (0.75, 0.77, 0.82),
}


def to_go(phase: PhaseGuidance) -> str:
    """How far the band is, in a few words."""
    count = phase.episodes_to_go
    if math.isnan(count):
        return "no estimate yet"
    if math.isinf(count):
        return "out of reach"
    if count == 0:
        return "in the band" if phase.advice == phase.HOLD else "in the band so far"
    rounded = count if count < 20 else round(count / 5) * 5 if count < 100 else round(count, -1)
    return f"about {rounded:.0f} episode{'s' * (count > 1)} to go"


def curation(guidance: Guidance, dataset: str) -> str:
    """The command that gets to the band sooner than collecting does, or nothing."""
    if not guidance.curate_keep:
        return ""
    return (
        f"Quicker: geoentropy curate {shlex.quote(dataset or 'PATH')} "
        f"--keep {guidance.curate_keep} --target-h-g {wording.number(guidance.curate_h_g)} "
        "--out curated.json"
    )


def by_operator(guidance: Guidance) -> dict[str, list[OperatorEntropy]]:
    scores: dict[str, list[OperatorEntropy]] = {}
    for score in guidance.operators:
        scores.setdefault(score.operator_name or "(unnamed)", []).append(score)
    return scores


def other_routes(guidance: Guidance) -> list[str]:
    return [
        f"{name} takes another route: {', '.join(phases)}"
        for name, scores in by_operator(guidance).items()
        if (phases := [score.phase for score in scores if score.other_route])
    ]
