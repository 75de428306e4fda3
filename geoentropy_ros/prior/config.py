"""All that decides which scenes are drawn, and how they are seen."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, get_args

import numpy as np
from pydantic import AfterValidator, Field, model_validator
from scipy.spatial.transform import Rotation

from geoentropy_ros.episodes.config import Config, parse_config
from geoentropy_ros.episodes.profile import CameraName

Motion = Literal["pick", "place", "push"]
Ablation = Literal["black", "random_motion", "no_hand", "spheres"]
Vector = tuple[float, float, float]
Numbers = Sequence[float] | np.ndarray

MIN_WORKSPACE_M = (0.25, 0.25, 0.25)  # room for an object, its marker and the hand above them
MAX_WORKSPACE_M = 5.0
MAX_IMAGE_PX = 4096
_TOOL_CLEARANCE_M = (0.05, 0.05, 0.02)  # from where a tool went to the sides and to the table
_HAND_WORDS = ("hand", "wrist", "gripper", "tool")


def _nonzero(quaternion: tuple[float, ...]) -> tuple[float, ...]:
    if not np.linalg.norm(quaternion) > 1e-6:
        raise ValueError("a quaternion cannot be zero")
    return quaternion


Quaternion = Annotated[tuple[float, float, float, float], AfterValidator(_nonzero)]
_Pixels = Annotated[int, Field(ge=8, le=MAX_IMAGE_PX)]
ImageSize = tuple[_Pixels, _Pixels]  # height, width


class Workspace(Config):
    """The box [m] in which scenes take place. Its bottom is the floor."""

    low: Vector = (0.3, -0.25, 0.0)
    high: Vector = (0.65, 0.25, 0.35)

    @model_validator(mode="after")
    def _has_room(self) -> "Workspace":
        sides = np.subtract(self.high, self.low).round(9)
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


class Camera(Config):
    """A pinhole camera. What is left out is chosen so that it sees the scene."""

    name: CameraName
    mount: Literal["hand", "fixed"] | None = None  # None: by its name
    size: ImageSize | None = None
    # Of its optical frame (x right, y down): in the tool frame if on the hand, else in the base's.
    position: Vector | None = None
    quaternion: Quaternion | None = None
    fov_deg: float | None = Field(default=None, ge=5, le=170)  # vertical

    @property
    def on_hand(self) -> bool:
        if self.mount is None:
            return any(word in self.name.lower() for word in _HAND_WORDS)
        return self.mount == "hand"


class PriorConfig(Config):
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
    def like(
        cls,
        low: Numbers,
        high: Numbers,
        cameras: Mapping[str, tuple[int, int]],
        rate_hz: float,
        quaternion: Numbers | None = None,
        **fields: Any,
    ) -> "PriorConfig":
        """A prior that resembles some demonstrations.

        Lengths are rounded to the centimetre, so that similar data give the same prior.

        Args:
            low, high: corners [m] of the box in which the tool moved.
            cameras: the height and width of each camera's images, by its name.
            quaternion: the tool's typical orientation, `xyzw`.
            fields: any other fields, which take precedence.
        """
        clearance = np.array(_TOOL_CLEARANCE_M)
        low, high = np.round(low - clearance, 2), np.round(high + clearance * [1, 1, 0], 2)
        lacking = np.maximum(0, MIN_WORKSPACE_M - (high - low))
        low, high = low - lacking * [0.5, 0.5, 0], high + lacking * [0.5, 0.5, 1]
        derived = {
            "workspace": {"low": low.round(3).tolist(), "high": high.round(3).tolist()},
            "cameras": [{"name": name, "size": size} for name, size in cameras.items()],
            "rate_hz": rate_hz,
        }
        if quaternion is not None:
            derived["rest_quaternion"] = np.round(quaternion, 2).tolist()
            derived["approach_axis"] = _approach_axis(quaternion)
        return parse_config(cls, derived | fields, "The prior for these data")


def _approach_axis(quaternion: Numbers) -> str:
    """An arm at a table does not point upwards, so a z axis that does is not the approach."""
    x_up, _, z_up = Rotation.from_quat(quaternion).as_matrix()[2]
    return "x" if z_up > 0.2 and x_up < z_up else "z"
