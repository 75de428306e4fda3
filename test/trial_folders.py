"""Checkpoints with no network in them, and plans and logs of their trials."""

from contextlib import closing

import numpy as np

from geoentropy_ros.experiments.trials.log import Log
from geoentropy_ros.experiments.trials.plan import create_folder, make_plan
from geoentropy_ros.policy.checkpoint import Run, save_checkpoint
from geoentropy_ros.policy.presets import PRESETS
from geoentropy_ros.policy.spec import PolicySpec

POSE = (0.4, 0, 0.3, 1, 0, 0, 0, 0)


def checkpoint(folder, robot="sim_ur5e", cameras=None, weights=None):
    spread = {f"{kind}_std": (1,) * 8 for kind in ("state", "action")}
    spec = PolicySpec(
        architecture=PRESETS["small"].architecture,
        cameras=cameras or {"hand": (96, 96)},
        image_size=(32, 32),
        rate_hz=10,
        robot=robot,
        workspace={"low": (0, 0, 0), "high": (1, 1, 1)},
        start_pose=POSE,
        statistics={"state_mean": POSE, "action_mean": POSE, "reference_quaternion": POSE[3:7]}
        | spread,
        trained_on={"dataset": "none", "episodes": ()},
    )
    tensors = {"w": np.frombuffer((weights or str(folder)).encode(), np.uint8)}
    folder.mkdir(parents=True, exist_ok=True)
    save_checkpoint(folder, Run(spec=spec, recipe=PRESETS["small"].recipe, samples=1), tensors, {})
    return folder


def planned(root, names=("alpha", "beta"), rounds=3, seed=0, **options):
    folders = [checkpoint(root / name) for name in names]
    plan = make_plan(folders, "sim_ur5e", rounds, seed, phases=("reach", "grasp"), **options)
    create_folder(root / "trials", plan)
    return root / "trials"


def judge(folder, succeeds, count=None):
    """Give the next trials the verdict `succeeds(trial)`."""
    with closing(Log(folder)) as log:
        for trial in log.history.trials[log.history.done :][:count]:
            log.add("started", trial=trial.number, episode=str(trial.number), operator="Zoë")
            log.add("stopped", trial=trial.number, duration_s=4.0 + trial.round, underruns=1)
            phase = None if succeeds(trial) else ("reach", "grasp", "grasp", None)[trial.round % 4]
            outcome = "success" if succeeds(trial) else "failure"
            log.add("judged", trial=trial.number, outcome=outcome, phase=phase)
