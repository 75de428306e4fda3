"""What an audit finds. An undefined number is NaN here, and null in JSON."""

import math
from dataclasses import dataclass, is_dataclass
from datetime import datetime
from typing import Any, Literal

from geoentropy_ros.entropy.baselines import Baselines
from geoentropy_ros.episodes.settings import Settings


@dataclass(frozen=True)
class Score:
    h_g: float  # as the paper defines it
    h_g_corrected: float  # less its small-sample bias
    interval: tuple[float, float]  # 90 %, around the corrected value
    straight_line_h_g: float
    operator_share: float  # h_g less straight_line_h_g
    operator_share_interval: tuple[float, float]  # 90 %, around its corrected value
    note: str  # why a number is undefined, and what was inferred


@dataclass(frozen=True)
class PhaseReport(Score):
    index: int
    name: str
    n: int
    d_eff: float
    total_variance: float
    baselines: Baselines | None = None  # only when asked for


@dataclass(frozen=True)
class Preview:
    """A phase as it would be with one more transit."""

    index: int
    name: str
    n: int
    h_g: float
    influence: float  # h_g, less the phase's present one


@dataclass(frozen=True)
class EpisodeReport:
    id: str
    status: Literal["scored", "excluded"]
    reason: str | None  # why it is excluded
    influence: float  # the overall H_G, less that without this episode
    stands_out: bool  # in some phase, it adds far more than the others
    notes: tuple[str, ...]
    operator: str
    recorded_at: datetime | None
    faults: tuple[str, ...] = ()  # gaps, and dropped or repeated frames
    idle_start_s: float = 0.0


@dataclass(frozen=True)
class Report(Score):
    scored: int
    excluded: int
    phases: tuple[PhaseReport, ...]
    episodes: tuple[EpisodeReport, ...]  # in the order of adding
    settings: Settings  # with the frame and, once they are known, the events resolved


def report_json(report: Report) -> dict[str, Any]:
    """The report as plain values, ready for `json.dumps`."""
    return {name: _plain(value) for name, value in vars(report).items()}


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, Settings):
        return value.model_dump(mode="json")
    if is_dataclass(value):
        return {name: _plain(item) for name, item in vars(value).items()}
    return value
