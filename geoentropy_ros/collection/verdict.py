"""The one line that tells the operator what became of an episode."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from geoentropy_ros.audit.report import Report
from geoentropy_ros.episodes.faults import LONG_IDLE_S

Outcome = Literal["saved", "failed", "discarded", "restored", "interrupted"]


@dataclass(frozen=True)
class Verdict:
    episode: str
    outcome: Outcome
    attention: bool  # it does not count, stands out or has a recording fault
    text: str


def set_aside(episode_id: str, outcome: Outcome, reason: str) -> Verdict:
    text = f"Episode {episode_id} {outcome}: {reason}"
    return Verdict(episode_id, outcome, outcome == "interrupted", text)


def judge(
    episode_id: str, outcome: Outcome, report: Report, transits: int, faults: Sequence[str]
) -> Verdict:
    """The verdict on an episode that is in the data set, and so in `report`."""
    entry = next(entry for entry in reversed(report.episodes) if entry.id == episode_id)
    if entry.status == "excluded":
        findings = [f"not scored, {entry.reason}"]
    else:
        findings = [f"{transits} of {len(report.phases)} transits"]
        if math.isfinite(entry.influence):
            standing = "STANDS OUT" if entry.stands_out else "in line with the others"
            findings.append(f"{standing} (H_G {entry.influence:+.2f})")
    findings += faults or ["no gaps or dropped frames"]
    if entry.idle_start_s >= LONG_IDLE_S:  # no fault, since training trims it
        findings.append(f"idle for the first {entry.idle_start_s:.1f} s")
    unexpected = outcome != "failed" and transits < len(report.phases) + (not report.phases)
    attention = bool(unexpected or entry.stands_out or faults)
    return Verdict(
        episode_id, outcome, attention, f"Episode {episode_id} {outcome}: {'; '.join(findings)}"
    )
