"""What the trials show."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import median
from typing import Any

from geoentropy_ros.experiments.intervals import wilson_interval
from geoentropy_ros.experiments.trials import paired
from geoentropy_ros.experiments.trials.log import Event, History
from geoentropy_ros.experiments.trials.plan import OTHER_PHASE

_POOLED = "all together"


@dataclass(frozen=True)
class Result:
    name: str
    sha256: str | None
    successes: int
    trials: int
    interval: tuple[float, float]
    failures: dict[str, int]  # by phase
    voided: int
    median_success_s: float | None
    underruns: int


@dataclass(frozen=True)
class Comparison:
    ahead: str
    behind: str
    rounds: int  # that both have had
    wins: int  # rounds in which only the one ahead succeeded
    losses: int
    p: float
    p_adjusted: float
    decided: bool
    further_trials: int | None  # of each; None: more than MAX_FURTHER_ROUNDS, or no lead to go by


@dataclass(frozen=True)
class Report:
    task: str
    done: int
    planned: int
    blind: bool
    checkpoints: list[Result]  # one for them all, while it is blind
    comparisons: list[Comparison]
    notes: list[str]
    attempts: list[dict[str, Any]]


def is_blind(history: History) -> bool:
    return len(history.plan.checkpoints) > 1 and history.next_trial() is not None


def make_report(history: History, *, unblind: bool = False) -> Report:
    """Blind, it has no figure per checkpoint: even under an alias, two reports would tell which
    one ran between them.
    """
    plan, blind = history.plan, is_blind(history) and not unblind
    groups: list[list[Event]] = [[] for _ in plan.checkpoints]
    rows = []
    for attempt in history.attempts:
        assert attempt.trial is not None
        trial = history.trials[attempt.trial - 1]
        groups[trial.checkpoint].append(attempt)
        name = None if blind else plan.checkpoints[trial.checkpoint].name
        row = attempt.model_dump(mode="json", exclude={"format_version", "event"})
        rows.append({**row, "placement": trial.placement, "checkpoint": name})
    if blind:
        results, comparisons = [_result(_POOLED, None, history.attempts, plan.phases)], []
    else:
        results = [
            _result(checkpoint.name, checkpoint.sha256, group, plan.phases)
            for checkpoint, group in zip(plan.checkpoints, groups, strict=True)
        ]
        comparisons = _comparisons([result.name for result in results], groups)
    progress = history.done, len(history.trials)
    return Report(plan.task, *progress, blind, results, comparisons, _notes(history), rows)


def _result(name: str, sha256: str | None, group: list[Event], phases: Sequence[str]) -> Result:
    counted = [attempt for attempt in group if attempt.outcome != "void"]
    successes = [attempt for attempt in counted if attempt.outcome == "success"]
    failures = Counter(a.phase or OTHER_PHASE for a in counted if a.outcome == "failure")
    durations = [a.duration_s for a in successes if a.duration_s is not None]
    return Result(
        name,
        sha256,
        len(successes),
        len(counted),
        wilson_interval(len(successes), len(counted)),
        {phase: failures[phase] for phase in (*phases, *failures) if failures[phase]},
        len(group) - len(counted),
        median(durations) if durations else None,
        sum(attempt.underruns or 0 for attempt in counted),
    )


def _comparisons(names: list[str], groups: list[list[Event]]) -> list[Comparison]:
    by_round = [[a.outcome == "success" for a in g if a.outcome != "void"] for g in groups]
    counts = []
    for (ahead, first), (behind, second) in combinations(zip(names, by_round, strict=True), 2):
        shared = list(zip(first, second, strict=False))  # less a round that is half done
        wins, losses = shared.count((True, False)), shared.count((False, True))
        if losses > wins:
            ahead, behind, wins, losses = behind, ahead, losses, wins
        counts.append((ahead, behind, len(shared), wins, losses))
    p_values = [paired.mcnemar_p(wins, losses) for *_, wins, losses in counts]
    comparisons = []
    for count, p, adjusted in zip(counts, p_values, paired.holm(p_values), strict=True):
        *_, rounds, wins, losses = count
        decided, alpha = adjusted <= paired.ALPHA, paired.ALPHA / len(counts)
        further = 0 if decided else paired.further_rounds(wins, losses, rounds, alpha)
        comparisons.append(Comparison(*count, p, adjusted, decided, further))
    return comparisons


def _notes(history: History) -> list[str]:
    plan, notes = history.plan, []
    if history.unblinded_after is not None:
        notes.append(f"The results were unblinded after {history.unblinded_after} trials.")
    if plan.extended_after:
        earlier = " and ".join(map(str, plan.extended_after))
        notes.append(f"The plan was extended from {earlier} trials of each checkpoint.")
    if notes and len(plan.checkpoints) > 1:
        notes.append("Stopping or going on by what the results show makes p too small.")
    if changed := dict.fromkeys(str(a.trial) for a in history.attempts if a.changed_from):
        notes.append(f"The verdict was changed afterwards in trial {', '.join(changed)}.")
    if plan.placements and plan.placements < len(plan.rounds):
        notes.append(f"The placements repeat, so the figures hold for these {plan.placements}.")
    return notes
