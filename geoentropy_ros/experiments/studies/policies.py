"""The jobs that train a policy. One that was interrupted goes on from its checkpoint."""

from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import numpy as np

from geoentropy_ros.audit.curation import EXTREMES, Goal, curate
from geoentropy_ros.audit.scoreboard import Scoreboard, score_dataset
from geoentropy_ros.episodes.settings import Settings
from geoentropy_ros.errors import UserError, needs_extra
from geoentropy_ros.experiments.evaluation import run_trials
from geoentropy_ros.experiments.policy_controller import PolicyController
from geoentropy_ros.experiments.studies.cells import Job, Pretraining, Training
from geoentropy_ros.experiments.studies.demonstrations import open_recordings
from geoentropy_ros.policy.inference import load_policy
from geoentropy_ros.policy.presets import PRESETS
from geoentropy_ros.prior.config import Ablation, PriorConfig
from geoentropy_ros.sim.profile import sim_profile
from geoentropy_ros.sim.simulation import Simulation

with needs_extra("train"):
    from geoentropy_ros.experiments.training import PRIOR, SCRATCH, Plan, Reporter, train

_POLICY = "policy"
_TO_LOG = Reporter(lambda text: print(text, flush=True))


def learn(job: Job, root: Path) -> list[dict[str, Any]]:
    folder = job.folder(root) / _POLICY
    if isinstance(job, Pretraining):
        preset = PRESETS[job.preset].with_changes(prior_steps=job.steps).pretraining()
        train(open_recordings(job.needs, root), folder, Plan(preset, SCRATCH), _TO_LOG)
        return []
    assert isinstance(job, Training)
    simulation = Simulation(job.robot, job.task, job.image_size)
    dataset = open_recordings(job.recordings, root)
    board = score_dataset(dataset, Settings(frame="tool"))
    chosen = _subset(job, board, list(dataset.ids))
    train(replace(dataset, ids=chosen), folder, _plan(job, root, simulation), _TO_LOG)
    controller = PolicyController(load_policy(folder))
    trials = run_trials(simulation, controller, job.trials, job.evaluation_seed)
    successes = sum(trial.success for trial in trials)
    return [{"h_g": board.subset(chosen).report().h_g, "successes": successes}]


def _subset(job: Training, board: Scoreboard, ids: list[str]) -> list[str]:
    if job.subset == "all":
        return ids
    if job.subset == "random":
        return [
            ids[i]
            for i in sorted(np.random.default_rng(job.seed).permutation(len(ids))[: job.keep])
        ]
    target = EXTREMES[job.subset] if isinstance(job.subset, str) else job.subset
    curation = curate(board, Goal(job.keep, target), "the recording")
    if curation.reachable:
        low, high = curation.reachable
        raise UserError(
            f"Choose a subset from {low:.2f} to {high:.2f}: {target:g} is out of reach."
        )
    return [episode.id for episode in curation.after.episodes]


def _plan(job: Training, root: Path, simulation: Simulation) -> Plan:
    """The prior is the one that `geoentropy train` makes, and is kept in the same cache."""
    preset = replace(job.recipe, prior_episodes=job.prior_episodes or job.recipe.prior_episodes)
    if job.init == "same_environment":
        return Plan(preset, job.pretraining.folder(root) / _POLICY)
    if job.init in get_args(Ablation):
        usual = PriorConfig.for_robot(sim_profile(simulation))
        return Plan(preset, PRIOR, prior=usual.model_copy(update={"ablation": job.init}))
    return Plan(preset, job.init)
