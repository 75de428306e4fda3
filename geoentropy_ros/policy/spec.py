"""What a trained policy is, and what it expects of an arm. None of this needs torch."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from geoentropy_ros.episodes.config import Config

POSE_SIZE = 8  # x y z qx qy qz qw closure

Point = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]
Pose = Annotated[tuple[float, ...], Field(min_length=POSE_SIZE, max_length=POSE_SIZE)]
Spread = Annotated[tuple[PositiveFloat, ...], Field(min_length=POSE_SIZE, max_length=POSE_SIZE)]
Size = tuple[PositiveInt, PositiveInt]  # height, width


class Architecture(Config):
    backbone: Literal["resnet18", "keypoints"]
    width: PositiveInt
    feed_forward: PositiveInt
    heads: PositiveInt
    latent_layers: PositiveInt
    encoder_layers: PositiveInt
    decoder_layers: PositiveInt
    latent_size: PositiveInt
    chunk: PositiveInt
    norm_first: bool
    # Whether the network gives each action as seen from the hand's present pose.
    relative_actions: bool

    @property
    def has_resnet(self) -> bool:
        return self.backbone == "resnet18"

    @model_validator(mode="after")
    def _divides(self) -> "Architecture":
        if self.width % self.heads or self.width % 4:
            raise ValueError("'width' must be a multiple of 4 and of 'heads'")
        return self


class Statistics(Config):
    state_mean: Pose
    state_std: Spread
    action_mean: Pose
    action_std: Spread
    reference_quaternion: Quaternion  # of q and -q, the network sees the one nearer to this


class Workspace(Config):
    """The box around every position in the training episodes [m]."""

    low: Point
    high: Point


class Provenance(Config):
    """What a policy learned from."""

    dataset: str
    episodes: tuple[str, ...]
    validation_episodes: tuple[str, ...] = ()
    left_out: dict[str, str] = Field(default_factory=dict)  # reasons, by episode
    repaired: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # notes, by episode
    h_g: float | None = None  # of the training episodes
    idle_trimmed_s: float = 0.0  # cut from the starts of all episodes together
    init: str = "scratch"
    notes: tuple[str, ...] = ()


class PolicySpec(Config):
    architecture: Architecture
    # The recorded size of each camera's images, in the order in which the network takes them.
    cameras: dict[str, Size] = Field(min_length=1)
    image_size: Size  # that every image is scaled to
    rate_hz: PositiveFloat
    robot: str | None = None  # the profile's name and frame, if the data set has one
    frame: str | None = None
    quaternion_order: Literal["xyzw"] = "xyzw"
    workspace: Workspace
    start_pose: Pose  # of the episode that started nearest to all the others
    statistics: Statistics
    trained_on: Provenance

    @property
    def chunk(self) -> int:
        return self.architecture.chunk
