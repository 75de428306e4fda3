"""What an audit says beyond its score, for the terminal and the page alike."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from geoentropy_ros.audit.report import EpisodeReport, Report
from geoentropy_ros.audit.scoreboard import Scoreboard
from geoentropy_ros.datasets.dataset import Dataset
from geoentropy_ros.entropy.groups import split
from geoentropy_ros.episodes.faults import LONG_IDLE_S

MAX_GROUPS = 40  # the largest ones
_MAX_ROUTES = 2000  # transits per phase whose routes are compared
_MAX_IDS = 10


@dataclass(frozen=True)
class Group:
    """One operator's or one day's episodes."""

    label: str
    report: Report
    other_route: tuple[str, ...]  # the phases in which it keeps apart from all others


@dataclass(frozen=True, eq=False)
class Audit:
    dataset: Dataset
    board: Scoreboard

    @cached_property
    def report(self) -> Report:
        return self.board.report(baselines=True)

    @cached_property
    def by_operator(self) -> list[Group]:
        return self._split(lambda episode: episode.operator)

    @cached_property
    def by_day(self) -> list[Group]:
        return self._split(lambda e: e.recorded_at.date().isoformat() if e.recorded_at else "")

    @property
    def exclusions(self) -> dict[str, list[str]]:
        return grouped((e.reason, e.id) for e in self.report.episodes if e.reason)

    @property
    def repairs(self) -> dict[str, list[str]]:
        return grouped((note, e.id) for e in self.report.episodes for note in e.notes)

    @property
    def outliers(self) -> list[EpisodeReport]:
        return [episode for episode in self.report.episodes if episode.stands_out]

    @property
    def faulty(self) -> list[EpisodeReport]:
        return [episode for episode in self.report.episodes if episode.faults]

    @property
    def idle(self) -> list[EpisodeReport]:
        return [episode for episode in self.report.episodes if episode.idle_start_s >= LONG_IDLE_S]

    @property
    def faults(self) -> dict[str, list[str]]:
        return grouped((fault, e.id) for e in self.faulty for fault in e.faults)

    @property
    def waits(self) -> dict[str, list[str]]:
        """The idle episodes by whole seconds of waiting."""
        waits = ((int(episode.idle_start_s), episode.id) for episode in self.idle)
        return grouped((f"{wait} to {wait + 1} s", episode_id) for wait, episode_id in waits)

    @property
    def notes(self) -> list[str]:
        report = self.report
        of_phases = [
            f"{phase.name}: {phase.note}"
            for phase in report.phases
            if phase.note and phase.note not in report.note and report.scored
        ]
        return [note for note in (report.note, *of_phases, *self.dataset.notes) if note]

    @property
    def why_unscored(self) -> str:
        note, remedy = self.report.note, ""
        if "frame needs" in note:
            remedy = " Use --frame base, which needs none."
        elif "the task has" in note:
            remedy = " Name the events with --events, or score whole motions with --events none."
        return note + remedy

    def _split(self, label_of: Callable[[EpisodeReport], str]) -> list[Group]:
        """The scored episodes by label, in its order. Empty if none has a label."""
        members = grouped((label_of(e), e.id) for e in self.report.episodes if not e.reason)
        if not any(members):
            return []
        members = dict(sorted(list(members.items())[:MAX_GROUPS]))
        share = _MAX_ROUTES // len(members)
        labels = {
            name: label for label, ids in members.items() for name in ids[:: len(ids) // share + 1]
        }
        apart: dict[str, list[str]] = defaultdict(list)
        for phase in self.board.phases():
            rows = np.flatnonzero([name in labels for name in phase.episodes])
            for group in split(phase.shapes[rows], [labels[phase.episodes[row]] for row in rows]):
                apart[group.label] += [phase.name] * group.other_route
        return [
            Group(label or "(not recorded)", self.board.subset(ids).report(), tuple(apart[label]))
            for label, ids in members.items()
        ]


def grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """The episode ids for each text, the commonest text first."""
    groups = defaultdict(list)
    for text, episode_id in pairs:
        groups[text].append(episode_id)
    return dict(sorted(groups.items(), key=lambda item: -len(item[1])))


def name_episodes(ids: Sequence[str]) -> str:
    more = f" and {len(ids) - _MAX_IDS:,} more" if len(ids) > _MAX_IDS else ""
    return f"episode{'s' if len(ids) > 1 else ''} {', '.join(ids[:_MAX_IDS])}{more}"


def short_names(audits: Sequence[Audit]) -> list[str]:
    """The data sets' own names or, where two share one, their paths."""
    names = [audit.dataset.path.resolve().name for audit in audits]
    return names if len(set(names)) == len(names) else [str(a.dataset.path) for a in audits]


def mismatch(audits: Sequence[Audit]) -> str:
    """Why the scores do not compare; empty if they do."""
    reports = [audit.report for audit in audits if audit.report.scored]
    aspects = {
        "frame": [str(report.settings.frame) for report in reports],
        "waypoints": [str(report.settings.waypoints) for report in reports],
        "phases": ["-".join(phase.name for phase in report.phases) for report in reports],
    }
    differences = [
        f"{name} ({', '.join(dict.fromkeys(values))})"
        for name, values in aspects.items()
        if len(set(values)) > 1
    ]
    if not differences:
        return ""
    return f"These scores differ in {' and '.join(differences)}, so they do not compare."
