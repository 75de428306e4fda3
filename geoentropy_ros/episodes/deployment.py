"""The part of a robot profile that says how a policy may drive the arm."""

import os
from typing import Literal

from pydantic import Field, model_validator

from geoentropy_ros.episodes.config import Config
from geoentropy_ros.episodes.fields import Box, Point, Quaternion, TopicName


class Transform(Config):
    position: Point = (0.0, 0.0, 0.0)
    quaternion: Quaternion = (0.0, 0.0, 0.0, 1.0)


class Limits(Config):
    speed_m_s: float = Field(default=0.25, gt=0, le=1.0)
    turn_rad_s: float = Field(default=1.0, gt=0, le=3.0)
    rpy_rad: float | None = Field(default=None, gt=0, le=1.5)  # the most roll, pitch or yaw
    return_share: float = Field(default=0.3, gt=0, le=1)  # of both, on the way to the start pose
    tracking_error_m: float = Field(default=0.08, gt=0, le=0.3)
    tracking_error_rad: float = Field(default=0.5, gt=0, le=1.5)
    pose_age_s: float = Field(default=0.2, gt=0, le=2)
    image_age_s: float = Field(default=0.5, gt=0, le=5)
    stall_s: float = Field(default=8.0, gt=0)  # without progress, after which a run ends
    duration_s: float = Field(default=120.0, gt=0)


class ArmCommand(Config):
    kind: Literal["pose", "arx"] = "pose"  # PoseStamped, or the ARX's RobotCmd with its gripper
    topic: TopicName
    humble_topic: TopicName | None = None  # instead, on ROS 2 Humble
    frame: str | None = None  # of the targets; None: the profile's
    link: str | None = None  # that the controller steers; TF then checks frame and tool offset
    pose_frame: Transform = Field(default_factory=Transform)  # the profile's, seen from that one
    rival_topics: tuple[TopicName, ...] = ()  # others through which the arm can be moved

    def current_topic(self) -> str:
        on_humble = os.environ.get("ROS_DISTRO") == "humble"
        return (self.humble_topic if on_humble else None) or self.topic


class GripperCommand(Config):
    kind: Literal["action", "joint_state"]
    topic: TopicName  # or the action's name
    max_effort: float = Field(default=0.0, ge=0)  # 0 leaves it to the controller


class Interlock(Config):
    """A status that is sent on change, and must keep one of its allowed values."""

    topic: TopicName
    field: str
    allowed: tuple[float, ...]
    problem: str  # what any other value means


class Deployment(Config):
    # No shipped profile of a real arm has these two. Writing them is the user's confirmation.
    workspace: Box | None = None  # that the tool stays in, in the profile's frame
    tool_offset: Transform | None = None  # the measured tool, as seen from the steered link
    arm: ArmCommand
    gripper: GripperCommand | None = None
    pose_topic: TopicName | None = None  # where they differ from those of collection
    gripper_topic: TopicName | None = None
    interlocks: tuple[Interlock, ...] = ()
    rate_hz: float = Field(default=50.0, ge=10, le=500)
    limits: Limits = Field(default_factory=Limits)

    @model_validator(mode="after")
    def _arx_steers_what_it_measures(self) -> "Deployment":
        if self.arm.kind == "arx" and self.tool_offset not in (None, Transform()):
            raise ValueError("the ARX steers the point that it reports, so 'tool_offset' is {}")
        return self
