"""The standard ROS messages that we write ourselves, serialised without ROS."""

from functools import cache
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from geoentropy_ros.episodes.cdr import MessageType

POSE_STAMPED = "geometry_msgs/msg/PoseStamped"
JOINT_STATE = "sensor_msgs/msg/JointState"
IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"


@cache
def typestore() -> Typestore:
    return get_typestore(Stores.ROS2_HUMBLE)


@cache
def standard_type(name: str) -> MessageType:
    return MessageType(name, typestore().generate_msgdef(name, ros_version=2)[0])


def serialise_compressed(stamp_ns: int, frame_id: str, form: str, payload: np.ndarray) -> bytes:
    return _serialise(COMPRESSED_IMAGE, _header(stamp_ns, frame_id), form, payload.ravel())


def serialise_poses(stamps_ns: np.ndarray, frame_id: str, poses: np.ndarray) -> list[bytes]:
    """One `PoseStamped` per row of (N, 7) positions and quaternions."""
    types = typestore().types
    point: Any = types["geometry_msgs/msg/Point"]
    quaternion: Any = types["geometry_msgs/msg/Quaternion"]
    pose: Any = types["geometry_msgs/msg/Pose"]
    blank = pose(point(0, 0, 0), quaternion(0, 0, 0, 1))
    template = _serialise(POSE_STAMPED, _header(0, frame_id), blank)
    return _fill(POSE_STAMPED, template, stamps_ns, poses, ("pose", "position", "x"))


def serialise_joint(stamps_ns: np.ndarray, joint: str, positions: np.ndarray) -> list[bytes]:
    """One `JointState` of a single joint per position."""
    none = np.empty(0)
    template = _serialise(JOINT_STATE, _header(0, ""), [joint], np.zeros(1), none, none)
    return _fill(JOINT_STATE, template, stamps_ns, positions[:, None], ("position",))


def _header(stamp_ns: int, frame_id: str) -> Any:
    time: Any = typestore().types["builtin_interfaces/msg/Time"]
    header: Any = typestore().types["std_msgs/msg/Header"]
    return header(time(*divmod(stamp_ns, 10**9)), frame_id)


def _serialise(name: str, *fields: object) -> bytes:
    message_class: Any = typestore().types[name]
    return bytes(typestore().serialize_cdr(message_class(*fields), name, little_endian=True))


def _fill(
    name: str, template: bytes, stamps_ns: np.ndarray, values: np.ndarray, path: tuple[str, ...]
) -> list[bytes]:
    """Copy a message once per stamp, with each row of `values` written from `path` on."""
    layout = first = standard_type(name).layout(template)
    for key in path:
        first = first[key]
    messages = np.tile(np.frombuffer(template, np.uint8), (len(stamps_ns), 1))
    stamps = np.stack(np.divmod(stamps_ns, 10**9), axis=1).astype("<i4")
    for at, numbers in (
        (layout["header"]["stamp"]["sec"].offset, stamps),
        (first.offset, np.ascontiguousarray(values, "<f8")),
    ):
        raw = numbers.view(np.uint8)
        messages[:, at : at + raw.shape[1]] = raw
    return [message.tobytes() for message in messages]
