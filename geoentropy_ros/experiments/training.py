"""A training run, from a data set to a checkpoint, by way of the geometric prior."""

import fcntl
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from geoentropy_ros.cache import cache_path
from geoentropy_ros.datasets.dataset import Dataset, Progress, no_progress
from geoentropy_ros.episodes.episode import Episode
from geoentropy_ros.episodes.profile import Profile
from geoentropy_ros.errors import UserError
from geoentropy_ros.experiments.training_curves import describe_point, write_curves
from geoentropy_ros.experiments.training_data import (
    Layout,
    TrainingData,
    count_reasons,
    read_training_data,
    survey,
)
from geoentropy_ros.policy.checkpoint import RECORD_FILE, Run
from geoentropy_ros.policy.presets import Preset
from geoentropy_ros.policy.team import Team, join_team
from geoentropy_ros.policy.training import continued, earlier_run, train_network
from geoentropy_ros.policy.weights import (
    Initialiser,
    backbone_digest,
    from_checkpoint,
    from_imagenet,
)
from geoentropy_ros.prior.config import PriorConfig

PRIOR, SCRATCH = "prior", "scratch"
_UNNAMED_ROBOT = "inferred"  # a profile that was guessed from a bag's topics
_LOCK_FILE = ".training"
_REPORT_PERIOD_S = 30.0
_PRIOR_RATE_HZ = 30.0


@dataclass(frozen=True)
class Plan:
    preset: Preset
    init: str | Path = PRIOR  # or SCRATCH, or a checkpoint's folder
    cameras: Sequence[str] = ()  # all, if none is named
    backbone: Path | None = None  # ImageNet's ResNet-18, if not from the model hub
    prior: PriorConfig | None = None  # but for its image size and rate; None: as suits the robot
    allow_bf16: bool = True


@dataclass(frozen=True)
class Reporter:
    """How a run shows what it does. By default it shows nothing."""

    say: Callable[[str], None] = lambda text: None
    progress: Progress = no_progress


def train(dataset: Dataset, out: Path, plan: Plan, reporter: Reporter | None = None) -> Run | None:
    """Train into `out`, or go on with the run there. Under torchrun only the leader gets it."""
    dataset.require_known_gripper()
    heavy = plan.preset.architecture.has_resnet
    with join_team(plan.allow_bf16 and heavy) as team:
        for option, recipe in (
            ("--batch", plan.preset.recipe),
            ("--prior-batch", plan.preset.prior_recipe),
        ):
            if recipe.batch < team.size and (option == "--batch" or plan.init == PRIOR):
                raise UserError(f"{team.size} processes need a {option} of at least {team.size}.")
        trainer = _Trainer(team, reporter if reporter and team.leads else Reporter())
        if heavy and team.device.type == "cpu":
            trainer.reporter.say("Without a GPU a step takes seconds. --preset small suits a CPU.")
        run = trainer.train(dataset, survey(dataset, plan.preset, plan.cameras), out, plan)
        return run if team.leads else None


def prior_dataset(config: PriorConfig, episodes: int) -> Dataset:
    """Scenes that are drawn when they are read, and stored nowhere."""

    def load(episode_id: str) -> Episode:
        from geoentropy_ros.prior.generate import prior_episode  # slow, and seldom needed

        return prior_episode(int(episode_id), config)

    ids = [str(index) for index in range(episodes)]
    return Dataset(Path("the geometric prior"), "generated scenes", ids, load, dict)


