"""Robot profiles: which topics and fields hold what, in which units."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveInt, model_validator

from geoentropy_ros.episodes.config import Config, parse_config, read_yaml, suggest
from geoentropy_ros.episodes.deployment import Deployment
from geoentropy_ros.episodes.fields import (
    Box,
    CameraName,
    Fields,
    Point,
    Quaternion,
    TopicName,
    TypeName,
)
from geoentropy_ros.errors import UserError
from geoentropy_ros.resources import config_dir

TF_TYPE = "tf2_msgs/msg/TFMessage"


class Source(Config):
    topic: TopicName
    type: TypeName | None = None  # None: whatever is published
    rate_hz: float | None = Field(default=None, gt=0)  # if given, a lower true rate is reported


class TfFrames(Config):
    base: str
    tool: str
    static_topic: TopicName = "/tf_static"


class PoseSource(Source):
    position: Fields = ("pose.position",)
    quaternion: Fields | None = None  # without this and `rpy`: pose.orientation
    quaternion_order: Literal["xyzw", "wxyz"] = "xyzw"
    rpy: Fields | None = None  # roll, pitch and yaw about the fixed axes
    length_unit: Literal["m", "cm", "mm"] = "m"
    angle_unit: Literal["rad", "deg"] = "rad"
    tf: TfFrames | None = None  # compose the pose from transforms instead

    @model_validator(mode="after")
    def _one_orientation(self) -> "PoseSource":
        if sum(given is not None for given in (self.quaternion, self.rpy, self.tf)) > 1:
            raise ValueError("give only one of 'quaternion', 'rpy' and 'tf'")
        return self


class GripperSource(Source):
    joint: str | None = None  # in a JointState; the published name may have a prefix
    field: str | None = None
    open: float  # the readings at both ends of the range
    closed: float
    on_change: bool = False  # published only when it changes, so silence is no fault

    @model_validator(mode="after")
    def _is_readable(self) -> "GripperSource":
        if (self.joint is None) == (self.field is None):
            raise ValueError("give either 'joint' or 'field'")
        if self.open == self.closed:
            raise ValueError("'open' and 'closed' must differ")
        return self

    def reading(self, closure: Any) -> Any:
        """What the driver reports, or takes, for a closure or an array of them."""
        return self.open + closure * (self.closed - self.open)


class CameraView(Config):
    mount: Literal["hand", "fixed"] | None = None
    # Its optical frame: in the tool's frame if it is on the hand, else in the profile's.
    position: Point | None = None
    quaternion: Quaternion | None = None
    fov_deg: float | None = Field(default=None, gt=0, lt=180)  # vertical
    size: tuple[PositiveInt, PositiveInt] | None = None  # height, width


class Scene(Config):
    """What generated scenes imitate of the real one. Nothing here limits a real arm."""

    workspace: Box | None = None  # where tasks happen; its floor is the table
    approach_axis: Literal["z", "x"] = "z"  # of the tool, along which the fingers point
    rest_quaternion: Quaternion | None = None  # of the tool; None: pointing down
    cameras: dict[CameraName, CameraView] = Field(default_factory=dict)


class Profile(Config):
    name: str
    frame: str = "base_link"  # that the poses are expressed in
    pose: PoseSource
    gripper: GripperSource | None = None
    target: PoseSource | None = None
    commanded_pose: PoseSource | None = None
    commanded_gripper: GripperSource | None = None
    cameras: dict[CameraName, Source] = Field(default_factory=dict)
    extra_topics: tuple[TopicName, ...] = ()  # recorded as they are
    scene: Scene | None = None
    deploy: Deployment | None = None  # is not stored with a data set

    @model_validator(mode="after")
    def _views_have_cameras(self) -> "Profile":
        for name in self.scene.cameras if self.scene else ():
            if name not in self.cameras:
                raise ValueError(
                    f"scene: no camera is called '{name}'. {suggest(name, self.cameras)}"
                )
        return self

    def as_recorded(self) -> dict[str, Any]:
        """What must stay the same throughout a data set."""
        return self.model_dump(exclude={"scene", "deploy"})

    def motion_sources(self) -> dict[str, PoseSource | GripperSource]:
        """The sources that are present, by the name of the `Episode` field that they fill."""
        names = ("pose", "gripper", "target", "commanded_pose", "commanded_gripper")
        return {name: source for name in names if (source := getattr(self, name))}

    def motion_topics(self) -> set[str]:
        sources = self.motion_sources().values()
        static = {s.tf.static_topic for s in sources if isinstance(s, PoseSource) and s.tf}
        return static | {source.topic for source in sources}

    def topics(self) -> dict[str, str | None]:
        """Every topic to record, with its type where the profile names one."""
        topics: dict[str, str | None] = {}
        for source in [*self.motion_sources().values(), *self.cameras.values()]:
            if isinstance(source, PoseSource) and source.tf:
                topics[source.tf.static_topic] = topics[source.topic] = TF_TYPE
            topics[source.topic] = source.type or topics.get(source.topic)
        return dict.fromkeys(self.extra_topics) | topics


def shipped_profiles() -> dict[str, Path]:
    return {path.stem: path for path in sorted((config_dir() / "robots").glob("*.yaml"))}


def load_profile(name_or_path: str) -> Profile:
    """Load a shipped profile by name, or any other by the path of its file."""
    return _load(_find(name_or_path, Path()), ())


def _find(name_or_path: str, folder: Path) -> Path:
    shipped = shipped_profiles()
    path = shipped.get(name_or_path.lower(), folder / Path(name_or_path).expanduser())
    if not path.is_file():
        raise UserError(
            f"'{name_or_path}' is neither a robot profile nor a file. "
            f"{suggest(name_or_path, shipped)}"
        )
    return path


def _load(path: Path, extending: tuple[Path, ...]) -> Profile:
    """Load a file over the profile that it `extends`. The result needs neither file again."""
    if path.resolve() in extending:
        raise UserError(f"{path} extends itself, directly or through another profile.")
    data = read_yaml(path)
    keys = {str(key).lower(): key for key in data} if isinstance(data, dict) else {}
    for near in get_close_matches("extends", keys, n=1, cutoff=0.8):
        if near != "extends":
            raise UserError(f"{path}: unknown key '{near}'. Did you mean 'extends'?")
        if not isinstance(parent := data.pop(keys[near]), str):
            raise UserError(f"{path}: 'extends' takes the name or the file of one profile.")
        try:
            parent_path = _find(parent, path.parent)
        except UserError as error:
            raise UserError(f"{path}: extends: {error}") from None
        base = _load(parent_path, (*extending, path.resolve()))
        data = _merged(base.model_dump(exclude_unset=True), data)
    return parse_config(Profile, data, path)


def _merged(base: dict[str, Any], changes: dict[Any, Any]) -> dict[Any, Any]:
    """Mappings merge key by key, null takes a key away, and anything else replaces."""
    merged = {key: value for key, value in base.items() if not _spelling(key, changes)}
    for key, value in changes.items():
        old = base.get(_spelling(str(key), base))
        if isinstance(old, dict) and isinstance(value, dict):
            merged[key] = _merged(old, value)
        elif value is not None or old is None:
            merged[key] = value
    return merged


def _spelling(key: str, mapping: dict[Any, Any]) -> str:
    """A key as the mapping has it, in any letter case, or the empty string."""
    return next((each for each in map(str, mapping) if each.lower() == key.lower()), "")
