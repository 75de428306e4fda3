"""Which checkpoint is tried when, and on which placement."""

import json
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from geoentropy_ros.control.readiness import grip_of, mismatches
from geoentropy_ros.durable import sync, write_text
from geoentropy_ros.episodes.config import Config, check_version, parse_config
from geoentropy_ros.episodes.profile import Profile, load_profile, shipped_profiles
from geoentropy_ros.errors import UserError, needs_extra

FORMAT_VERSION = 1
PLAN_FILE = "plan.json"
MAX_CHECKPOINTS, MAX_ROUNDS, MAX_PHASES = 12, 10_000, 9
OTHER_PHASE = "other"


class Checkpoint(Config):
    name: str
    folder: str
    sha256: str  # of its weights


class Trial(NamedTuple):
    number: int  # from 1, as is the placement
    round: int
    placement: int
    checkpoint: int  # an index into the plan's


class Plan(Config):
    """In each round, every checkpoint has one trial on the same placement."""

    format_version: int = FORMAT_VERSION
    robot: str  # a shipped profile's name, or a file
    task: str = ""
    phases: tuple[str, ...] = Field(max_length=MAX_PHASES)
    checkpoints: tuple[Checkpoint, ...] = Field(min_length=1, max_length=MAX_CHECKPOINTS)
    start_grip: Literal["open", "closed"] | None  # in the first checkpoint's demonstrations
    seed: NonNegativeInt
    placements: PositiveInt | None = None  # None: a new one in each round
    rounds: tuple[tuple[int, ...], ...] = Field(min_length=1, max_length=MAX_ROUNDS)
    extended_after: tuple[PositiveInt, ...] = ()  # the numbers of rounds that it had before

    @model_validator(mode="after")
    def _rounds_are_whole(self) -> "Plan":
        if any(sorted(order) != list(range(len(self.checkpoints))) for order in self.rounds):
            raise ValueError("each round must hold every checkpoint once")
        return self

    def trials(self) -> list[Trial]:
        cycle = self.placements or len(self.rounds)
        return [
            Trial(index * len(order) + turn, index, index % cycle + 1, checkpoint)
            for index, order in enumerate(self.rounds)
            for turn, checkpoint in enumerate(order, 1)
        ]

    def extended(self, rounds: int) -> "Plan":
        had = len(self.rounds)
        added = shuffled_rounds(len(self.checkpoints), range(had, had + rounds), self.seed)
        changes = {"rounds": self.rounds + added, "extended_after": (*self.extended_after, had)}
        return parse_config(Plan, dict(self) | changes, "The plan")


def shuffled_rounds(checkpoints: int, rounds: range, seed: int) -> tuple[tuple[int, ...], ...]:
    """Each order is drawn afresh, so that no earlier one tells anything about it."""
    draws = (random.Random(f"{seed} {index}") for index in rounds)
    return tuple(tuple(draw.sample(range(checkpoints), checkpoints)) for draw in draws)


def make_plan(
    folders: Sequence[Path],
    robot: str,
    rounds: int,
    seed: int,
    *,
    placements: int | None = None,
    phases: Sequence[str] = (),
    task: str = "",
) -> Plan:
    with needs_extra("train"):
        from geoentropy_ros.policy.checkpoint import read_record, verified_path

    profile = deployable_profile(robot)
    folders = [folder.expanduser().resolve() for folder in folders]
    records = [read_record(folder) for folder in folders]
    pinned: dict[str, Checkpoint] = {}
    sizes: dict[str, tuple[int, int]] = {}
    for folder, name, record in zip(folders, _short_names(folders), records, strict=True):
        verified_path(folder, record.weights)
        if problems := mismatches(record.run.spec, profile):
            raise UserError(f"{folder} cannot drive this robot. {' '.join(problems)}")
        for camera, size in record.run.spec.cameras.items():
            if sizes.setdefault(camera, size) != size:
                raise UserError(
                    f"{folder} takes another image size from '{camera}' than those before it, "
                    "and the camera can give only one. Plan its trials apart."
                )
        if twin := pinned.get(sha256 := record.weights.sha256):
            raise UserError(f"{folder} has the same weights as {twin.folder}. Give it once.")
        pinned[sha256] = Checkpoint(name=name, folder=str(folder), sha256=sha256)
    is_shipped = robot.lower() in shipped_profiles()
    fields = {
        "robot": robot if is_shipped else str(Path(robot).expanduser().resolve()),
        "task": task,
        "phases": list(dict.fromkeys(p for p in map(str.strip, phases) if p and p != OTHER_PHASE)),
        "checkpoints": list(pinned.values()),
        "start_grip": grip_of(records[0].run.spec.start_pose) if profile.gripper else None,
        "seed": seed,
        "placements": placements,
        "rounds": shuffled_rounds(len(folders), range(rounds), seed),
    }
    return parse_config(Plan, fields, "The plan")


def deployable_profile(robot: str) -> Profile:
    profile = load_profile(robot)
    if profile.deploy is None:
        raise UserError(f"The profile '{robot}' has no 'deploy' section; see docs/deploy.md.")
    return profile


def check_unchanged(plan: Plan) -> None:
    """All are checked each time, so an error does not tell whose turn it was.

    Loading a checkpoint then checks its weights against this record.
    """
    with needs_extra("train"):
        from geoentropy_ros.policy.checkpoint import read_record

    for checkpoint in plan.checkpoints:
        if read_record(Path(checkpoint.folder)).weights.sha256 != checkpoint.sha256:
            raise UserError(
                f"{checkpoint.folder} has other weights than when the trials were planned. "
                "Put the earlier ones back, or plan new trials."
            )


def create_folder(folder: Path, plan: Plan) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise UserError(f"{folder} already holds files. Choose a new folder for new trials.")
    write_plan(folder, plan)
    sync(folder.absolute().parent)


def write_plan(folder: Path, plan: Plan) -> None:
    write_text(folder / PLAN_FILE, plan.model_dump_json(indent=2) + "\n")


def read_plan(folder: Path) -> Plan:
    path = folder / PLAN_FILE
    if not path.is_file():
        raise UserError(f"{folder} holds no {PLAN_FILE}. Make one with geoentropy trials plan.")
    return parse_config(Plan, versioned_json(path.read_bytes(), path), f"{path} is damaged")


def versioned_json(text: bytes, source: object) -> dict[str, object]:
    try:
        data = dict(json.loads(text))
    except (ValueError, TypeError, RecursionError) as error:
        raise UserError(f"{source} is damaged: {error}. Mend it, or restore a copy.") from error
    check_version(data, FORMAT_VERSION, source)
    return data


def _short_names(folders: Sequence[Path]) -> list[str]:
    """As few of the paths' last parts as tell them apart."""
    for depth in range(1, max(len(folder.parts) for folder in folders) + 1):
        names = [str(Path(*folder.parts[-depth:])) for folder in folders]
        if len(set(names)) == len(names):
            break
    return names
