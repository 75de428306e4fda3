"""Guidance for a whole data set: the advice per phase, and the paths for the next transit."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from geoentropy_ros.entropy.groups import Group, split
from geoentropy_ros.entropy.guidance.band import Advice, Band, advise, can_steer, mean_band
from geoentropy_ros.entropy.guidance.corridor import Placement, Transits, corridor
from geoentropy_ros.entropy.guidance.forecast import Curation, curation, episodes_to_go, horizon
from geoentropy_ros.entropy.guidance.steering import suggest
from geoentropy_ros.entropy.guidance.targets import Ends, typical
from geoentropy_ros.entropy.shapes import rotation_matrix

if TYPE_CHECKING:
    from geoentropy_ros.msg import History, PhaseShapes

_NEAR_M = 0.05  # a hand this near a place is there
_MOVED_M, _TURNED = 0.01, 0.05  # less than this is jitter, and leaves a plan as it is


@dataclass(frozen=True, eq=False)
class Phase:
    name: str
    episodes: Sequence[str]
    operators: Sequence[str]
    transits: Transits
    ends: Ends | None  # None without transits
    turns: bool  # the score's frame is the target's

    @classmethod
    def of(cls, phase: PhaseShapes, history: History) -> Phase:
        """A phase whose arrays are not finite, or disagree in length, has no transits."""
        count, waypoints = len(phase.episodes), max(history.waypoints, 2)
        fields = phase.paths, phase.rotations, phase.target_positions, phase.target_rotations
        shapes = (waypoints, 3), (3, 3), (3,), (3, 3)
        arrays = [np.asarray(field, dtype=float) for field in fields]
        sizes = [count * math.prod(shape) for shape in shapes]
        if [a.size for a in arrays] != sizes or not np.isfinite(np.concatenate(arrays[:2])).all():
            count, arrays = 0, [np.empty(0)] * 4
        paths, rotations, *target = (
            array.reshape(count, *shape) for array, shape in zip(arrays, shapes, strict=True)
        )
        return cls(
            phase.name,
            phase.episodes[:count],
            phase.operators[:count],
            Transits(paths, rotations),
            Ends(paths, *target) if count else None,
            history.frame == "target",
        )

    def by_operator(self) -> list[Group]:
        return split(self.transits.entropy.shapes, self.operators)


@dataclass(frozen=True)
class Outlook:
    name: str
    band: Band
    advice: Advice
    h_g_corrected: float
    episodes_to_go: float
    note: str  # why the band is out of reach


@dataclass(frozen=True, eq=False)
class Present:
    """Hand and target, in the base frame. What is unknown is NaN."""

    phase: int  # the one under way, or the next
    start: np.ndarray | None  # (3,) where its transit began; None between episodes
    hand: np.ndarray  # (3,)
    target: np.ndarray  # (7,) x, y, z, qx, qy, qz, qw


@dataclass(frozen=True, eq=False)
class Plan:
    phase: Phase
    band: Band
    advice: Advice
    placement: Placement
    corridor: np.ndarray  # (K, T, 3) [m]
    path: np.ndarray | None  # (T, 3); None while there are too few transits to steer by


def outlook(phase: Phase, band: Band, misses_m: Sequence[float] = ()) -> Outlook:
    entropy = phase.transits.entropy
    advice = advise(entropy.estimate, band)
    to_go, note = episodes_to_go(phase.transits, band, misses_m, turns=phase.turns), ""
    if to_go == math.inf and advice == Advice.TOO_EARLY:
        to_go = math.nan  # the score may be in the band already
    elif to_go == math.inf:
        if entropy.h_g_corrected < band.low:
            note = "paths near the known ones cannot vary that much; vary the placement"
        elif entropy.placement_varies and entropy.straight_line_h_g > band.high:
            note = f"placement alone gives {entropy.straight_line_h_g:.2f}; vary it less"
        else:
            note = f"more than {horizon(entropy.n)} episodes would be needed"
    return Outlook(phase.name, band, advice, entropy.h_g_corrected, to_go, note)


def quicker_curation(phases: Sequence[Phase], outlooks: Sequence[Outlook]) -> Curation | None:
    """Curation moves the overall score, so it cannot serve phases that want opposite things."""
    if len({each.advice for each in outlooks} & {Advice.VARY_MORE, Advice.BE_MORE_CONSISTENT}) != 1:
        return None
    rows: dict[str, int] = {}
    members = [
        np.array([rows.setdefault(name, len(rows)) for name in phase.episodes], dtype=int)
        for phase in phases
    ]
    band = mean_band([each.band for each in outlooks], [len(each) for each in members])
    to_go = np.nanmax([0, *(each.episodes_to_go for each in outlooks)])
    return curation([phase.transits for phase in phases], members, band, to_go)


def plan(phase: Phase, band: Band, now: Present, before: Plan | None) -> Plan | None:
    """The paths to show. They stay `before` until the ends really move."""
    if phase.ends is None:
        return None
    past = phase.transits
    rotation = _rotation(now.target[3:])
    end = phase.ends.at(now.target[:3], rotation)
    same = before if before and before.phase is phase and before.band == band else None
    if end is not None and now.start is not None and _near(end, now.hand):
        if same:  # the hand has arrived, or the target is the thing that it carries
            return same
        end = None
    turns = end is not None and phase.turns and np.isfinite(rotation).all()
    placement = Placement(
        _start(past, now), phase.ends.typical if end is None else end, rotation if turns else None
    )
    if same and _alike(same.placement, placement):
        return same
    if math.dist(placement.start, placement.end) < _MOVED_M:
        return None
    near, estimate = corridor(past, placement), past.entropy.estimate
    path = suggest(past, near, band) if can_steer(estimate) else None
    return Plan(phase, band, advise(estimate, band), placement, near.paths, path)


def _start(past: Transits, now: Present) -> np.ndarray:
    """Between episodes the hand may be on its way home, and is no start until it gets there."""
    if now.start is not None and np.isfinite(now.start).all():
        return now.start
    starts = past.paths[:, 0]
    return now.hand if _near(starts, now.hand) else typical(starts)


def _near(points: np.ndarray, hand: np.ndarray) -> bool:
    return bool((np.linalg.norm(points - hand, axis=-1) < _NEAR_M).any())


def _rotation(quaternion: np.ndarray) -> np.ndarray:
    is_known = np.isfinite(quaternion).all() and quaternion.any()
    return rotation_matrix(quaternion) if is_known else np.full((3, 3), np.nan)


def _alike(old: Placement, new: Placement) -> bool:
    if old.rotation is None or new.rotation is None:
        turned = old.rotation is not new.rotation
    else:
        turned = bool(np.linalg.norm(old.rotation - new.rotation) > _TURNED)
    return not turned and math.dist(old.start, new.start) + math.dist(old.end, new.end) < _MOVED_M
