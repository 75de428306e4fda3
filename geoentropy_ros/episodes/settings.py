"""How a data set's episodes are cut and scored. The settings are stored with the data."""

from typing import Literal

from pydantic import Field

from geoentropy_ros.episodes.config import Config

EventKind = Literal["close", "open"]
Frame = Literal["target", "tool", "base"]


class Settings(Config):
    # Axes that transits are turned into. None: the target's if the data has one, else the base's.
    frame: Frame | None = None
    waypoints: int = Field(50, ge=2, le=1000)
    # The gripper events of a complete episode. None: the commonest sequence in the data.
    # An empty list scores each whole episode as one phase, whatever the gripper does.
    events: tuple[EventKind, ...] | None = None
    # One name per phase. None: "pick" for a transit that ends in a close, "place" for an open.
    phase_names: tuple[str, ...] | None = None
    # Share of its range that the gripper must move for an event.
    gripper_travel: float = Field(0.1, gt=0, lt=1)
    # How long it must stay moved.
    gripper_debounce_s: float = Field(0.15, ge=0)
    # A gripper that reopens and closes again within this distance has made one grasp.
    regrasp_radius_m: float = Field(0.05, ge=0)
    # A transit whose ends are nearer than this has no scale to divide by.
    min_reach_m: float = Field(0.02, gt=0)
