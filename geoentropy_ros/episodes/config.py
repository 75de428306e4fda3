"""Typed configuration from YAML, with errors that say where and what to write instead."""

import difflib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from geoentropy_ros.errors import UserError

MAX_YAML_BYTES = 1 << 20


def suggest(word: str, known: Iterable[str]) -> str:
    """Name the known word nearest to a wrong one or, if none is near, all of them."""
    choices = sorted(known)
    if nearest := difflib.get_close_matches(word, choices, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Known: {', '.join(choices) or 'none'}."


class Config(BaseModel):
    """A frozen model that takes its keys in any letter case and refuses unknown ones."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        lowered = {str(key).lower(): value for key, value in data.items()}
        if len(lowered) < len(data):
            raise ValueError("two keys differ in letter case only")
        for key in lowered:
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'. {suggest(key, cls.model_fields)}")
        return lowered


ConfigT = TypeVar("ConfigT", bound=Config)


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, which plain YAML loading would silently override."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"the key '{key.value}' appears twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_YAML_BYTES:
            raise UserError(f"{path} is over 1 MiB, too large for a configuration file.")
        with path.open("rb") as file:
            return yaml.load(file, _Loader)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid YAML: {error}") from error


def parse_config(model: type[ConfigT], data: Any, source: object) -> ConfigT:
    """Validate `data`, naming `source` and the key of every problem."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise UserError(f"{source}: {'; '.join(map(_describe, error.errors()))}") from None


def _describe(problem: Any) -> str:
    text = problem["msg"].removeprefix("Value error, ")
    if text.startswith("Input should") and isinstance(problem["input"], str | int | float):
        text += f", not {problem['input']!r}"
    key = ".".join(map(str, problem["loc"]))
    return f"{key}: {text}" if key else text


def check_version(document: object, readable: int, source: object) -> None:
    """Refuse a stored document unless its `format_version` is the one that this release reads."""
    version = document.get("format_version") if isinstance(document, dict) else None
    if version != readable:
        raise UserError(
            f"{source} has format version {version!r}, and this release reads version "
            f"{readable}. If a later release wrote it, upgrade geoentropy_ros."
        )


def load_config(model: type[ConfigT], path: Path) -> ConfigT:
    return parse_config(model, read_yaml(path), path)


def dump_config(config: Config) -> str:
    data = config.model_dump(mode="json", exclude_none=True)
    return yaml.safe_dump(data, sort_keys=False, allow_unicode=True)
