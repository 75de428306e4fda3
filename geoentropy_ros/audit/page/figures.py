"""The numbers behind the page's figures, cut down to what a reader can take in."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from geoentropy_ros.audit.findings import Audit
from geoentropy_ros.audit.page.axis import Axis
from geoentropy_ros.audit.page.thumbnails import Thumbnail, clips, stills
from geoentropy_ros.audit.report import EpisodeReport
from geoentropy_ros.audit.scoreboard import CurvePoint, PhaseTransits
from geoentropy_ros.entropy.guidance.band import Band
from geoentropy_ros.entropy.shapes import resample
from geoentropy_ros.errors import UserError

MAX_PHASES = 12
_ADDING, _TYPICAL = 6, 2  # episodes shown from either end of the influences
_MAX_LINES, _MAX_LINES_IN_ALL = 160, 640  # per phase, and per data set
_POINTS = 36  # per line
_BARS, _MODES = 10, 3


@dataclass(frozen=True)
class Card:
    """An influential episode, shown by its most influential transit."""

    episode: EpisodeReport
    phase: int
    pictures: Sequence[Thumbnail] = ()
    videos: Sequence[Thumbnail] = ()  # if it stands out
    problem: str = ""  # why there are none


@dataclass(frozen=True)
class Curves:
    x: Axis
    y: Axis
    lines: list[dict[str, str]]  # SVG points of `h_g`, `corrected` and `interval`


def cards(audit: Audit, phases: Sequence[PhaseTransits]) -> list[Card]:
    known = [e for e in audit.report.episodes if e.stands_out or math.isfinite(e.influence)]
    known.sort(key=lambda e: (not e.stands_out, -e.influence))
    shown = known[:_ADDING] + known[_ADDING:][-_TYPICAL:]
    return [card for episode in shown if (card := _card(audit, episode, phases))]


def _card(audit: Audit, episode: EpisodeReport, phases: Sequence[PhaseTransits]) -> Card | None:
    influences = {
        index: abs(phase.influences[phase.episodes.index(episode.id)])
        for index, phase in enumerate(phases)
        if episode.id in phase.episodes
    }
    if not influences:
        return None
    index = max(influences, key=influences.__getitem__)
    transit = audit.board.summary(episode.id).transits[index]
    try:
        whole = audit.dataset.load(episode.id)
        # Halfway along the path, since halfway in time may be in a wait.
        during = np.flatnonzero((whole.pose.t >= transit.start_t) & (whole.pose.t <= transit.end_t))
        offsets = whole.pose.positions[during] - transit.waypoints[len(transit.waypoints) // 2]
        distances = np.nan_to_num(np.linalg.norm(offsets, axis=1), nan=np.inf)
        halfway = whole.pose.t[during[distances.argmin()]] if len(during) else transit.start_t
        pictures = list(stills(whole, [halfway, transit.end_t]))
        return Card(episode, index, pictures, list(clips(whole)) if episode.stands_out else ())
    except UserError as error:
        return Card(episode, index, problem=str(error))


def bundles(phases: Sequence[PhaseTransits], shown: Sequence[Card]) -> list[dict[str, Any]]:
    """Per phase: the transits to draw, the spectrum and the main modes, ready for JSON."""
    limit = min(_MAX_LINES, _MAX_LINES_IN_ALL // max(1, len(phases)))
    wanted = {card.episode.id for card in shown}
    return [_bundle(phase, limit, wanted) for phase in phases]


def _bundle(phase: PhaseTransits, limit: int, wanted: set[str]) -> dict[str, Any]:
    count, influences = len(phase.episodes), np.nan_to_num(phase.influences)
    # Evenly spread over the influences, with both extremes and the highest on top.
    ranks = set(np.linspace(0, count - 1, min(count, limit)).round().astype(int).tolist())
    lines = [
        {
            "id": phase.episodes[row],
            "operator": phase.operators[row],
            "influence": float(f"{influences[row]:.3g}"),
            "points": _points(phase.shapes[row]),
        }
        for rank, row in enumerate(np.argsort(influences))
        if rank in ranks or phase.episodes[row] in wanted
    ]
    bundle: dict[str, Any] = {"lines": lines, "shares": [], "modes": []}
    if np.isfinite(phase.influences).any():
        mean = phase.shapes.mean(axis=0)
        centred = (phase.shapes - mean).reshape(count, -1)
        _, singular, directions = np.linalg.svd(centred, full_matrices=False)
        shares = singular**2 / (singular**2).sum()
        swings = 2 * singular[:_MODES, None] * directions[:_MODES] / math.sqrt(count - 1)
        bundle["shares"] = shares[: min(_BARS, count - 1)].round(5).tolist()
        bundle["modes"] = [
            [_points(mean + side * swing.reshape(-1, 3)) for side in (-1, 1, 0)]
            for swing in swings[: count - 1]
        ]
    return bundle


def _points(shape: np.ndarray) -> list[int]:
    """x, y, z, x, ... in thousandths of the reach."""
    return (1000 * resample(shape, _POINTS)).round().astype(int).ravel().tolist()


def curves(series: Sequence[Sequence[CurvePoint]], band: Band | None) -> Curves:
    # The first points lie so far off that they would flatten the rest.
    values = [point.h_g for curve in series for point in curve[len(curve) // 10 :]]
    values += [end for c in series for point in c[len(c) // 4 :] for end in (point.low, point.high)]
    x = Axis([0, *(curve[-1].episodes for curve in series if curve)], 44, 620, min_step=1)
    y = Axis([*values, *((band.low, band.high) if band else ())], 250, 10)

    def points(pairs: Sequence[tuple[int, float]]) -> str:
        return " ".join(f"{x(n)},{y(value)}" for n, value in pairs if math.isfinite(value))

    lines = [
        {
            "h_g": points([(p.episodes, p.h_g) for p in curve]),
            "corrected": points([(p.episodes, (p.low + p.high) / 2) for p in curve]),
            "interval": points(
                [(p.episodes, p.low) for p in curve] + [(p.episodes, p.high) for p in curve[::-1]]
            ),
        }
        for curve in series
    ]
    return Curves(x, y, lines)
