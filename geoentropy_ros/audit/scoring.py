"""The scores of a selection of episodes, and the report on them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from geoentropy_ros.audit.report import EpisodeReport, PhaseReport, Report, Score
from geoentropy_ros.audit.selection import Selection
from geoentropy_ros.audit.summary import EpisodeSummary, TransitSummary
from geoentropy_ros.entropy.jackknife import Estimate, stands_out, weighted_average
from geoentropy_ros.entropy.measure import GeometricEntropy
from geoentropy_ros.entropy.shapes import align
from geoentropy_ros.entropy.spectrum import Scatter
from geoentropy_ros.episodes.settings import Frame, Settings


@dataclass(frozen=True, eq=False)
class Phase:
    """One phase's usable transits, stacked."""

    name: str
    rows: np.ndarray  # (n,) ascending index of each transit's episode among the scored ones
    paths: np.ndarray  # (n, T, 3)
    shapes: np.ndarray  # (n, T, 3)

    @cached_property
    def entropy(self) -> GeometricEntropy:
        return GeometricEntropy(self.shapes)

    @cached_property
    def scatter(self) -> Scatter | None:
        return Scatter(self.entropy.descriptors) if len(self.rows) else None

    def within(self, episodes: int) -> "Phase":
        """The part that belongs to the first few scored episodes."""
        n = int(np.searchsorted(self.rows, episodes))
        if n == len(self.rows):
            return self
        return Phase(self.name, self.rows[:n], self.paths[:n], self.shapes[:n])


def stack_transits(
    transits: Sequence[TransitSummary], frame: Frame, waypoints: int
) -> tuple[np.ndarray, np.ndarray]:
    """The (n, T, 3) paths and shapes."""
    paths = np.array([transit.waypoints for transit in transits]).reshape(-1, waypoints, 3)
    rotations = np.array([transit.rotations_to_base[frame] for transit in transits])
    return paths, align(paths, rotations.reshape(-1, 3, 3))


def stack_phases(selection: Selection, waypoints: int) -> list[Phase]:
    phases = []
    for index, name in enumerate(selection.names):
        transits = [episode.transits[index] for episode in selection.scored]
        rows = [row for row, transit in enumerate(transits) if not transit.left_out]
        stacked = stack_transits([transits[row] for row in rows], selection.frame, waypoints)
        phases.append(Phase(name, np.array(rows, dtype=int), *stacked))
    return phases


def overall_estimate(phases: Sequence[Phase], episodes: int) -> Estimate:
    estimates = [phase.entropy.estimate for phase in phases]
    return weighted_average(estimates, [phase.rows for phase in phases], episodes)


def finite(value: float) -> float:
    return float(value) if math.isfinite(value) else math.nan


def phase_report(
    index: int, name: str, entropy: GeometricEntropy, *, baselines: bool = False
) -> PhaseReport:
    note = _shortfall(entropy)
    if math.isfinite(entropy.h_g) and not entropy.placement_varies:
        note += " Placement adds nothing: the direction from start to end barely varies."
    score = _score(entropy.estimate, entropy.straight_line, entropy.operator_share, note.strip())
    return PhaseReport(
        **vars(score),
        index=index,
        name=name,
        n=entropy.n,
        d_eff=entropy.d_eff,
        total_variance=entropy.total_variance,
        baselines=entropy.baselines if baselines else None,
    )


def build_report(
    episodes: Sequence[EpisodeSummary],
    selection: Selection,
    phases: Sequence[Phase],
    settings: Settings,
    *,
    baselines: bool,
) -> Report:
    count, members = len(selection.scored), [phase.rows for phase in phases]
    overall = overall_estimate(phases, count)
    score = _score(
        overall,
        weighted_average([phase.entropy.straight_line for phase in phases], members, count),
        weighted_average([phase.entropy.operator_share for phase in phases], members, count),
        " ".join([*_overall_notes(selection, phases), *selection.notes]),
    )
    unusual = np.zeros(count, dtype=bool)
    for phase in phases:
        unusual[phase.rows] |= stands_out(phase.entropy.influences)
    verdicts = zip(map(finite, overall.influences.tolist()), unusual.tolist(), strict=True)
    return Report(
        **vars(score),
        scored=count,
        excluded=len(episodes) - count,
        phases=tuple(
            phase_report(index, phase.name, phase.entropy, baselines=baselines)
            for index, phase in enumerate(phases)
        ),
        episodes=tuple(
            _episode_report(
                episode, selection, reason, *((math.nan, False) if reason else next(verdicts))
            )
            for episode, reason in zip(episodes, selection.reasons, strict=True)
        ),
        settings=resolved_settings(settings, selection),
    )


def resolved_settings(settings: Settings, selection: Selection) -> Settings:
    return settings.model_copy(update={"frame": selection.frame, "events": selection.events})


def _score(h_g: Estimate, straight_line: Estimate, share: Estimate, note: str) -> Score:
    return Score(
        h_g=finite(h_g.value),
        h_g_corrected=h_g.corrected,
        interval=h_g.interval,
        straight_line_h_g=finite(straight_line.value),
        operator_share=finite(share.value),
        operator_share_interval=share.interval,
        note=note,
    )


def _episode_report(
    episode: EpisodeSummary,
    selection: Selection,
    reason: str | None,
    influence: float,
    unusual: bool,
) -> EpisodeReport:
    notes = episode.notes
    if not reason:
        for name, transit in zip(selection.names, episode.transits, strict=True):
            if transit.left_out:
                notes += (f"left out the {name} transit: {transit.left_out}",)
    return EpisodeReport(
        id=episode.id,
        status="excluded" if reason else "scored",
        reason=reason,
        influence=influence,
        stands_out=unusual,
        notes=notes,
        operator=episode.operator,
        recorded_at=episode.recorded_at,
        faults=episode.faults,
        idle_start_s=episode.idle_start_s,
    )


def _shortfall(entropy: GeometricEntropy) -> str:
    """Why a phase has no H_G or no interval; empty if it has both."""
    if entropy.n < 2:
        return f"Too few transits ({entropy.n}): H_G needs at least 2."
    if entropy.h_g == -math.inf:
        return "The transits are identical in shape, so H_G is undefined."
    if entropy.n == 2:
        return "Too few transits (2): an interval needs at least 3."
    if not entropy.estimate.has_interval:
        return "All transits but one are identical in shape, so there is no interval."
    return ""


def _overall_notes(selection: Selection, phases: Sequence[Phase]) -> list[str]:
    if not selection.scored:
        return []  # the selection says why
    notes = [_shortfall(phase.entropy) for phase in phases]
    if len(set(notes)) == 1:
        return notes[:1] if notes[0] else []
    return [f"{phase.name}: {note}" for phase, note in zip(phases, notes, strict=True) if note]
