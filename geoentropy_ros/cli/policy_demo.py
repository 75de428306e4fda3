"""`geoentropy demo --policy`: from simulated demonstrations to a policy at work over ROS."""

from itertools import count
from pathlib import Path
from typing import Any

from geoentropy_ros.cli.output import tell, with_progress
from geoentropy_ros.datasets.formats import open_dataset
from geoentropy_ros.datasets.recorded import episode_folders
from geoentropy_ros.errors import needs_extra
from geoentropy_ros.experiments.evaluation import summarise
from geoentropy_ros.experiments.sim_recording import record_demonstrations
from geoentropy_ros.nodes.sim_trials import run_ros_trials
from geoentropy_ros.policy.presets import PRESETS
from geoentropy_ros.sim.simulation import Simulation

with needs_extra("train"):
    from geoentropy_ros.experiments.training import Plan, Reporter, train

TRIALS = 10


def policy_demo(out: Path, episodes: int, seed: int) -> dict[str, Any]:
    """Run the whole chain in `out`. After an interruption, it goes on where it stopped."""
    simulation = Simulation("ur5e", "pick")
    data, checkpoint = out / "demonstrations", out / "policy"
    video = next(f for number in count(1) if not (f := out / f"trials_{number}.mp4").exists())

    tell(f"1/3  Recording {episodes} demonstrations of a simulated UR5e lifting a cube")
    missing = max(0, episodes - len(episode_folders(data)))
    list(
        with_progress(record_demonstrations(data, simulation, missing, seed), missing, "Recording")
    )

    tell("2/3  Pretraining on geometric scenes, then fine-tuning")
    plan = Plan(PRESETS["small"].with_changes(seed=seed))
    train(open_dataset(data), checkpoint, plan, Reporter(tell, with_progress))

    tell(f"3/3  {TRIALS} trials on new placements: act_policy drives sim_arm over ROS")
    trials = run_ros_trials(checkpoint, simulation, TRIALS, seed, video)
    summary = summarise(list(with_progress(trials, TRIALS, "Trials")))
    return {**summary, "dataset": str(data), "checkpoint": str(checkpoint), "video": str(video)}
