"""`geoentropy sim`: record demonstrations and run trials with a simulated arm."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from geoentropy_ros.cli.output import JsonOption, print_json, printable, with_progress
from geoentropy_ros.errors import UserError

if TYPE_CHECKING:
    from geoentropy_ros.sim.simulation import Controller

sim = typer.Typer(help="Record and evaluate with a simulated arm.", no_args_is_help=True)

RobotOption = Annotated[str, typer.Option(help="ur5e, xarm7 or gen3.")]
TaskOption = Annotated[str, typer.Option(help="pick, place, push, pile, door or stack.")]
SeedOption = Annotated[int, typer.Option(min=0, help="Seed of the objects' layouts.")]


@sim.command()
def record(
    out: Annotated[Path, typer.Argument(help="Data set to record into or add to.")],
    robot: RobotOption = "ur5e",
    task: TaskOption = "pick",
    episodes: Annotated[int, typer.Option(min=1, help="How many to record.")] = 20,
    seed: SeedOption = 0,
    radius: Annotated[
        float, typer.Option(help="r: how far [m] to the side of its goal each transit passes.")
    ] = 0.0,
    directions: Annotated[
        int, typer.Option(min=0, max=360, help="k: how many sides there are; 0 for all around.")
    ] = 0,
    size: Annotated[int, typer.Option(help="Width and height of the images [pixels].")] = 96,
) -> None:
    """Record the scripted demonstrator's successful demonstrations."""
    from geoentropy_ros.experiments.sim_recording import record_demonstrations
    from geoentropy_ros.sim.hand import Diversity
    from geoentropy_ros.sim.simulation import Simulation

    simulation, diversity = Simulation(robot, task, size), Diversity(radius, directions)
    failures = record_demonstrations(out, simulation, episodes, seed, diversity)
    retried = sum(with_progress(failures, episodes, "Recording"))
    print(f"Episodes recorded into {printable(out)}: {episodes}. Failed and retried: {retried}.")


@sim.command("eval")
def evaluate(
    controller: Annotated[
        str, typer.Argument(help="scripted (the demonstrator) or still (an arm that never moves).")
    ],
    robot: RobotOption = "ur5e",
    task: TaskOption = "pick",
    trials: Annotated[int, typer.Option(min=1, help="How many to run.")] = 50,
    seed: SeedOption = 0,
    video: Annotated[Path | None, typer.Option(help="Film the trials into this .mp4 file.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Run trials on layouts that no recording has, and give the success rate."""
    from geoentropy_ros.experiments.evaluation import run_trials, summarise
    from geoentropy_ros.sim.simulation import Simulation

    driver, simulation = _controller(controller), Simulation(robot, task)
    with ExitStack() as stack:
        film = None
        if video:
            from geoentropy_ros.experiments.trial_video import TrialVideo

            film = stack.enter_context(closing(TrialVideo(video)))
        results = run_trials(simulation, driver, trials, seed, film)
        summary = summarise(list(with_progress(results, trials, "Trials")))
    if as_json:
        setup = {"robot": simulation.robot, "task": simulation.task_name, "seed": seed}
        print_json({"controller": controller, **setup, **summary})
    else:
        successes, (low, high) = summary["successes"], summary["interval"]
        print(
            f"{successes} of {trials} trials succeeded: {successes / trials:.0%} "
            f"(95% interval {low:.0%} to {high:.0%})."
        )


def _controller(name: str) -> "Controller":
    from geoentropy_ros.experiments.evaluation import Still
    from geoentropy_ros.sim.demonstrator import Demonstrator

    if name.lower() == "scripted":
        return Demonstrator()
    if name.lower() == "still":
        return Still()
    raise UserError(f"There is no controller '{name}'. Choose scripted or still.")
