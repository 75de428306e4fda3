"""`geoentropy sim`: record demonstrations and run trials with a simulated arm."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from geoentropy_ros.cli.output import JsonOption, print_json, printable, with_progress
from geoentropy_ros.errors import UserError

if TYPE_CHECKING:
    from geoentropy_ros.sim.simulation import Controller, Simulation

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
        str, typer.Argument(help="A checkpoint, scripted (the demonstrator) or still (no motion).")
    ],
    robot: RobotOption = "ur5e",
    task: TaskOption = "pick",
    trials: Annotated[int, typer.Option(min=1, help="How many to run.")] = 50,
    seed: SeedOption = 0,
    video: Annotated[Path | None, typer.Option(help="Film the trials into this .mp4 file.")] = None,
    wrong_images: Annotated[
        bool, typer.Option("--wrong-images", help="Show a checkpoint another layout's images.")
    ] = False,
    ros: Annotated[
        bool, typer.Option("--ros", help="Through the act_policy and sim_arm nodes, in real time.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Run trials on layouts that no recording has, and give the success rate."""
    from geoentropy_ros.experiments.evaluation import describe, run_trials, summarise
    from geoentropy_ros.nodes.bringup import executable_path
    from geoentropy_ros.sim.simulation import Simulation

    simulation = Simulation(robot, task)
    with ExitStack() as stack:
        if ros:
            if wrong_images or not Path(controller).is_dir():
                raise UserError("--ros takes a checkpoint, and not --wrong-images.")
            executable_path("act_policy")
            from geoentropy_ros.nodes.sim_trials import run_ros_trials

            results = run_ros_trials(Path(controller), simulation, trials, seed, video)
        else:
            driver = _controller(controller, Simulation(robot, task) if wrong_images else None)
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
        print(describe(summary))


def _controller(name: str, decoy: "Simulation | None") -> "Controller":
    from geoentropy_ros.experiments.evaluation import Still
    from geoentropy_ros.sim.demonstrator import Demonstrator

    if name.lower() == "scripted":
        return Demonstrator()
    if name.lower() == "still":
        return Still()
    if not Path(name).exists():
        raise UserError(f"There is no controller '{name}'. Choose scripted, still or a checkpoint.")
    from geoentropy_ros.experiments.policy_controller import PolicyController
    from geoentropy_ros.policy.inference import load_policy

    return PolicyController(load_policy(name), decoy)
