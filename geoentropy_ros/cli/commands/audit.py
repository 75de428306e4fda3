"""`geoentropy audit`: the score of stored data sets."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from geoentropy_ros.cli.output import JsonOption, print_json, with_progress
from geoentropy_ros.errors import UserError

if TYPE_CHECKING:
    from geoentropy_ros.audit.report import Report
    from geoentropy_ros.datasets.dataset import Dataset
    from geoentropy_ros.episodes.settings import Settings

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
        metavar="close,open|none",
        help="Gripper events of a complete episode; none scores each whole motion. "
        "Default: as stored with the data, else the commonest sequence.",
    ),
]


def audit(
    paths: Annotated[list[Path], typer.Argument(help="CSV files or recorded data sets.")],
    frame: FrameOption = None,
    events: EventsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score data sets: H_G per phase, its interval, and which episodes count."""
    from geoentropy_ros.audit.report import report_json
    from geoentropy_ros.datasets.formats import open_dataset
    from geoentropy_ros.episodes.settings import read_settings

    overrides = read_settings(frame=frame, events=events)
    datasets = [open_dataset(path) for path in paths]
    audits = [(dataset, _audit(dataset, overrides)) for dataset in datasets]
    failures = [_failure(dataset, report) for dataset, report in audits if not report.scored]
    if as_json:
        documents = [
            {"path": str(dataset.path), **report_json(report), "dataset_notes": dataset.notes}
            for dataset, report in audits
        ]
        print_json(documents if len(documents) > 1 else documents[0])
    elif len(failures) < len(audits):
        from geoentropy_ros.cli.audit_tables import print_audits

        print_audits(audits)
    if failures:
        raise UserError("\n".join(failures))


def _audit(dataset: "Dataset", overrides: "Settings") -> "Report":
    from geoentropy_ros.audit.scoreboard import Scoreboard

    board = Scoreboard(dataset.settings.overridden_by(overrides))
    for episode in with_progress(dataset, len(dataset), f"Reading {dataset.path}"):
        board.add(episode)
    return board.report(baselines=True)


def _failure(dataset: "Dataset", report: "Report") -> str:
    remedy = ""
    if "frame needs" in report.note:
        remedy = " Use --frame base, which needs none."
    elif "the task has" in report.note:
        remedy = " Name the events with --events, or score whole motions with --events none."
    return f"{dataset.path}: {report.note}{remedy}"
