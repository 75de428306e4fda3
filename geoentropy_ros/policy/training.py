"""The training loop: steps, validation, checkpoints, and going on from the last of them."""

import math
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from geoentropy_ros.errors import UserError
from geoentropy_ros.policy.act import Act
from geoentropy_ros.policy.batches import Batch, draw_batch
from geoentropy_ros.policy.checkpoint import (
    RECORD_FILE,
    CurvePoint,
    Run,
    read_record,
    read_tensors,
    save_checkpoint,
    verified_path,
)
from geoentropy_ros.policy.learner import Learner, prediction_errors
from geoentropy_ros.policy.samples import Samples
from geoentropy_ros.policy.team import Team
from geoentropy_ros.policy.weights import Initialiser, fill, new_network, weights_of

_CURVE_POINTS = 40
_MIN_STEPS_PER_POINT = 10
_VALIDATION_BATCHES = 8
_MIN_SAVE_PERIOD_S = 5.0
_MAX_SAVING_SHARE = 0.02  # of the time


def earlier_run(folder: Path, team: Team) -> Run | None:
    saved = team.leads and (folder / RECORD_FILE).exists()
    text = team.leaders_text(read_record(folder).run.model_dump_json() if saved else "null")
    return None if text == "null" else Run.model_validate_json(text)


def continued(earlier: Run, planned: Run, folder: Path) -> Run:
    """The earlier run, to be taken to the planned number of steps, if nothing else differs."""
    was, now = _identity(earlier), _identity(planned)
    if differences := [name for name in was if was[name] != now[name]]:
        raise UserError(
            f"{folder} holds a run that differs in its {', '.join(differences)}. Give another "
            f"--out; to start from this policy's weights, add --init {folder}."
        )
    if planned.recipe.steps < earlier.step:
        raise UserError(f"{folder} is at step {earlier.step} already. Give more --steps.")
    return earlier.model_copy(update={"recipe": planned.recipe})


def _identity(run: Run) -> dict[str, object]:
    spec = run.spec
    return {
        "network": spec.architecture,
        "cameras": list(spec.cameras),
        "image size": spec.image_size,
        "rate": spec.rate_hz,
        "data": (spec.trained_on.episodes, run.samples, np.round(spec.start_pose, 6).tolist()),
        "init": spec.trained_on.init,
        **run.recipe.model_dump(exclude={"steps"}),
    }


def train_network(
    run: Run,
    training: Samples,
    validation: Samples | None,
    folder: Path,
    team: Team,
    initialise: Initialiser | None,
) -> Iterator[Run]:
    """Yield the run after each step. One that has begun goes on from the folder's checkpoint."""
    learner = _learner(run, folder, team, initialise)
    period = max(_MIN_STEPS_PER_POINT, math.ceil(run.recipe.steps / _CURVE_POINTS))
    save_at = time.monotonic() + _MIN_SAVE_PERIOD_S
    for batch in _batches(run, training, team):
        try:
            sums = np.add(run.loss_sums, learner.learn(batch, run.step))
            run = run.model_copy(update={"step": run.step + 1, "loss_sums": tuple(sums.tolist())})
            finished = run.step == run.recipe.steps
            if team.leads and (finished or run.step % period == 0):
                run = _with_curve_point(run, learner.network, validation)
            if team.leads and (finished or time.monotonic() >= save_at):
                save_at = _save(run, learner, folder)
        except FloatingPointError:
            raise UserError(
                f"The loss is no longer finite near step {run.step}. Any earlier checkpoint in "
                f"{folder} is whole. Look for wild poses with geoentropy audit, or train into "
                "another folder with a lower --learning-rate."
            ) from None
        yield run


def _learner(run: Run, folder: Path, team: Team, initialise: Initialiser | None) -> Learner:
    network, optimiser = new_network(run.spec, run.recipe.seed), {}
    if team.leads and run.step:
        record = read_record(folder)
        fill(network, read_tensors(verified_path(folder, record.weights)), folder)
        optimiser = read_tensors(verified_path(folder, record.optimiser))
    elif initialise:
        initialise(network)
    learner = Learner(network, run.recipe, team)
    if run.step:
        learner.restore_optimiser(optimiser)
    return learner


def _batches(run: Run, samples: Samples, team: Team) -> Iterator[Batch]:
    def draw(step: int) -> Batch:
        return draw_batch(samples, run.spec, run.recipe, step, team.share)

    steps = range(run.step, run.recipe.steps)
    if team.device.type == "cpu":  # no core is idle, so a thread would gain nothing
        yield from map(draw, steps)
        return
    with ThreadPoolExecutor(1) as loader:
        coming = loader.submit(draw, steps.start)
        for step in steps:
            batch, coming = coming.result(), loader.submit(draw, step + 1)
            yield batch


def _with_curve_point(run: Run, network: Act, validation: Samples | None) -> Run:
    steps = run.step - (run.curve[-1].step if run.curve else 0)
    values = {"l1": run.loss_sums[0] / steps, "kl": run.loss_sums[1] / steps}
    if validation is not None:
        rows = validation.spread_rows(min(steps, _VALIDATION_BATCHES) * run.recipe.batch)
        errors = prediction_errors(network, run.spec, validation, rows, run.recipe.batch)
        if not np.isfinite(errors).all():
            raise FloatingPointError
        values["validation_l1"], values["validation_mm"] = errors
    curve = (*run.curve, CurvePoint(step=run.step, **values))
    return run.model_copy(update={"curve": curve, "loss_sums": (0.0, 0.0)})


def _save(run: Run, learner: Learner, folder: Path) -> float:
    """Write a checkpoint, and return when the next is due."""
    start, weights = time.monotonic(), weights_of(learner.network)
    if not all(np.isfinite(values).all() for values in weights.values()):
        raise FloatingPointError
    save_checkpoint(folder, run, weights, learner.optimiser_state())
    end = time.monotonic()
    return end + max(_MIN_SAVE_PERIOD_S, (end - start) / _MAX_SAVING_SHARE)
