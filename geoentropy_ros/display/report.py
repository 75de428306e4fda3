"""The latest score as a JSON file, for programs that follow the monitor."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from geoentropy_ros.msg import Entropy, PhaseEntropy


def write_report(entropy: Entropy, path: Path) -> None:
    """Replace `path` in one step, so that a reader never sees half a report."""
    report = {
        **_values(entropy),
        "phases": [
            {
                "index": phase.index,
                "name": phase.name,
                "n": phase.n,
                **_values(phase),
                "d_eff": _number(phase.d_eff),
                "total_variance": _number(phase.total_variance),
            }
            for phase in entropy.phases
        ],
        "scored": entropy.scored,
        "excluded": entropy.excluded,
        "settings": {"frame": entropy.frame, "waypoints": entropy.waypoints},
    }
    draft = path.with_name(f".{path.name}.part")
    draft.write_text(json.dumps(report, indent=2) + "\n")
    draft.replace(path)


def _values(score: Entropy | PhaseEntropy) -> dict[str, Any]:
    return {
        "h_g": _number(score.h_g),
        "h_g_corrected": _number(score.h_g_corrected),
        "interval": [_number(bound) for bound in score.interval],
        "straight_line_h_g": _number(score.straight_line_h_g),
        "operator_share": _number(score.operator_share),
        "note": score.note or None,
    }


def _number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
