"""The one scorer behind the live collector and the audit."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from geoentropy_ros.audit.report import Preview, Report
from geoentropy_ros.audit.scoring import (
    Phase,
    build_report,
    finite,
    overall_estimate,
    resolved_settings,
    stack_phases,
    stack_transits,
)
from geoentropy_ros.audit.selection import Selection, phase_names, select
from geoentropy_ros.audit.summary import (
    EpisodeSummary,
    TransitSummary,
    summarise,
    summarise_transit,
)
from geoentropy_ros.datasets.dataset import Dataset, Progress
from geoentropy_ros.episodes.episode import Episode, UnreadableEpisode
from geoentropy_ros.episodes.settings import EventKind, Frame, Settings
from geoentropy_ros.episodes.transits import Transit

_CURVE_RESOLUTION = 20  # the curve steps by the episodes so far, divided by this


@dataclass(frozen=True, eq=False)
class PhaseTransits:
    """Every scored transit of one phase, oldest first."""

    name: str
    episodes: tuple[str, ...]  # ids
    paths: np.ndarray  # (n, T, 3) where they happened, in the base frame [m]
    shapes: np.ndarray  # (n, T, 3) aligned and scaled
    influences: np.ndarray  # (n,) on the phase's H_G; NaN where undefined
    operators: tuple[str, ...] = ()
    summaries: tuple[TransitSummary, ...] = ()

    @cached_property
    def target_rotations(self) -> np.ndarray:
        """(n, 3, 3) from the target's axes at each transit's end to the base's; NaN if unknown."""
        unknown = np.full((3, 3), np.nan)
        found = [transit.rotations_to_base.get("target", unknown) for transit in self.summaries]
        return np.array(found).reshape(-1, 3, 3)

    @cached_property
    def target_positions(self) -> np.ndarray:
        """(n, 3) where the target was at each transit's end [m]; NaN if unknown."""
        unknown = np.full(3, np.nan)
        found = [transit.target_position for transit in self.summaries]
        return np.array([unknown if at is None else at for at in found]).reshape(-1, 3)


@dataclass(frozen=True)
class CurvePoint:
    episodes: int
    h_g: float
    low: float  # of the interval, whose middle is the corrected value
    high: float


