"""`geoentropy demo`: replay, collector and monitor, as separate processes on this machine."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from geoentropy_ros.cli.commands.audit import FrameOption
from geoentropy_ros.cli.output import JsonOption, print_json, printable, tell
from geoentropy_ros.errors import UserError

if TYPE_CHECKING:
    from geoentropy_ros.nodes.bringup import Parameters

_CATCH_UP_S = 60.0


def demo(
    episodes: Annotated[
        int | None, typer.Option(min=1, help="How many to play. Default: 40, or all of --from.")
    ] = None,
    source: Annotated[
        Path | None, typer.Option("--from", help="Play this data set, not generated episodes.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Data set to record into or add to. Default: a new one.")
    ] = None,
    speed: Annotated[float, typer.Option(min=0.01, help="Seconds of data per second.")] = 4.0,
    seed: Annotated[int, typer.Option(min=0, help="Seed of the generated episodes.")] = 0,
    frame: FrameOption = None,
    policy: Annotated[
        bool, typer.Option("--policy", help="Instead: record in simulation, train, and run trials.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Play demonstrations over ROS, record them, and watch their H_G."""
    from geoentropy_ros.datasets.recorded import episode_folders
    from geoentropy_ros.nodes.bringup import executable_path

    executable_path("collector")  # without ROS, fail before anything is made
    if policy:
        if source:
            raise UserError("--policy records its own demonstrations, and takes no --from.")
        _policy(_folder(out), episodes or 20, seed, as_json=as_json)
        return
    with tempfile.TemporaryDirectory() as scratch:
        collector = _collector_parameters(source, frame, Path(scratch))
        out = _folder(out)
        replay: Parameters = {
            "dataset": str(source or ""),
            "episodes": episodes or 0,
            "speed": speed,
            "seed": seed + len(episode_folders(out)),  # added episodes are new ones
            "wait": _CATCH_UP_S + len(episode_folders(out)),  # the collector reads them first
            "listen": 0,  # no robot is on a private domain
        }
        try:
            report = _run(collector, replay, out, Path(scratch, "report.json"), rviz=not as_json)
        except KeyboardInterrupt:
            tell(f"Stopped. The saved episodes are in {out}")
            raise
    picture = _draw(out)
    if as_json:
        print_json({**report, "dataset": str(out), "picture": str(picture)})
    ending = f"\nThe data set is in {printable(out)}\nA picture of it is {printable(picture)}"
    print(ending, file=sys.stderr if as_json else sys.stdout)


def _folder(out: Path | None) -> Path:
    return (out or Path(tempfile.mkdtemp(prefix="geoentropy-demo-"))).absolute()


def _policy(out: Path, episodes: int, seed: int, *, as_json: bool) -> None:
    from geoentropy_ros.cli.policy_demo import policy_demo
    from geoentropy_ros.experiments.evaluation import describe

    result = policy_demo(out, episodes, seed)
    if as_json:
        print_json(result)
    else:
        print(f"{describe(result)}\nThe video is {printable(result['video'])}")


def _collector_parameters(source: Path | None, frame: str | None, scratch: Path) -> "Parameters":
    """Have the collector record the source's cameras too, and score as the source does."""
    from geoentropy_ros.datasets.formats import open_dataset
    from geoentropy_ros.episodes.config import dump_config
    from geoentropy_ros.episodes.encoding import standard_profile
    from geoentropy_ros.episodes.episode import Episode
    from geoentropy_ros.episodes.settings import read_settings

    settings = read_settings(frame=frame)
    cameras: list[str] = []
    if source:
        dataset = open_dataset(source)
        first = next((episode for episode in dataset if isinstance(episode, Episode)), None)
        if first is None:
            reason = next((f" {episode.reason}" for episode in dataset), "")  # type: ignore[union-attr]
            raise UserError(f"{source} holds no episode that can be played.{reason}")
        settings, cameras = dataset.settings.overridden_by(settings), list(first.cameras)
    files = {"settings": settings, "robot": standard_profile(cameras)}
    for name, config in files.items():
        (scratch / name).write_text(dump_config(config), "utf-8")
    return {name: str(scratch / name) for name in files}


def _run(
    collector: "Parameters", replay: "Parameters", out: Path, report_file: Path, *, rviz: bool
) -> dict[str, Any]:
    """Run the nodes to the end, and return the last report that the monitor received."""
    from geoentropy_ros.datasets.recorded import episode_folders
    from geoentropy_ros.nodes import bringup
    from geoentropy_ros.nodes.isolation import isolate_ros
    from geoentropy_ros.nodes.processes import Processes, wait_until

    def report() -> dict[str, Any]:
        return dict(json.loads(report_file.read_bytes()))

    nodes = bringup.collection_nodes(
        {**collector, "dataset": str(out)}, {"report_file": str(report_file)}
    )
    isolate_ros()
    with Processes() as processes:
        running = {
            node.executable: processes.start(
                [*node.command(bringup.parameter_file()), "--log-level", "warn"]
            )
            for node in nodes
        }
        if rviz and shutil.which("rviz2") and os.environ.get("DISPLAY"):
            processes.start(["rviz2", *bringup.rviz_arguments(bringup.pose_frame("", str(out)))])
        player = processes.start(bringup.NodeSpec("replay", replay).command())
        wait_until(report_file.exists, running, float(replay["wait"]))
        wait_until(lambda: player.poll() is not None, running)
        if player.returncode:
            raise UserError("The replay stopped, for the reason above.")
        saved = len(episode_folders(out))
        wait_until(lambda: report()["scored"] + report()["excluded"] == saved, running, _CATCH_UP_S)
    return report()


def _draw(out: Path) -> Path:
    from geoentropy_ros.audit.charts import save_summary_picture
    from geoentropy_ros.collection.resume import resume_board
    from geoentropy_ros.datasets.recorded import open_recorded

    save_summary_picture(resume_board(open_recorded(out)), out / "summary.png")
    return out / "summary.png"
