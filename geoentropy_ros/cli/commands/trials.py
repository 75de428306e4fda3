"""`geoentropy trials`: compare checkpoints on an arm, shuffled and blind."""

import secrets
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from geoentropy_ros.cli.output import JsonOption, console, print_json, printable
from geoentropy_ros.errors import UserError

if TYPE_CHECKING:
    from geoentropy_ros.experiments.trials.log import History, Log
    from geoentropy_ros.experiments.trials.report import Report

trials = typer.Typer(help="Compare checkpoints on an arm, blind.", no_args_is_help=True)

FolderArgument = Annotated[Path, typer.Argument(help="The folder of the trials.")]
RoundsOption = Annotated[
    int, typer.Option("--trials", min=1, max=10_000, help="How many for each checkpoint.")
]


@trials.command()
def plan(
    checkpoints: Annotated[list[Path], typer.Argument(help="Folders that `train` wrote.")],
    out: Annotated[Path, typer.Option(help="A new folder for the plan, log and rollouts.")],
    robot: Annotated[str, typer.Option(help="The profile that act_policy runs with.")],
    rounds: RoundsOption = 20,
    placements: Annotated[
        int | None, typer.Option(min=1, help="How many to cycle through. Default: one a round.")
    ] = None,
    phases: Annotated[
        str, typer.Option(help="Up to nine in which a trial can fail.")
    ] = "reach,grasp,move,release",
    task: Annotated[str, typer.Option(help="What is tried, in words.")] = "",
    seed: Annotated[
        int | None, typer.Option(min=0, help="Seed of the order. Default: a random one.")
    ] = None,
) -> None:
    """Check and pin the checkpoints, and draw the order of their trials."""
    from geoentropy_ros.experiments.trials.plan import create_folder, make_plan

    seed = secrets.randbits(32) if seed is None else seed
    made = make_plan(
        checkpoints, robot, rounds, seed, placements=placements, phases=phases.split(","), task=task
    )
    create_folder(out, made)
    for checkpoint in made.checkpoints:
        print(f"{checkpoint.sha256[:12]}  {printable(checkpoint.name)}")
    print(
        f"Trials planned: {len(made.trials())}, on placements 1 to "
        f"{min(placements or rounds, rounds)}. Start act_policy, and then: "
        f"geoentropy trials run {printable(out)}"
    )


@trials.command()
def run(
    folder: FolderArgument,
    operator: Annotated[str, typer.Option(help="Name that is stored with each trial.")] = "",
) -> None:
    """Lead the operator through the trials that are left. act_policy must be running."""
    from geoentropy_ros.experiments.trials.log import Log
    from geoentropy_ros.experiments.trials.recording import ROLLOUTS, apply_changed_verdicts

    with closing(Log(folder)) as log:
        history, rollouts = log.history, folder.absolute() / ROLLOUTS
        try:
            if history.next_trial():
                _lead(log, rollouts, operator)
        except KeyboardInterrupt:
            _print_progress(history, folder)
            raise
        finally:
            apply_changed_verdicts(rollouts, history)
    _print_progress(history, folder)


def _lead(log: "Log", rollouts: Path, operator: str) -> None:
    from geoentropy_ros.experiments.trials.plan import check_unchanged, deployable_profile
    from geoentropy_ros.experiments.trials.run import Run
    from geoentropy_ros.nodes.bringup import executable_path

    plan = log.history.plan
    check_unchanged(plan)
    profile = deployable_profile(plan.robot)
    executable_path("collector")  # says so if ROS is missing
    from geoentropy_ros.nodes.trial_client import trial_client

    collector = {"dataset": str(rollouts), "task": plan.task, "operator": operator}
    with trial_client(profile, {**collector}) as client:
        Run(log, client, operator).lead()


@trials.command()
def extend(folder: FolderArgument, rounds: RoundsOption) -> None:
    """Add trials to a plan. The report says that this was done."""
    from geoentropy_ros.experiments.trials.log import Log
    from geoentropy_ros.experiments.trials.plan import write_plan

    with closing(Log(folder)) as log:
        longer = log.history.plan.extended(rounds)
        write_plan(folder, longer)
    print(f"{log.history.done} of {len(longer.trials())} trials done.")


@trials.command()
def report(
    folder: FolderArgument,
    unblind: Annotated[
        bool, typer.Option("--unblind", help="Tell the checkpoints apart early. This is logged.")
    ] = False,
    picture: Annotated[Path | None, typer.Option(help="Draw into this .png, .pdf or .svg.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Give each checkpoint's success, and compare them round by round."""
    from geoentropy_ros.experiments.trials.log import Log, read_history
    from geoentropy_ros.experiments.trials.report import is_blind, make_report

    if picture and picture.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise UserError(f"--picture takes a .png, .pdf or .svg file, not {picture}.")
    history = read_history(folder)
    if unblind and is_blind(history):
        with closing(Log(folder)) as log:
            log.add("unblinded")
        history = log.history
    made = make_report(history, unblind=unblind)
    if picture:
        from geoentropy_ros.experiments.trials.picture import save_picture

        save_picture(made, picture)
    if as_json:
        print_json(asdict(made))
    else:
        _print_report(made)


def _print_progress(history: "History", folder: Path) -> None:
    step = f"geoentropy trials {'run' if history.next_trial() else 'report'} {printable(folder)}"
    print(f"\n{history.done} of {len(history.trials)} trials done. Next: {step}")


def _print_report(made: "Report") -> None:
    from rich import box
    from rich.table import Column, Table

    from geoentropy_ros.experiments.trials import wording

    numbers = (Column(name, justify="right") for name in ("void", "time", "underruns"))
    name = Column("checkpoint", overflow="fold")
    words = (Column(title, no_wrap=True) for title in ("success", "95% interval"))
    table = Table(name, *words, "failures", *numbers, box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0))
    table.show_edge = table.pad_edge = False
    for result in made.checkpoints:
        table.add_row(
            printable(result.name),
            wording.success(result),
            "{:.0%} to {:.0%}".format(*result.interval),
            "\n".join(f"{printable(phase)} {count}" for phase, count in result.failures.items()),
            str(result.voided),
            "--" if result.median_success_s is None else f"{result.median_success_s:.1f} s",
            str(result.underruns),
        )
    out = console()
    out.print(printable(wording.heading(made)), style="bold")
    out.print(table)
    for line in wording.conclusions(made):
        out.print(printable(line))