@dataclass(frozen=True)
class _Trainer:
    team: Team
    reporter: Reporter
    label: str = "Training"
    waits: bool = False  # for another run in the same folder, instead of refusing

    def train(self, dataset: Dataset, layout: Layout, out: Path, plan: Plan) -> Run:
        out.mkdir(parents=True, exist_ok=True)
        with self._claim(out) if self.team.leads else nullcontext():
            earlier, preset, robot = earlier_run(out, self.team), plan.preset, _robot(dataset)
            if earlier and self.waits and earlier.step == preset.recipe.steps:
                return earlier
            # Before the data is read, so that missing weights are told of at once.
            initialise = None if earlier else self._initialiser(plan, layout, robot)
            with read_training_data(
                dataset, layout, preset, preset.recipe.seed, out, self.reporter.progress
            ) as data:
                run = _planned_run(data, plan, robot)
                run = continued(earlier, run, out) if earlier else run
                self._introduce(run)
                steps = train_network(
                    run, data.training, data.validation, out, self.team, initialise
                )
                return self._follow(run, steps, out)

    def _initialiser(self, plan: Plan, layout: Layout, robot: Profile | None) -> Initialiser | None:
        source = self._pretrained(plan, layout, robot) if plan.init == PRIOR else plan.init
        architecture = plan.preset.architecture
        if not self.team.leads:
            return None
        if source != SCRATCH:
            return from_checkpoint(Path(source), architecture, list(layout.cameras))
        return from_imagenet(plan.backbone) if architecture.has_resnet else None

    def _pretrained(self, plan: Plan, layout: Layout, robot: Profile | None) -> Path:
        """The folder of a policy pretrained on the prior. It is made once, and then found."""
        preset, size = plan.preset.pretraining(), layout.image_size
        rate_hz = min(preset.max_rate_hz, _PRIOR_RATE_HZ)
        usual = PriorConfig.for_robot(robot) if robot and robot.scene else PriorConfig()
        config = (plan.prior or usual).model_copy(update={"image_size": size, "rate_hz": rate_hz})
        backbone = backbone_digest(plan.backbone) if plan.backbone else None
        inputs = preset.architecture, preset.recipe, preset.prior_episodes, config, backbone
        folder, dataset = (
            cache_path("priors", *inputs),
            prior_dataset(config, preset.prior_episodes),
        )
        scenes = Layout({each.name: each.size or size for each in config.cameras}, size, rate_hz)
        self.reporter.say(f"The pretrained prior is kept in {folder}.")
        pretrainer = replace(self, label="Pretraining", waits=True)
        pretrainer.train(dataset, scenes, folder, Plan(preset, SCRATCH, backbone=plan.backbone))
        return folder

    @contextmanager
    def _claim(self, out: Path) -> Iterator[None]:
        ours = (out / RECORD_FILE).exists() or (out / _LOCK_FILE).exists()
        if not ours and any(not path.name.startswith(".") for path in out.iterdir()):
            raise UserError(f"{out} holds other files. Give a new or empty folder as --out.")
        with (out / _LOCK_FILE).open("a") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if not self.waits:
                    raise UserError(f"Another run is training into {out}. Wait for it.") from None
                self.reporter.say("Waiting for another run that is pretraining the same prior.")
                fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def _introduce(self, run: Run) -> None:
        spec, source, say = run.spec, run.spec.trained_on, self.reporter.say
        height, width = spec.image_size
        say(
            f"{self.label} on {len(source.episodes)} episodes ({run.samples:,} samples at "
            f"{spec.rate_hz:.3g} Hz), validating on {len(source.validation_episodes)}; cameras "
            f"{', '.join(spec.cameras)} at {height}x{width}; "
            f"{self.team.size} x {self.team.device.type}{' in bf16' * self.team.bf16}."
        )
        for note in source.notes:
            say(note)
        if source.left_out:
            say(f"Left out: {count_reasons(source.left_out)}.")
        if source.repaired:
            say(f"Episodes with repairs or notes: {len(source.repaired)}; {RECORD_FILE} has them.")
        if source.idle_trimmed_s:
            say(f"Trimmed {source.idle_trimmed_s:.1f} s of idle starts.")
        if run.step:
            say(f"Going on from step {run.step:,} of {run.recipe.steps:,}.")

    def _follow(self, run: Run, steps: Iterator[Run], out: Path) -> Run:
        due, shown = time.monotonic() + _REPORT_PERIOD_S, len(run.curve)
        for run in self.reporter.progress(steps, run.recipe.steps - run.step, self.label):  # noqa: B020
            if len(run.curve) > shown and time.monotonic() > due:
                write_curves(run.curve, out)
                self.reporter.say(describe_point(run.curve[-1]))
                due, shown = time.monotonic() + _REPORT_PERIOD_S, len(run.curve)
        if self.team.leads:
            write_curves(run.curve, out)
        return run


def _robot(dataset: Dataset) -> Profile | None:
    return dataset.profile if dataset.profile and dataset.profile.name != _UNNAMED_ROBOT else None


def _planned_run(data: TrainingData, plan: Plan, robot: Profile | None) -> Run:
    source = data.spec.trained_on.model_copy(update={"init": str(plan.init)})
    identity = {"robot": robot.name, "frame": robot.frame} if robot else {}
    spec = data.spec.model_copy(update={"trained_on": source, **identity})
    return Run(spec=spec, recipe=plan.preset.recipe, samples=len(data.training))
