"""How a data set's episodes are cut and scored. The settings are stored with the data."""

from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from geoentropy_ros.episodes.config import Config, load_config, parse_config

EventKind = Literal["close", "open", "pause"]
Frame = Literal["target", "tool", "base"]


class Settings(Config):
    # Axes that transits are turned into. None: the target's if the data has one, else the base's.
    frame: Frame | None = None
    waypoints: int = Field(default=50, ge=2, le=1000)
    # The gripper events of a complete episode. None: the commonest sequence in the data.
    # An empty list scores each whole episode as one phase, whatever the gripper does.
    events: tuple[EventKind, ...] | None = None
    # What ends a transit. With "pauses", each event is a "pause": a halt, a sharp turn or the end.
    cut_at: Literal["gripper", "pauses"] = "gripper"
    # One name per phase. None: "pick" for a transit that ends in a close, "place" for an open.
    phase_names: tuple[str, ...] | None = None
    # Share of its range that the gripper must move for an event.
    gripper_travel: float = Field(default=0.1, gt=0, lt=1)
    # How long it must stay moved.
    gripper_debounce_s: float = Field(default=0.15, ge=0)
    # A gripper that reopens and closes again within this distance has made one grasp.
    regrasp_radius_m: float = Field(default=0.05, ge=0)
    # A transit whose ends are nearer than this has no scale to divide by.
    min_reach_m: float = Field(default=0.02, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _cut_follows_events(cls, data: Any) -> Any:
        """Events say what is cut at, and "pauses" stands for the commonest number of them."""
        if not isinstance(data, dict):
            return data
        keys = {str(key).lower(): key for key in data}
        if (events := data.get(keys.get("events"))) is None:
            return data
        words = cls._as_typed(events)
        at_pauses = isinstance(words, list | tuple) and any("pause" in str(w) for w in words)
        changes = {keys.get("cut_at", "cut_at"): "pauses" if at_pauses else "gripper"}
        return data | changes | ({keys["events"]: None} if words == ["pauses"] else {})

    @field_validator("frame", "cut_at", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("events", mode="before")
    @classmethod
    def _as_typed(cls, value: Any) -> Any:
        """Take "close,open" and "none" as well as a list."""
        if isinstance(value, str):
            value = [] if value.strip().lower() == "none" else value.replace(",", " ").split()
        return [str(word).lower() for word in value] if isinstance(value, list) else value

    @field_validator("events")
    @classmethod
    def _alternate(cls, events: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if events and "pause" in events:
            if set(events) != {"pause"}:
                raise ValueError("pauses cannot be mixed with gripper events")
        elif events and any(first == second for first, second in pairwise(events)):
            raise ValueError("close and open must alternate")
        return events

    def overridden_by(self, other: "Settings") -> "Settings":
        """These settings, but for those that `other` was given explicitly."""
        return self.model_copy(update=other.model_dump(exclude_unset=True))


def read_settings(file: str | Path | None = None, **options: object) -> Settings:
    """Settings from a YAML file, if one is named, and from those options that are not empty."""
    given = parse_config(
        Settings, {key: value for key, value in options.items() if value}, "options"
    )
    return load_config(Settings, Path(file).expanduser()).overridden_by(given) if file else given
