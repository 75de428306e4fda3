"""The options that say how a data set is read, for every command that takes one.

@with_read_options
def info(path: Path, *, options: "ReadOptions") -> None:
    open_dataset(path, options)
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from geoentropy_ros.cli.output import with_progress
from geoentropy_ros.cli.shared_options import with_options
from geoentropy_ros.errors import UserError

if TYPE_CHECKING:
    from geoentropy_ros.datasets.dataset import ReadOptions


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Reading the data")


def _read_options(
    robot: Annotated[
        str | None, _option("NAME|FILE", "The robot's profile, which names a bag's topics.")
    ] = None,
    topic: Annotated[
        list[str] | None,
        _option("ROLE=TOPIC", "Without a profile: a bag's pose, gripper or target. Repeatable."),
    ] = None,
    split: Annotated[
        str,
        _option("METHOD", "Where a long bag is cut: auto, none, gaps, returns or rests."),
    ] = "auto",
    column: Annotated[
        list[str] | None,
        _option("OURS=THEIRS", "The data's own name for a column or key. Repeatable."),
    ] = None,
    urdf: Annotated[
        Path | None, _option("FILE", "The arm's URDF, for data with joint angles only.")
    ] = None,
    tool_link: Annotated[str | None, _option("LINK", "The URDF's link at the tool.")] = None,
    mask: Annotated[
        str | None, _option("NAME", "Read only the demonstrations in this robomimic mask.")
    ] = None,
    episodes: Annotated[
        Path | None, _option("FILE", "Read only the episodes in a list that curate wrote.")
    ] = None,
) -> "ReadOptions":
    from geoentropy_ros.datasets.dataset import ReadOptions
    from geoentropy_ros.episodes.profile import load_profile

    if tool_link and not urdf:
        raise UserError("--tool-link names a link of the arm's URDF. Add --urdf FILE.")
    return ReadOptions(
        robot=load_profile(robot) if robot else None,
        columns=_pairs("--column", column or [], "x=tcp_x"),
        urdf=urdf,
        tool_link=tool_link,
        mask=mask,
        episodes=episodes,
        topics=_pairs("--topic", topic or [], "pose=/arm/pose"),
        split=split.strip().lower(),
        progress=with_progress,
    )


def _pairs(option: str, texts: list[str], example: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise UserError(f"'{text}' is no pair; write it like {option} {example}.")
        if pairs.setdefault(name, value) != value:
            raise UserError(f"{option} names '{name}' twice. Give it once.")
    return pairs


with_read_options = with_options(_read_options)
