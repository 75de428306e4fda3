"""A study's YAML file, and the cells that it describes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from geoentropy_ros.episodes.config import Config, load_config, parse_config, suggest
from geoentropy_ros.errors import UserError
from geoentropy_ros.experiments.studies.cells import ANY_CASE, Job, Measurement, Training
from geoentropy_ros.resources import config_dir

MAX_CELLS = 10_000
Grid = dict[str, Any]  # a setting's value, or a list of its values


class Design(Config):
    format_version: Literal[1] = 1
    question: str
    kind: Annotated[Literal["measure", "success"], ANY_CASE] = "success"
    x: Annotated[Literal["steps", "detour", "episodes", "keep"], ANY_CASE] = "steps"
    lines: Annotated[
        Literal["init", "episodes", "subset", "task", "robot", "detour", "preset"], ANY_CASE
    ] = "init"
    grid: Grid = Field(default_factory=dict)
    scales: dict[str, Grid | list[Grid]] = Field(default={"small": {}}, min_length=1)


@dataclass(frozen=True)
class Study:
    name: str  # with its scale
    design: Design
    cells: tuple[Job, ...]


def shipped_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted((config_dir() / "studies").glob("*.yaml"))}


def find_design(name: str) -> Path:
    shipped = shipped_studies()
    if not (path := shipped.get(name.lower(), Path(name).expanduser())).is_file():
        raise UserError(f"'{name}' is no study and no file. {suggest(name, shipped)}")
    return path


def load_study(path: Path, scale: str = "small") -> Study:
    design, scale = load_config(Design, path), scale.lower()
    scales = {name.lower(): parts for name, parts in design.scales.items()}
    if (parts := scales.get(scale)) is None:
        raise UserError(f"{path} has no scale '{scale}'. {suggest(scale, scales)}")
    if not scale.isidentifier():
        raise UserError(f"{path}: name the scale '{scale}' with letters, digits and _ only.")
    grids = [
        _lists(design.grid) | _lists(part)
        for part in (parts if isinstance(parts, list) else [parts])
    ]
    if not 0 < (count := sum(math.prod(map(len, grid.values())) for grid in grids)) <= MAX_CELLS:
        raise UserError(f"{path} describes {count:,} cells. Give it from 1 to {MAX_CELLS:,}.")
    kind: type[Job] = Measurement if design.kind == "measure" else Training
    cells = (parse_config(kind, cell, path) for grid in grids for cell in _crossed(grid))
    return Study(f"{path.stem}-{scale}", design, tuple(dict.fromkeys(cells)))


def _lists(grid: Grid) -> dict[str, list[Any]]:
    return {key.lower(): each if isinstance(each, list) else [each] for key, each in grid.items()}


def _crossed(grid: dict[str, list[Any]]) -> Iterator[Grid]:
    return (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))
