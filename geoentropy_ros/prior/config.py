"""All that decides which scenes are drawn, and how they are seen."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, get_args

import numpy as np
from pydantic import Field, model_validator
from scipy.spatial.transform import Rotation

from geoentropy_ros.episodes.config import Config, parse_config
from geoentropy_ros.episodes.fields import Point, Quaternion
from geoentropy_ros.episodes.profile import CameraView, Profile, Scene

Motion = Literal["pick", "place", "push"]
Ablation = Literal["black", "random_motion", "no_hand", "spheres"]
Numbers = Sequence[float] | np.ndarray

MIN_WORKSPACE_M = (0.25, 0.25, 0.25)  # room for an object, its marker and the hand above them
MAX_WORKSPACE_M = 5.0
MAX_IMAGE_PX = 4096
_TOOL_CLEARANCE_M = (0.05, 0.05, 0.02)  # from where a tool went to the sides and to the table
_HAND_WORDS = ("hand", "wrist", "gripper", "tool")

_Pixels = Annotated[int, Field(ge=8, le=MAX_IMAGE_PX)]
ImageSize = tuple[_Pixels, _Pixels]  # height, width


class Workspace(Config):
    """The box [m] in which scenes take place. Its bottom is the floor."""

    low: Point = (0.3, -0.25, 0.0)
    high: Point = (0.65, 0.25, 0.35)

    @model_validator(mode="after")
    def _has_room(self) -> "Workspace":
        sides = np.subtract(self.high, self.low).round(4)
        if (sides < MIN_WORKSPACE_M).any() or (sides > MAX_WORKSPACE_M).any():
            raise ValueError(
                f"its sides are {' × '.join(f'{side:g}' for side in sides)} m, and each must be "
                f"from {MIN_WORKSPACE_M[0]} to {MAX_WORKSPACE_M:g} m. Is it given in metres?"
            )
        return self

    @property
    def forward(self) -> np.ndarray:
        """The level direction in which the arm reaches: from the origin to the middle."""
        x, y, _ = np.add(self.low, self.high) / 2
        distance = np.hypot(x, y)
        return np.array([x, y, 0]) / distance if distance > 0.05 else np.array([1.0, 0, 0])


class Camera(CameraView):
    """A pinhole camera. What is left out is chosen so that it sees the scene."""

    name: str
    size: ImageSize | None = None

    @property
    def on_hand(self) -> bool:
        if self.mount is None:
            return any(word in self.name.lower() for word in _HAND_WORDS)
        return self.mount == "hand"


class PriorConfig(Config):
    version: Literal[1] = 1  # rises when the same settings come to give other scenes
    seed: int = Field(default=0, ge=0)
    image_size: ImageSize = (128, 128)  # for cameras without a size of their own
    rate_hz: float = Field(default=10.0, ge=1, le=1000)
    workspace: Workspace = Workspace()
    cameras: tuple[Camera, ...] = (Camera(name="hand"), Camera(name="third_person"))
    # The tool axis along which the fingers point. They close along its y axis.
    approach_axis: Literal["z", "x"] = "z"
    rest_quaternion: Quaternion | None = None  # None: pointing down
    motions: tuple[Motion, ...] = Field(default=get_args(Motion), min_length=1)
    ablation: Ablation | None = None

    @classmethod
    def for_robot(cls, robot: Profile) -> "PriorConfig":
        """A prior with what a profile states of the workspace, the tool and the cameras."""
        scene = robot.scene or Scene()
        stated = scene.model_dump(include={"approach_axis", "rest_quaternion"})
        if scene.workspace:
            stated["workspace"] = _with_room(scene.workspace.low, scene.workspace.high)
        if robot.cameras:
            stated["cameras"] = [_stated_camera(robot, name) for name in robot.cameras]
        return parse_config(cls, stated, f"The prior for {robot.name}")

    @classmethod
    def like(
        cls,
        low: Numbers,
        high: Numbers,
        cameras: Mapping[str, tuple[int, int]],
        rate_hz: float,
        quaternion: Numbers | None = None,
        robot: Profile | None = None,
        **fields: Any,
    ) -> "PriorConfig":
        """A prior that resembles some demonstrations.

        Lengths are rounded to the centimetre, so that similar data give the same prior.

        Args:
            low, high: corners [m] of the box in which the tool moved.
            cameras: the height and width of each camera's images, by its name; if none, the usual.
            quaternion: the tool's typical orientation, `xyzw`.
            robot: gives what data do not show, such as where the cameras are.
            fields: any other fields, which take precedence.
        """
        clearance = np.array(_TOOL_CLEARANCE_M)
        low, high = np.round(low - clearance, 2), np.round(high + clearance * [1, 1, 0], 2)
        derived = cls.for_robot(robot).model_dump() if robot else {}
        derived |= {"workspace": _with_room(low, high), "rate_hz": rate_hz}
        if cameras:
            derived["cameras"] = [
                _stated_camera(robot, name) | {"size": size} for name, size in cameras.items()
            ]
        if quaternion is not None:
            unit = np.divide(quaternion, np.linalg.norm(quaternion))
            derived["rest_quaternion"] = unit.round(2).tolist()
            if derived.get("approach_axis") != "x":  # a profile's z may be just the default
                derived["approach_axis"] = _approach_axis(quaternion)
        return parse_config(cls, derived | fields, "The prior for these data")


def _with_room(low: Numbers, high: Numbers) -> dict[str, list[float]]:
    """A box that is too small grows to the sides and upwards."""
    lacking = np.maximum(0, MIN_WORKSPACE_M - np.subtract(high, low))
    return {
        "low": np.round(low - lacking * [0.5, 0.5, 0], 6).tolist(),
        "high": np.round(high + lacking * [0.5, 0.5, 1], 6).tolist(),
    }


def _stated_camera(robot: Profile | None, name: str) -> dict[str, Any]:
    view = robot.scene.cameras.get(name) if robot and robot.scene else None
    return {"name": name, **(view.model_dump() if view else {})}


def _approach_axis(quaternion: Numbers) -> str:
    """An arm at a table does not point upwards, so a z axis that does is not the approach."""
    x_up, _, z_up = Rotation.from_quat(quaternion).as_matrix()[2]
    return "x" if z_up > 0.2 and x_up < z_up else "z"
