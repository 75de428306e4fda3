"""An audit as tables, for people."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from rich import box
from rich.table import Column, Table

from geoentropy_ros.audit.findings import Audit, Group, mismatch, name_episodes, short_names
from geoentropy_ros.audit.report import PhaseReport, Report, Score
from geoentropy_ros.cli.output import console, printable
from geoentropy_ros.episodes.faults import LONG_IDLE_S

_MAX_GROUPS = 10

_LEGEND = "corrected: less the bias of a small sample, with its 90 % interval"
_BASELINE_LABELS = {
    "mean_variance": "mean variance",
    "log_det": "log det",
    "participation_ratio": "participation ratio",
    "knn_entropy": "kNN entropy",
}


def print_audits(audits: Sequence[Audit], advice: Sequence[Sequence[str]]) -> None:
    """Print the audits, each with its lines of advice."""
    out = console()
    for audit, lines in zip(audits, advice, strict=True):
        report = audit.report
        out.print(printable(audit.dataset.path), style="bold")
        out.print(
            f"{report.scored} of {len(report.episodes)} episodes scored in the "
            f"{report.settings.frame} frame, at {report.settings.waypoints} waypoints"
        )
        if len(audits) == 1:
            out.print(_phase_table(report))
            for heading, groups in (("operator", audit.by_operator), ("day", audit.by_day)):
                if len(groups) > 1:
                    out.print(_group_table(heading, groups))
        out.print(_findings(audit))
        for line in lines:
            out.print(printable(line), soft_wrap=True)
        out.line()
    if len(audits) > 1:
        out.print(_comparison(audits))
        if differences := mismatch(audits):
            out.print(printable(differences), style="bold")
    out.print(_LEGEND, style="dim")


def _number(value: float, style: str = ".2f") -> str:
    return format(value, style) if math.isfinite(value) else "-"


def _interval(interval: tuple[float, float]) -> str:
    low, high = interval
    return f"{(low + high) / 2:.2f} ± {(high - low) / 2:.2f}" if math.isfinite(low) else "-"


def _add_h_g(table: Table, label: str, scores: Sequence[Score | None]) -> None:
    table.add_row(label, *(_number(s.h_g) if s else "" for s in scores), style="bold")
    table.add_row("  corrected", *(_interval(s.interval) if s else "" for s in scores))


def _score_table(names: Iterable[str], scores: Sequence[Score], *heading: Sequence[str]) -> Table:
    columns = [Column(printable(name), justify="right", overflow="fold") for name in names]
    table = Table(Column(no_wrap=True), *columns, box=box.SIMPLE_HEAD)
    for row in heading:
        table.add_row(*row)
    _add_h_g(table, "H_G", scores)
    table.add_row("straight lines", *(_number(s.straight_line_h_g) for s in scores))
    table.add_row("operator's share", *(_number(s.operator_share) for s in scores))
    table.add_row("  corrected", *(_interval(s.operator_share_interval) for s in scores))
    return table


def _phase_table(report: Report) -> Table:
    phases = report.phases
    counts = [phase.n for phase in phases]
    table = _score_table(
        ["all phases", *(phase.name for phase in phases)],
        [report, *phases],
        ["transits", *map(str, [sum(counts), *counts])],
    )
    table.add_row()
    details = [_details(phase) for phase in phases]
    for label in details[0]:
        table.add_row(label, "", *(_number(values[label], ".4g") for values in details))
    return table


def _details(phase: PhaseReport) -> dict[str, float]:
    baselines = vars(phase.baselines) if phase.baselines else {}
    return {
        "d_eff": phase.d_eff,
        "total variance": phase.total_variance,
        **{_BASELINE_LABELS[name]: value for name, value in baselines.items()},
    }


def _group_table(heading: str, groups: Sequence[Group]) -> Table:
    phases = [printable(phase.name) for phase in groups[0].report.phases]
    names = ["episodes", "H_G", "corrected", *(phases if len(phases) > 1 else ())]
    columns = (Column(name, justify="right", overflow="fold") for name in names)
    table = Table(Column(heading, overflow="fold"), *columns, box=box.SIMPLE_HEAD)
    for group in groups:
        report = group.report
        cells = [str(report.scored), _number(report.h_g), _interval(report.interval)]
        cells += [_number(phase.h_g) for phase in report.phases]
        table.add_row(printable(group.label), *cells[: len(names)])
    return table


def _comparison(audits: Sequence[Audit]) -> Table:
    reports = [audit.report for audit in audits]
    table = _score_table(
        short_names(audits),
        reports,
        ["frame", *(str(report.settings.frame) for report in reports)],
        ["episodes scored", *(str(report.scored) for report in reports)],
    )
    phases = [{(phase.index, phase.name): phase for phase in report.phases} for report in reports]
    for key in sorted({key for by_key in phases for key in by_key}):
        table.add_row()
        _add_h_g(table, f"H_G of {printable(key[1])}", [by_key.get(key) for by_key in phases])
    return table


def _findings(audit: Audit) -> Table:
    unusual = [f"{e.id} ({_number(e.influence, '+.2f')})" for e in audit.outliers]
    idle = [episode.id for episode in audit.idle]
    sections = {
        "Excluded": _lines(audit.exclusions),
        "Stand out": [f"{name_episodes(unusual)}, by influence on H_G"] if unusual else [],
        "Other route": [
            f"{g.label}: {', '.join(g.other_route)}" for g in audit.by_operator if g.other_route
        ],
        "Faults": _lines(audit.faults),
        "Idle start": [f"{name_episodes(idle)}: {LONG_IDLE_S:g} s or more"] if idle else [],
        "Cleaning": _lines(audit.repairs),
        "Notes": audit.notes,
    }
    table = Table.grid(Column(style="bold", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for title, lines in sections.items():
        for index, line in enumerate(lines):
            table.add_row("" if index else title, printable(line))
    return table


def _lines(groups: dict[str, list[str]]) -> Iterator[str]:
    for text, ids in islice(groups.items(), _MAX_GROUPS):
        yield f"{name_episodes(ids)}: {text}"
    if len(groups) > _MAX_GROUPS:
        yield f"and {len(groups) - _MAX_GROUPS} more, which --json lists"
