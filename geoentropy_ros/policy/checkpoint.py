"""A checkpoint's folder. Nothing in it is a pickle, and reading its record needs no torch.

policy.json                     the spec, the run so far, and each file's name and SHA-256
weights-000500.safetensors      all that deployment needs besides
optimiser-000500.safetensors    only to go on training

New tensors get new names, and replacing policy.json is the one step that switches to them.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeInt
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from geoentropy_ros.durable import sync, write_text
from geoentropy_ros.episodes.config import Config, check_version, parse_config
from geoentropy_ros.errors import UserError
from geoentropy_ros.policy.presets import Recipe
from geoentropy_ros.policy.spec import PolicySpec

FORMAT_VERSION = 1
RECORD_FILE = "policy.json"

Tensors = Mapping[str, np.ndarray]
Part = Literal["weights", "optimiser"]


class CurvePoint(Config):
    step: int
    l1: float  # means over the steps since the point before, in normalised units
    kl: float
    validation_l1: float | None = None
    validation_mm: float | None = None  # mean distance from the demonstrated positions


class Run(Config):
    """A training run, as far as it has come."""

    spec: PolicySpec
    recipe: Recipe
    samples: int
    step: NonNegativeInt = 0
    curve: tuple[CurvePoint, ...] = ()
    loss_sums: tuple[float, float] = (0.0, 0.0)  # L1 and KL since the curve's last point


class TensorFile(Config):
    name: str = Field(pattern=r"^[\w.-]+\.safetensors$")
    sha256: str


class Record(Config):
    format_version: int = FORMAT_VERSION
    run: Run
    weights: TensorFile
    optimiser: TensorFile
    interface_sha256: str  # shows whether what the weights depend on was edited


def save_checkpoint(folder: Path, run: Run, weights: Tensors, optimiser: Tensors) -> None:
    record = Record(
        run=run,
        weights=_write_tensors(folder / f"weights-{run.step:06d}.safetensors", weights),
        optimiser=_write_tensors(folder / f"optimiser-{run.step:06d}.safetensors", optimiser),
        interface_sha256=_interface_digest(run.spec),
    )
    sync(folder)
    write_text(folder / RECORD_FILE, record.model_dump_json(indent=2) + "\n")
    for part in ("weights", "optimiser"):
        for path in folder.glob(f"{part}-{'[0-9]' * 6}*.safetensors"):
            if path.name != getattr(record, part).name:
                path.unlink()


def read_record(folder: Path) -> Record:
    path = folder / RECORD_FILE
    try:
        data = json.loads(path.read_bytes())
    except OSError as error:
        raise UserError(
            f"{folder} is no checkpoint: cannot read {RECORD_FILE} in it ({error.strerror}). "
            "Give the folder that geoentropy train wrote."
        ) from error
    except (ValueError, RecursionError) as error:
        raise _damaged(path, str(error)) from error
    check_version(data, FORMAT_VERSION, path)
    record = parse_config(Record, data, f"{path} is damaged")
    if record.interface_sha256 != _interface_digest(record.run.spec):
        raise _damaged(path, "its cameras, rate, network or statistics are not those of training")
    return record


def read_spec(folder: Path) -> PolicySpec:
    return read_record(folder).run.spec


def verified_path(folder: Path, file: TensorFile) -> Path:
    path = folder / file.name
    if not path.is_file():
        raise UserError(f"{path} is missing. Copy the checkpoint's whole folder.")
    if _digest(path) != file.sha256:
        raise _damaged(path, f"it is not the file that {RECORD_FILE} was written with")
    return path


def read_tensors(path: Path) -> dict[str, np.ndarray]:
    try:
        return load_file(path)
    except (SafetensorError, TypeError) as error:
        raise _damaged(path, str(error)) from error


def _write_tensors(path: Path, tensors: Tensors) -> TensorFile:
    data = save({name: np.require(value, requirements="C") for name, value in tensors.items()})
    try:
        path.write_bytes(data)
        sync(path)
    except OSError as error:
        path.unlink(missing_ok=True)
        raise UserError(
            f"Cannot write {path}: {error.strerror}. Any earlier checkpoint is whole, and the "
            "same command goes on from it."
        ) from error
    return TensorFile(name=path.name, sha256=hashlib.sha256(data).hexdigest())


def _digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def _interface_digest(spec: PolicySpec) -> str:
    # Values that a later release adds have defaults, which leave the digest as it is.
    fields = {"architecture", "image_size", "rate_hz", "statistics"}
    values = [spec.model_dump(include=fields, exclude_defaults=True), list(spec.cameras)]
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def _damaged(path: Path, cause: str) -> UserError:
    return UserError(
        f"{path} is damaged: {cause}. Restore a copy, or delete its folder and train again."
    )
