"""`geoentropy curate`: a list of the episodes to train on."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from geoentropy_ros.cli.commands.audit import EventsOption, FrameOption
from geoentropy_ros.cli.output import JsonOption, print_json, printable, tell, with_progress
from geoentropy_ros.cli.read_options import with_read_options
from geoentropy_ros.errors import UserError

if TYPE_CHECKING:
    from geoentropy_ros.audit.curation import Curation, Goal
    from geoentropy_ros.datasets.dataset import ReadOptions

_MANY_EPISODES = 500  # from here on, the search can take seconds


@with_read_options
def curate(
    path: Annotated[Path, typer.Argument(help="A data set, in any format that is read.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The list to write, as JSON.")],
    keep: Annotated[int | None, typer.Option(metavar="N", help="How many episodes.")] = None,
    target_h_g: Annotated[
        str | None, typer.Option(metavar="X|lowest|highest", help="The H_G that they should have.")
    ] = None,
    drop_outliers: Annotated[
        bool, typer.Option("--drop-outliers", help="First drop the episodes that stand out.")
    ] = False,
    frame: FrameOption = None,
    events: EventsOption = None,
    as_json: JsonOption = False,
    *,
    options: "ReadOptions",
) -> None:
    """List the episodes to use, for --episodes of audit, convert and train. Deletes nothing."""
    from geoentropy_ros.audit import curation
    from geoentropy_ros.audit.scoreboard import score_dataset
    from geoentropy_ros.datasets.episode_list import check_destination, write_episode_list
    from geoentropy_ros.datasets.formats import open_dataset
    from geoentropy_ros.episodes.settings import read_settings

    if (keep is None) != (target_h_g is None) or (keep is None and not drop_outliers):
        raise UserError(
            "Say what to choose: --keep N together with --target-h-g X|lowest|highest, "
            "or --drop-outliers, or both."
        )
    goal = curation.Goal(keep, _target(target_h_g), drop_outliers)
    overrides = read_settings(frame=frame, events=events)
    check_destination(out)
    board = score_dataset(open_dataset(path, options), overrides, with_progress)
    if len(board) > _MANY_EPISODES:
        tell(f"Choosing among {len(board):,} episodes")
    result = curation.curate(board, goal, str(path.resolve()))
    replaces = out.exists()
    write_episode_list(out, result.listing)

    if as_json:
        print_json(
            {
                "out": str(out),
                "h_g": result.listing.h_g,
                "h_g_before": result.before.h_g,
                "kept": [episode.id for episode in result.after.episodes],
                "outliers": result.outliers,
                "reachable": result.reachable,
            }
        )
    else:
        print(*map(printable, _summary(result, goal)), sep="\n")
        print(printable(f"{'Replaced' if replaces else 'Wrote'} the list {out}."))
        print("Give it to audit, convert or train with --episodes.")
    if result.reachable:
        low, high = result.reachable
        raise UserError(
            f"An H_G of {goal.target_h_g:g} was not reached. {keep} of these episodes "
            f"reach from {low:.2f} to {high:.2f}, and the list holds the nearest set found. "
            "A smaller --keep may reach further."
        )


def _target(text: str | None) -> float:
    from geoentropy_ros.audit.curation import EXTREMES

    if text is None:
        return math.nan
    word = text.strip().lower().replace("−", "-")
    with suppress(ValueError):
        if math.isfinite(value := float(word.replace(",", "."))):
            return value
    if word not in EXTREMES:
        raise UserError(f"--target-h-g takes a number, lowest or highest, not '{text}'.")
    return EXTREMES[word]


def _summary(result: "Curation", goal: "Goal") -> Iterator[str]:
    from geoentropy_ros.audit.findings import name_episodes

    before, after = result.before, result.after
    h_g = f"{after.h_g:.4f}" if math.isfinite(after.h_g) else f"undefined ({after.note})"
    yield (
        f"Kept {after.scored} of {len(before.episodes)} episodes. In the {after.settings.frame} "
        f"frame their H_G is {h_g}; that of all was {before.h_g:.4f}."
    )
    if before.excluded:
        excluded = [episode.id for episode in before.episodes if episode.reason]
        yield f"Excluded by the audit: {name_episodes(excluded)}."
    if goal.drop_outliers:
        yield f"Outliers: {name_episodes(result.outliers) if result.outliers else 'none'}."
