"""The jobs that a study is made of. Equal settings are the same job, in whichever study."""

import hashlib
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, PositiveInt

from geoentropy_ros.episodes.config import Config, suggest
from geoentropy_ros.policy.presets import PRESETS, Preset
from geoentropy_ros.prior.config import Ablation
from geoentropy_ros.sim.arms import ARMS
from geoentropy_ros.sim.hand import MAX_RADIUS_M, Diversity

_DETOUR = re.compile(r"\s*(\d*\.?\d+)\s*/\s*(\d{1,3})\s*")
_MIX_SEED_STEP = 1000  # each part of a mixed data set has layouts of its own


def diversities(detour: str) -> list[Diversity]:
    """Read `r/k`, or a mix such as `0/0 + 0.1/0`."""
    parts = [_DETOUR.fullmatch(part) for part in detour.split("+")]
    if not all(part and float(part[1]) <= MAX_RADIUS_M for part in parts):
        raise ValueError(f"write r/k like 0.05/1, with r up to {MAX_RADIUS_M} m, not '{detour}'")
    return [Diversity(float(part[1]), int(part[2])) for part in parts if part]


def _spelled(detour: Any) -> str:
    return " + ".join(f"{d.radius_m:g}/{d.directions}" for d in diversities(str(detour)))


def _lower(value: Any) -> Any:
    return value.strip().lower().replace("-", "_") if isinstance(value, str) else value


def _task_names() -> list[str]:
    from geoentropy_ros.sim.simulation import TASKS  # needs the sim extra

    return list(TASKS)


def _one_of(names: Any) -> AfterValidator:
    def check(name: str) -> str:
        if name not in names():
            raise ValueError(f"there is no '{name}'. {suggest(name, names())}")
        return name

    return AfterValidator(check)


ANY_CASE = BeforeValidator(_lower)
Detour = Annotated[str, BeforeValidator(_spelled)]
Robot = Annotated[str, ANY_CASE, _one_of(ARMS.keys)]
Task = Annotated[str, ANY_CASE, _one_of(_task_names)]
PresetName = Annotated[str, ANY_CASE, _one_of(PRESETS.keys)]
Init = Literal["scratch", "prior", "same_environment", Ablation]
Subset = Literal["all", "random", "lowest", "highest"] | float


class Job(Config):
    @property
    def needs(self) -> tuple["Job", ...]:
        return ()

    def folder(self, root: Path) -> Path:
        # A setting that a later release adds has a default, which leaves the name as it is.
        digest = hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()
        return root / f"{type(self).__name__.lower()}s" / digest[:16]

    def __str__(self) -> str:
        settings = self.model_dump(exclude_defaults=True).items()
        return " ".join([type(self).__name__.lower(), *(f"{k}={v}" for k, v in settings)])


class Measurement(Job):
    """H_G and its baselines, on cube stacking that is demonstrated without cameras."""

    robot: Robot = "ur5e"
    detour: Detour
    episodes: int = Field(ge=10, le=100_000)
    seed: NonNegativeInt


class Recording(Job):
    robot: str
    task: str
    detour: str
    episodes: int
    seed: int
    image_size: int


class Pretraining(Job):
    """On the UR5e's demonstrations of every task but one."""

    without_task: str
    preset: str
    steps: int
    episodes: int
    image_size: int

    @property
    def needs(self) -> tuple[Recording, ...]:
        tasks = [task for task in _task_names() if task != self.without_task]
        shared: dict[str, Any] = {"robot": "ur5e", "detour": "0/0", "image_size": self.image_size}
        episodes = max(1, self.episodes // len(tasks))
        return tuple(Recording(task=task, episodes=episodes, seed=100, **shared) for task in tasks)


class Training(Job):
    """A policy, and its trials."""

    robot: Robot = "ur5e"
    task: Task
    detour: Detour = "0/0"
    episodes: int = Field(ge=2, le=100_000)
    image_size: int = Field(default=96, ge=16, le=640)
    subset: Annotated[Subset, ANY_CASE] = "all"
    keep: int | None = Field(default=None, ge=2)
    preset: PresetName = "small"
    init: Annotated[Init, ANY_CASE]
    prior_steps: PositiveInt | None = None
    prior_episodes: PositiveInt | None = None
    steps: PositiveInt
    seed: NonNegativeInt
    trials: int = Field(default=50, ge=1, le=10_000)
    evaluation_seed: NonNegativeInt

    def model_post_init(self, _context: Any) -> None:
        if self.subset != "all" and not (self.keep and self.keep <= self.episodes):
            raise ValueError(f"a subset needs 'keep', of at most the {self.episodes} episodes")
        if self.subset == "all" and self.keep:
            raise ValueError("'keep' needs a 'subset': random, lowest, highest or an H_G")
        if self.episodes % len(parts := diversities(self.detour)):
            raise ValueError(f"{self.episodes} episodes do not split into {len(parts)} equal parts")

    @property
    def recipe(self) -> Preset:
        return PRESETS[self.preset].with_changes(
            steps=self.steps, seed=self.seed, prior_steps=self.prior_steps
        )

    @property
    def recordings(self) -> tuple[Recording, ...]:
        parts = self.detour.split(" + ")
        shared = self.model_dump(include={"robot", "task", "image_size"})
        shared["episodes"] = self.episodes // len(parts)
        return tuple(
            Recording(detour=part, seed=self.seed + _MIX_SEED_STEP * index, **shared)
            for index, part in enumerate(parts)
        )

    @property
    def pretraining(self) -> Pretraining:
        return Pretraining(
            without_task=self.task,
            preset=self.preset,
            steps=self.recipe.prior_recipe.steps,
            episodes=self.prior_episodes or self.recipe.prior_episodes,
            image_size=self.image_size,
        )

    @property
    def needs(self) -> tuple[Job, ...]:
        return self.recordings + ((self.pretraining,) if self.init == "same_environment" else ())
