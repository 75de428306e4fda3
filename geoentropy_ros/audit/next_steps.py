"""What to do about an audit's findings, in plain words and with the command for it."""

import math
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal

import numpy as np

from geoentropy_ros.audit.findings import Audit, mismatch, name_episodes, short_names
from geoentropy_ros.audit.report import Report
from geoentropy_ros.entropy.guidance.band import MIN_TRANSITS, Advice, Band, advise
from geoentropy_ros.entropy.guidance.corridor import Transits
from geoentropy_ros.entropy.guidance.forecast import Curation, curation
from geoentropy_ros.entropy.jackknife import Estimate
from geoentropy_ros.episodes.faults import LONG_IDLE_S

_WIDE_MARGIN, _USEFUL_MARGIN = 0.25, 0.15  # of the interval
_SMALL_SHARE = 0.25  # of H_G; routes that add no more are not worth a change
_ONWARD = "Next, geoentropy train learns a policy from it, and geoentropy convert exports it."


@dataclass(frozen=True)
class Step:
    tone: Literal["act", "note", "good"]
    title: str
    text: str
    command: str = ""


@dataclass(frozen=True)
class Commands:
    """Commands on one data set that read it as the audit did."""

    path: str
    options: Sequence[str] = ()

    def __call__(self, name: str, *arguments: object) -> str:
        path = f"./{self.path}" if self.path.startswith("-") else self.path
        return shlex.join(["geoentropy", name, path, *self.options, *map(str, arguments)])


def next_steps(audit: Audit, band: Band | None, commands: Commands) -> list[Step]:
    """The most pressing first."""
    report = audit.report
    if not math.isfinite(report.h_g):
        return [Step("act", "There is no score yet", audit.why_unscored), *_recording(audit)]
    steps = [
        *([against_band(audit, band, commands)] if band else []),
        *_unusual(audit, commands),
        *_recording(audit),
        *_sample_size(audit),
    ]
    if band is None:
        if not steps:
            text = "No episode stands out or is excluded, and no recording has a fault."
            steps.append(Step("good", "Nothing needs repair", f"{text} {_ONWARD}"))
        text = (
            f"No H_G is best for every task, so {report.h_g:.2f} is neither good nor bad by "
            "itself. Name a data set of this task that trained well, or a range such as 1.2..1.8, "
            "and the audit says whether to vary more or to be more consistent."
        )
        steps.append(
            Step(
                "note", "Choose a target", text, commands("audit", "--target-h-g", "THAT_DATA_SET")
            )
        )
    return steps


def against_band(audit: Audit, band: Band, commands: Commands) -> Step:
    report = audit.report
    low, high = report.interval
    if math.isnan(low) or report.scored < MIN_TRANSITS:
        text = f"Advice needs an interval from {MIN_TRANSITS} episodes or more. {report.note}"
        return Step("note", "Too early to tell", text.strip())
    influences = np.array([e.influence for e in report.episodes if not e.reason])
    advice = advise(Estimate(report.h_g, influences), band)
    found = f"H_G will probably settle between {low:.2f} and {high:.2f}"
    wanted = f"your target of {band.low:.2f} to {band.high:.2f}"
    if advice is Advice.HOLD:
        return Step("good", "Carry on as you are", f"{found}, which fits {wanted}. {_ONWARD}")
    if advice is Advice.TOO_EARLY:
        text = f"{found}, which overlaps {wanted}. More episodes will show whether it is met."
        text += " The unusual episodes widen this range." if audit.outliers else ""
        return Step("note", "Too early to tell", text)

    phases = sorted((p for p in report.phases if math.isfinite(p.h_g)), key=lambda p: p.h_g)
    if advice is Advice.VARY_MORE:
        text = f"{found}, below {wanted}. Collect more episodes, and approach from other sides."
        weakest = f" The {phases[0].name} phase varies least."
    else:
        text = f"{found}, above {wanted}. {_less_variety(report, band)}"
        weakest = f" The {phases[-1].name} phase varies most."
    text += weakest if len(phases) > 1 else ""
    if subset := _subset_within(audit, band):
        keep, h_g = subset.keep, round(subset.h_g, 2)
        text += f" Or train on {keep:,} of these episodes, which meet the target:"
    else:
        keep, h_g = math.ceil(report.scored / 2), round(band.middle, 2)
        text += " Or see how near half of these episodes come:"
    command = commands("curate", "--keep", keep, "--target-h-g", h_g, "--out", "on-target.json")
    return Step("act", advice.value.capitalize(), text, command)


