"""`geoentropy audit`: the score of stored data sets."""

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from geoentropy_ros.cli.output import JsonOption, print_json, tell, with_progress
from geoentropy_ros.cli.read_options import with_read_options
from geoentropy_ros.errors import UserError

if TYPE_CHECKING:
    from geoentropy_ros.audit.findings import Audit
    from geoentropy_ros.datasets.dataset import ReadOptions
    from geoentropy_ros.entropy.guidance.band import Band

_OWN_PARAMETERS = ("paths", "target_h_g", "html", "as_json")
_GROUP_KEYS = ("scored", "h_g", "h_g_corrected", "interval", "straight_line_h_g", "phases")

FrameOption = Annotated[
    str | None,
    typer.Option(
        metavar="target|tool|base",
        help="Axes that transits are turned into. Default: as stored with the data, "
        "else the target's if it has one, else the base's.",
    ),
]
EventsOption = Annotated[
    str | None,
    typer.Option(
        metavar="close,open|none|pauses",
        help="Gripper events of a complete episode; none scores each whole motion, and "
        "pauses cuts it at pauses and sharp turns. "
        "Default: as stored with the data, else the commonest sequence.",
    ),
]


@with_read_options
def audit(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(help="Data sets, in any format that is read.")],
    frame: FrameOption = None,
    events: EventsOption = None,
    target_h_g: Annotated[
        str | None,
        typer.Option(
            metavar="X|LOW..HIGH|PATH",
            help="A value, a range or a data set to aim for: says whether to vary more or less.",
        ),
    ] = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a page that opens offline.")
    ] = None,
    as_json: JsonOption = False,
    *,
    options: "ReadOptions",
) -> None:
    """Score data sets: H_G per phase, its interval, and which episodes count."""
    from geoentropy_ros.audit.findings import Audit
    from geoentropy_ros.audit.scoreboard import score_dataset
    from geoentropy_ros.datasets.formats import open_dataset
    from geoentropy_ros.episodes.settings import read_settings

    overrides = read_settings(frame=frame, events=events)
    target = _target(target_h_g) if target_h_g else None
    if html:
        from geoentropy_ros.audit.page.render import check_destination, write_page

        check_destination(html)
    datasets = [open_dataset(path, options) for path in paths]
    audits = [Audit(data, score_dataset(data, overrides, with_progress)) for data in datasets]
    if isinstance(target, Path):
        data = open_dataset(target, replace(options, episodes=None, mask=None))
        target = _band_like(Audit(data, score_dataset(data, overrides, with_progress)), audits)
    failures = [f"{a.dataset.path}: {a.why_unscored}" for a in audits if not a.report.scored]
    repeated = _reading_options(context)
    if html:
        write_page(html, audits, target, repeated)
    advice = [_advice(audit, target, repeated) for audit in audits]
    if as_json:
        documents = list(map(_document, audits, advice))
        print_json(documents if len(documents) > 1 else documents[0])
    elif len(failures) < len(audits):
        from geoentropy_ros.cli.audit_tables import print_audits

        print_audits(audits, advice)
    if html:
        tell(f"Wrote {html}")
    if failures:
        raise UserError("\n".join(failures))


def _target(text: str) -> "Band | Path | None":
    from geoentropy_ros.display.bands import parse_band

    target = parse_band(text)
    return target if isinstance(target, Path) else target.overall


def _band_like(model: "Audit", audits: list["Audit"]) -> "Band":
    from geoentropy_ros.audit.findings import mismatch
    from geoentropy_ros.entropy.guidance.band import Band

    problem = model.report.note if math.isnan(model.report.h_g_corrected) else ""
    if problem := problem or mismatch([model, *audits]):
        raise UserError(f"{model.dataset.path} cannot be the target. {problem}")
    return Band(*model.report.interval)


def _reading_options(context: typer.Context) -> list[str]:
    """The options that another command needs to read and score the data in the same way."""
    words = []
    for parameter in context.command.params:
        given = context.params.get(str(parameter.name))
        if given and given != parameter.default and parameter.name not in _OWN_PARAMETERS:
            for value in given if isinstance(given, tuple | list) else [given]:
                words += [parameter.opts[0], str(value)]
    return words


def _advice(audit: "Audit", band: "Band | None", options: list[str]) -> list[str]:
    if band is None:
        return []
    from geoentropy_ros.audit.next_steps import Commands, against_band

    step = against_band(audit, band, Commands(str(audit.dataset.path), options))
    return [f"{step.title}. {step.text}", *filter(None, [step.command])]


def _document(audit: "Audit", advice: list[str]) -> dict[str, object]:
    from geoentropy_ros.audit.findings import Group
    from geoentropy_ros.audit.report import report_json

    def group_json(group: Group) -> dict[str, object]:
        score = report_json(replace(group.report, episodes=()))
        brief = {key: score[key] for key in _GROUP_KEYS}
        return {"name": group.label, **brief, "other_route": group.other_route}

    return {
        "path": str(audit.dataset.path),
        **report_json(audit.report),
        "operators": list(map(group_json, audit.by_operator)),
        "days": list(map(group_json, audit.by_day)),
        "dataset_notes": audit.dataset.notes,
        "advice": " ".join(advice) or None,
    }
