"""`geoentropy pilot`: find the H_G band that suits a task, from one data set and some trials."""

import shlex
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from geoentropy_ros.cli.commands import trials
from geoentropy_ros.cli.commands.audit import EventsOption, FrameOption
from geoentropy_ros.cli.output import JsonOption, print_json, printable, tell, with_progress
from geoentropy_ros.cli.read_options import with_read_options
from geoentropy_ros.errors import needs_extra

if TYPE_CHECKING:
    from geoentropy_ros.datasets.dataset import ReadOptions

pilot = typer.Typer(help="Find the H_G band that suits your task.", no_args_is_help=True)

FolderArgument = Annotated[Path, typer.Argument(help="The pilot's folder.")]


@pilot.command()
@with_read_options
def subsets(
    dataset: Annotated[Path, typer.Argument(help="Both steady and varied demonstrations.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the pilot.")],
    levels: Annotated[int, typer.Option(min=2, max=12, help="How many subsets.")] = 3,
    keep: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Episodes in each. Default: half.")
    ] = None,
    frame: FrameOption = None,
    events: EventsOption = None,
    *,
    options: "ReadOptions",
) -> None:
    """Choose equally large subsets, from the lowest H_G to the highest."""
    from geoentropy_ros.audit.scoreboard import score_dataset
    from geoentropy_ros.datasets.export.atomic import require_free
    from geoentropy_ros.datasets.formats import open_dataset
    from geoentropy_ros.episodes.settings import read_settings
    from geoentropy_ros.experiments.pilot import create_pilot

    require_free(out)
    overrides = read_settings(frame=frame, events=events)
    board = score_dataset(open_dataset(dataset, options), overrides, with_progress)
    made = create_pilot(board, str(dataset.resolve()), out, levels, keep)
    print(f"In the {made.frame} frame:")
    for level in made.levels:
        print(f"{level.name}: {made.keep} episodes, corrected H_G {level.h_g:.2f}")
    print("Next, with the same options for reading:", _command("pilot", "train", out))
    print("Or train them one by one, all with the same options:")
    for level in made.levels:
        chosen = "--episodes", level.episode_list(out), "--out", out / level.name
        print(" ", _command("train", dataset, *chosen))


@pilot.command()
@with_read_options
def train(
    folder: FolderArgument,
    preset: Annotated[str, typer.Option(metavar="small|paper", help="As for train.")] = "small",
    steps: Annotated[int | None, typer.Option(metavar="N", help="Training steps.")] = None,
    seed: Annotated[int, typer.Option(metavar="S", help="Decides every random choice.")] = 0,
    *,
    options: "ReadOptions",
) -> None:
    """Train a policy on each subset. After an interruption, it goes on."""
    from geoentropy_ros.datasets.formats import open_dataset
    from geoentropy_ros.experiments.pilot import read_pilot
    from geoentropy_ros.policy.presets import find_preset

    made = read_pilot(folder)
    recipe = find_preset(preset).with_changes(steps=steps, seed=seed)
    with needs_extra("train"):
        from geoentropy_ros.experiments import training

    plan, reporter = training.Plan(recipe), training.Reporter(tell, with_progress)
    for level in made.levels:
        subset = replace(options, episodes=level.episode_list(folder))
        training.train(
            open_dataset(Path(made.dataset), subset), folder / level.name, plan, reporter
        )
    print("Trained. Next:", _command("pilot", "plan", folder, "--robot", "PROFILE"))


@pilot.command()
def plan(
    folder: FolderArgument,
    robot: Annotated[str, typer.Option(help="The profile that act_policy runs with.")],
    rounds: trials.RoundsOption = 30,
) -> None:
    """Plan blind trials of the levels' policies."""
    from geoentropy_ros.experiments.pilot import TRIALS, trained_checkpoints

    trials.plan(trained_checkpoints(folder), folder / TRIALS, robot, rounds)
    print("After the trials:", _command("pilot", "band", folder))


@pilot.command()
def band(folder: FolderArgument, as_json: JsonOption = False) -> None:
    """Propose the target band from the finished trials, or say that they cannot tell."""
    from geoentropy_ros.experiments.pilot import propose, read_pilot, read_trials
    from geoentropy_ros.experiments.trials import wording

    made = read_pilot(folder)
    proposal = propose(made, read_trials(folder, made))
    if as_json:
        print_json(asdict(proposal) | made.model_dump(include={"frame", "levels"}))
        return
    for level, result in zip(made.levels, proposal.results, strict=True):
        interval = "95% interval {:.0%} to {:.0%}".format(*result.interval)
        verdict = ", ruled out" if level.name in proposal.ruled_out else ""
        print(f"{level.name}: H_G {level.h_g:.2f}, {wording.success(result)}, {interval}{verdict}")
    if proposal.band:
        phases = "/".join(made.levels[0].phases)
        print(printable(f"For {phases}, collect with band:={proposal.band} frame:={made.frame}"))
    else:
        print("These trials cannot tell which H_G is best.")
    for note in proposal.notes:
        print(printable(note))


def _command(*words: object) -> str:
    return printable(shlex.join(["geoentropy", *map(str, words)]))
