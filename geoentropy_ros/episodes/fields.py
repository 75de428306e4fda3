"""The kinds of value that robot profiles are made of."""

import math
import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from geoentropy_ros.episodes.config import Config


def _absolute_topic(name: str) -> str:
    name = "/" + name.strip().removeprefix("/")
    if not re.fullmatch(r"(/[A-Za-z_][A-Za-z0-9_]*)+", name):
        raise ValueError(f"'{name}' is no ROS topic name")
    return name


def _full_type(name: str) -> str:
    if not (parts := re.fullmatch(r"(\w+)(?:/msg)?/(\w+)", name.strip())):
        raise ValueError(f"'{name}' is no message type; write it like std_msgs/msg/Float64")
    return f"{parts[1]}/msg/{parts[2]}"


def _unit(quaternion: tuple[float, ...]) -> tuple[float, ...]:
    if abs(math.hypot(*quaternion) - 1) > 0.01:
        raise ValueError("a quaternion is x, y, z and w, of length 1")
    return quaternion


Point = tuple[float, float, float]
Quaternion = Annotated[tuple[float, float, float, float], AfterValidator(_unit)]
TopicName = Annotated[str, AfterValidator(_absolute_topic)]
TypeName = Annotated[str, AfterValidator(_full_type)]
# One field path or several, whose numbers are taken in order.
Fields = Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
CameraName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]


class Box(Config):
    low: Point
    high: Point

    @model_validator(mode="after")
    def _has_volume(self) -> "Box":
        if any(low >= high for low, high in zip(self.low, self.high, strict=True)):
            raise ValueError("'low' must lie below 'high' in x, y and z")
        return self