def _less_variety(report: Report, band: Band) -> str:
    route = "Agree on one route for the next episodes."
    if not report.straight_line_h_g > band.high:
        return route
    placement = (
        f"Straight lines between the same ends already give {report.straight_line_h_g:.2f}, "
        "so vary the start and the objects' places less."
    )
    return f"{route} {placement}" if report.operator_share > _SMALL_SHARE else placement


def _subset_within(audit: Audit, band: Band) -> Curation | None:
    ids = (episode.id for episode in audit.report.episodes if not episode.reason)
    index = {episode_id: row for row, episode_id in enumerate(ids)}
    phases = [phase for phase in audit.board.phases() if phase.episodes]
    return curation(
        [Transits(phase.shapes, np.tile(np.eye(3), (len(phase.shapes), 1, 1))) for phase in phases],
        [np.array([index[episode_id] for episode_id in phase.episodes]) for phase in phases],
        band,
        to_go=math.inf,
    )


def comparison(audits: Sequence[Audit]) -> Step:
    if differences := mismatch(audits):
        remedy = "Compare data sets of one task, and audit them with one --frame and --events."
        return Step("act", "Do not compare these scores", f"{differences} {remedy}")
    ranked = sorted(
        (audit.report.h_g_corrected, audit.report.interval, name)
        for audit, name in zip(audits, short_names(audits), strict=True)
        if math.isfinite(audit.report.h_g_corrected)
    )
    if len(ranked) < 2:
        return Step("note", "Too few episodes to compare", "Two data sets need an interval.")
    (least, (_, upper), first), (most, (lower, _), last) = ranked[0], ranked[-1]
    if lower <= upper:
        text = f"The intervals of the most varied, {last}, and the least varied, {first}, overlap."
        return Step("note", "No clear difference in variety", text)
    text = (
        f"Its corrected H_G is {most - least:.2f} higher, and their intervals do not overlap. "
        "Higher is not better by itself: train on each, and make the winner's H_G your target."
    )
    return Step("note", f"{last} is more varied than {first}", text)


def _unusual(audit: Audit, commands: Commands) -> Iterator[Step]:
    if outliers := audit.outliers:
        text = (
            f"Far more unusual than the rest: {name_episodes([e.id for e in outliers])}. "
            "Keep what was meant. To train without the mistakes, make a list for --episodes:"
        )
        command = commands("curate", "--drop-outliers", "--out", "no-outliers.json")
        yield Step("act", f"Look at {_count(len(outliers), 'unusual episode')}", text, command)
    if apart := [group for group in audit.by_operator if group.other_route]:
        who = ", ".join(f"{group.label} ({', '.join(group.other_route)})" for group in apart)
        text = (
            f"The transits of {who} keep apart from everyone else's. "
            "If that is not meant, agree on one route before collecting more."
        )
        yield Step("act", "Compare the operators' routes", text)


def _recording(audit: Audit) -> Iterator[Step]:
    total = len(audit.report.episodes)
    if excluded := audit.report.excluded:
        reason, ids = next(iter(audit.exclusions.items()))
        text = (
            f"They take no part in the score. The commonest reason, for {name_episodes(ids)}: "
            f"{reason.rstrip('.')}. Check whether to record them again."
        )
        yield Step("act", f"Check {_count(excluded, 'excluded episode')} of {total:,}", text)
    if faulty := audit.faulty:
        text = (
            f"Samples are missing or repeated in {name_episodes([e.id for e in faulty])}. "
            "Check cables, rates and the computer's load before the next recording."
        )
        yield Step("act", f"Find the cause of {_count(len(faulty), 'faulty recording')}", text)
    if idle := audit.idle:
        text = (
            f"In {len(idle):,} of {total:,} episodes the arm waits {LONG_IDLE_S:g} s or more "
            f"before it moves, typically {median(e.idle_start_s for e in idle):.1f} s. A policy "
            "can learn to wait for ever, so geoentropy train trims the wait; others may not."
        )
        yield Step("note", "Start moving sooner", text)


def _sample_size(audit: Audit) -> Iterator[Step]:
    report = audit.report
    margin = report.interval[1] - report.h_g_corrected
    if math.isnan(margin):
        yield Step("note", "Collect more episodes", report.note)
    elif margin > _WIDE_MARGIN and not audit.outliers:  # which would widen it by themselves
        needed = 10 * math.ceil(report.scored * (margin / _USEFUL_MARGIN) ** 2 / 10)
        text = (
            f"With {report.scored:,} episodes, H_G is known to ± {margin:.2f}. "
            f"About {needed:,} in all would narrow that to ± {_USEFUL_MARGIN}."
        )
        yield Step("note", "Collect more for a firm score", text)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