class Scoreboard:
    """The episodes of one data set and their score. Not safe to share between threads."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._episodes: dict[str, EpisodeSummary] = {}
        self._stacked: tuple[Selection, list[Phase]] | None = None  # until the next change
        self._curve: dict[int, CurvePoint] = {}
        self._curve_of: Selection | None = None

    def __len__(self) -> int:
        return len(self._episodes)

    @property
    def frame(self) -> Frame:
        return self._state()[0].frame

    def add(self, episode: Episode | UnreadableEpisode) -> None:
        """Add an episode as the newest. It replaces any with the same id."""
        self.add_summary(summarise(episode, self.settings))

    def add_summary(self, summary: EpisodeSummary) -> None:
        """Add what `summarise` made of an episode, with this board's settings."""
        self.remove(summary.id)
        self._episodes[summary.id] = summary

    def remove(self, episode_id: str) -> None:
        """Forget an episode, if the board has it."""
        self._episodes.pop(episode_id, None)
        self._stacked = None

    def report(self, *, baselines: bool = False) -> Report:
        episodes = list(self._episodes.values())
        return build_report(episodes, *self._state(), self.settings, baselines=baselines)

    def subset(self, ids: Iterable[str]) -> "Scoreboard":
        """A board of some of these episodes, held to the frame and the phases of the whole."""
        board = Scoreboard(resolved_settings(self.settings, self._state()[0]))
        board._episodes = {episode_id: self._episodes[episode_id] for episode_id in ids}
        return board

    def summary(self, episode_id: str) -> EpisodeSummary:
        return self._episodes[episode_id]

    def preview(self, events: tuple[EventKind, ...], transit: Transit) -> Preview | None:
        """The score that the last event's phase would have with `transit`.

        None if the task does not start with these events, or the transit cannot be scored.
        """
        selection, phases = self._state()
        task = self.settings.events
        if task is None:
            task = selection.events or events
        if not events or events != task[: len(events)] or transit.left_out:
            return None
        index, waypoints = len(events) - 1, self.settings.waypoints
        summary = summarise_transit(transit, waypoints)
        has_peers = task == selection.events and bool(selection.scored)
        frame = selection.frame
        if not has_peers and self.settings.frame is None:
            frame = "target" if "target" in summary.rotations_to_base else "base"
        if frame not in summary.rotations_to_base:
            return None
        _, shapes = stack_transits([summary], frame, waypoints)
        name = phase_names(task, self.settings)[index]
        if not has_peers or (scatter := phases[index].scatter) is None:
            return Preview(index, name, 1, math.nan, math.nan)
        h_g, before = float(scatter.with_each(shapes.reshape(1, -1))[0]), phases[index].entropy
        return Preview(index, name, before.n + 1, finite(h_g), finite(h_g - before.h_g))

    def prepare_previews(self) -> None:
        """Do now what the first previews after a change would have to wait for."""
        for phase in self._state()[1]:
            _ = phase.scatter

    def phases(self) -> list[PhaseTransits]:
        selection, phases = self._state()
        members = [[selection.scored[row] for row in phase.rows.tolist()] for phase in phases]
        return [
            PhaseTransits(
                phase.name,
                tuple(episode.id for episode in episodes),
                phase.paths,
                phase.shapes,
                np.where(np.isfinite(phase.entropy.influences), phase.entropy.influences, np.nan),
                tuple(episode.operator for episode in episodes),
                tuple(episode.transits[index] for episode in episodes),
            )
            for index, (phase, episodes) in enumerate(zip(phases, members, strict=True))
        ]

    def curve(self) -> list[CurvePoint]:
        """The score of the first 2, 3, ... scored episodes: every count up to 40, then fewer."""
        selection, phases = self._state()
        unchanged = _shared_episodes(self._curve_of, selection)
        known = {count: point for count, point in self._curve.items() if count <= unchanged}
        self._curve = {
            count: known.get(count) or _curve_point(phases, count)
            for count in _curve_counts(len(selection.scored))
        }
        self._curve_of = selection
        return list(self._curve.values())

    def _state(self) -> tuple[Selection, list[Phase]]:
        if self._stacked is None:
            selection = select(list(self._episodes.values()), self.settings)
            self._stacked = selection, stack_phases(selection, self.settings.waypoints)
        return self._stacked


def score_dataset(
    dataset: Dataset, settings: Settings | None = None, progress: Progress | None = None
) -> Scoreboard:
    """Read and score every episode. What `settings` sets overrides the data set's own."""
    board = Scoreboard(dataset.settings.overridden_by(settings or Settings()))
    label = f"Reading {dataset.path}"
    for episode in progress(dataset, len(dataset), label) if progress else dataset:
        board.add(episode)
    return board


def _shared_episodes(old: Selection | None, new: Selection) -> int:
    """How many scored episodes, from the oldest on, two selections score alike."""
    if old is None or old.frame != new.frame:
        return 0
    pairs = list(zip(old.scored, new.scored, strict=False))
    return next((i for i, (was, now) in enumerate(pairs) if was is not now), len(pairs))


def _curve_counts(episodes: int) -> Iterator[int]:
    """Counts that stay the same as episodes are added, and then `episodes` itself."""
    count = 2
    while count < episodes:
        yield count
        count += max(1, count // _CURVE_RESOLUTION)
    if episodes >= 2:
        yield episodes


def _curve_point(phases: list[Phase], count: int) -> CurvePoint:
    estimate = overall_estimate([phase.within(count) for phase in phases], count)
    return CurvePoint(count, finite(estimate.value), *estimate.interval)
