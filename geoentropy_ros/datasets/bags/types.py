"""The type of a topic in someone else's bag: from its stored definition, or from those we know."""

import re
from functools import cache

from rosbags.typesys import Stores, TypesysError, get_types_from_idl, get_typestore

from geoentropy_ros.datasets.bag import BagTopic
from geoentropy_ros.episodes.cdr import MessageType
from geoentropy_ros.episodes.standard_types import standard_type, typestore
from geoentropy_ros.errors import UserError

ARX_STATUS, ARX_POSE = "arx5_arm_msg/msg/RobotStatus", "arm_control/msg/PosCmd"

_SEPARATOR = f"\n{'=' * 80}\nMSG: "
_TIME = f"{_SEPARATOR}builtin_interfaces/Time\nint32 sec\nuint32 nanosec\n"
_DURATION = f"{_SEPARATOR}builtin_interfaces/Duration\nint32 sec\nuint32 nanosec\n"
_HEADER = f"{_SEPARATOR}std_msgs/Header\nbuiltin_interfaces/Time stamp\nstring frame_id{_TIME}"


def _fields(*groups: str) -> str:
    """The .msg lines of groups such as "float64 x y z"."""
    return "\n".join(f"{kind} {name}" for kind, *names in map(str.split, groups) for name in names)


# Humble stores no definitions in SQLite, and these come with no ROS release.
_ARX_DEFINITIONS = {
    ARX_STATUS: _fields(
        "std_msgs/Header header", "float64[6] end_pos", "float64[7] joint_pos joint_vel joint_cur"
    )
    + _HEADER,
    "arx5_arm_msg/msg/RobotCmd": _fields(
        "std_msgs/Header header", "float64[6] end_pos joint_pos", "float64 gripper", "int64 mode"
    )
    + _HEADER,
    ARX_POSE: _fields(
        "float64 x y z roll pitch yaw gripper quater_x quater_y quater_z quater_w",
        "float64 chx chy chz vel_l vel_r height head_pit head_yaw",
        "float64[6] temp_float_data",
        "int32[6] temp_int_data",
        "int32 mode1 mode2 time_count",
    ),
    "arm_control/msg/JointControl": _fields(
        "float32[8] joint_pos joint_vel joint_cur", "int32 mode"
    ),
}


def type_name(found: BagTopic) -> str:
    """As ROS 2 writes it today."""
    name = re.sub(r"^(\w+)/(\w+)$", r"\1/msg/\2", found.message_type.name)
    return "tf2_msgs/msg/TFMessage" if name == "tf/msg/tfMessage" else name


def readable_type(topic: str, found: BagTopic) -> MessageType:
    """A type that the decoder can walk."""
    name, text = type_name(found), found.message_type.definition
    if found.encoding == "ros1msg":
        return MessageType(name, text + _TIME + _DURATION, ros1=True)
    if not text.strip() and found.encoding in ("ros2msg", "ros2idl", "unknown"):
        if name in _ARX_DEFINITIONS:
            return MessageType(name, _ARX_DEFINITIONS[name])
        if name in typestore().types:
            return standard_type(name)
        raise UserError(
            f"The bag does not define {name}, the type of {topic}. With that type's package "
            "sourced, rewrite the bag as MCAP with ros2 bag convert, which stores definitions."
        )
    if found.encoding == "ros2idl":
        return _from_idl(name, text)
    if found.encoding != "ros2msg":
        raise UserError(f"{topic} is encoded as '{found.encoding}'; only ROS messages are read.")
    return MessageType(name, text)


@cache
def _from_idl(name: str, text: str) -> MessageType:
    store, types = get_typestore(Stores.EMPTY), {}
    try:
        for part in filter(str.strip, re.split(r"={80}\nIDL: .*\n", text)):
            types.update(get_types_from_idl(part))
        store.register(types)
        return MessageType(name, store.generate_msgdef(name, ros_version=2)[0])
    except (TypesysError, LookupError, RecursionError) as error:
        raise UserError(f"The IDL definition of {name} cannot be parsed: {error}") from error
