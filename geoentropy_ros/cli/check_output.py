"""What `geoentropy check` prints and writes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import zip_longest
from pathlib import Path
from typing import Any

import yaml
from rich import box
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from geoentropy_ros.cli.output import console, printable
from geoentropy_ros.collection.calibration import GripperRange
from geoentropy_ros.collection.disk import recording_minutes
from geoentropy_ros.episodes.profile import Profile, shipped_profiles
from geoentropy_ros.sensing.health import Finding, Level

Facts = Mapping[str, Any]

_MARKS = {
    Level.OK: Text("ok", "green"),
    Level.WARNING: Text("WARN", "bold yellow"),
    Level.ERROR: Text("FAIL", "bold red"),
}


def findings_document(
    profile: Profile,
    findings: Sequence[Finding],
    topic_facts: Sequence[Facts],
    ranges: Mapping[str, GripperRange],
    free_bytes: int,
    bytes_per_s: float,
) -> dict[str, Any]:
    return {
        "robot": profile.name,
        "ready": all(finding.level < Level.ERROR for finding in findings),
        "findings": [
            {
                "name": each.name,
                "level": each.level.name.lower(),
                "text": each.text,
                **(facts or {}),
            }
            for each, facts in zip_longest(findings, topic_facts)
        ],
        "ranges": {name: asdict(found) for name, found in ranges.items()},
        "disk": {
            "free_bytes": free_bytes,
            "bytes_per_s": round(bytes_per_s),
            "minutes": recording_minutes(free_bytes, bytes_per_s),
        },
    }


def print_findings(
    profile: Profile,
    findings: Sequence[Finding],
    topic_facts: Sequence[Facts],
    profile_lines: str,
    written: Path | None,
) -> None:
    """`topic_facts` belong to the first findings, and were taken while the topics were heard."""
    out = console()
    topics = Table(
        Column("", min_width=4),
        Column(printable(profile.name), overflow="fold"),
        Column("topic and type", overflow="fold"),
        Column("rate", justify="right", no_wrap=True),
        Column("QoS", no_wrap=True),
        Column("clock", justify="right", no_wrap=True),
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=True,
    )
    for finding, facts in zip(findings, topic_facts, strict=False):
        topics.add_row(*_topic_row(finding, facts))
    out.print(topics)

    notes = Table.grid(Column(min_width=4), Column(overflow="fold"), padding=(0, 2))
    for finding in findings:
        if finding.level > Level.OK or finding.stream is None:
            text = Text.assemble((f"{finding.name}: ", "bold"), printable(finding.text))
            notes.add_row(_MARKS[finding.level], text)
    if not profile.gripper:
        notes.add_row("note", "The profile has no gripper, so no episode is cut at a grasp.")
    if not profile.cameras:
        notes.add_row("note", "The profile has no camera. A policy needs one: docs/cameras.md.")
    out.print(Padding(notes, (0, 1), expand=False))

    if profile_lines and written:
        out.print(f"\nWrote {printable(written)}. Pass it as the robot from now on.")
    elif profile_lines:
        out.print("\nA profile with the measured range, which --write FILE saves:\n")
        out.print(profile_lines, style="cyan", end="", soft_wrap=True)
    errors, warnings = (sum(f.level == n for f in findings) for n in (Level.ERROR, Level.WARNING))
    if errors:
        out.print(f"\nNot ready: {errors} to put right.", style="bold red")
    elif warnings:
        out.print(f"\nReady to collect, with {warnings} to look into.", style="bold yellow")
    else:
        out.print("\nReady to collect.", style="bold green")


def profile_text(
    robot: str, profile: Profile, ranges: Mapping[str, GripperRange], file: Path | None
) -> str:
    """A profile that extends `robot` with measured ranges. A data set's is written out whole."""
    data: dict[str, Any] = {"extends": robot.lower()}
    if not robot:
        data = profile.model_dump(mode="json", exclude_defaults=True)
    elif robot.lower() not in shipped_profiles():
        folder = file.resolve().parent if file else Path.cwd()
        data = {"extends": os.path.relpath(Path(robot).expanduser().resolve(), folder)}
    for name, found in ranges.items():
        data[name] = {**data.get(name, {}), "open": found.open, "closed": found.closed}
    return yaml.safe_dump(data, sort_keys=False, default_flow_style=None)


def _topic_row(finding: Finding, facts: Facts) -> list[Text | str]:
    is_unused = finding.level == Level.OK and not facts["type"]
    kind = facts["type"] or (finding.text if is_unused else "not subscribed to")
    offset_s = facts["clock_offset_s"]
    return [
        Text("-", "dim") if is_unused else _MARKS[finding.level],
        finding.name.replace("commanded_", "commanded\n"),
        Text.assemble(facts["topic"], "\n", (kind, "dim")),
        f"{facts['rate_hz']:.0f} Hz" if facts["type"] else "",
        (facts["qos"] or "").replace(", ", "\n"),
        "" if offset_s is None else _duration(offset_s),
    ]


def _duration(seconds: float) -> str:
    return f"{round(seconds * 1000):+d} ms" if abs(seconds) < 10 else f"{seconds:+.3g} s"
