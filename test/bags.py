"""Serialised messages made by `rosbags`, independently of our own decoder and encoder."""

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from geoentropy_ros.episodes.cdr import Batch, MessageType

STORE = get_typestore(Stores.ROS2_HUMBLE)


def make(name, *fields):
    package, short_name = name.split("/")
    return STORE.types[f"{package}/msg/{short_name}"](*fields)


def register(name, definition):
    STORE.register(get_types_from_msg(definition, name))


def header(stamp_ns=0, frame=""):
    return make("std_msgs/Header", make("builtin_interfaces/Time", *divmod(stamp_ns, 10**9)), frame)


def pose(values, stamp_ns=0, frame=""):
    parts = make("geometry_msgs/Point", *values[:3]), make("geometry_msgs/Quaternion", *values[3:])
    return make(
        "geometry_msgs/PoseStamped", header(stamp_ns, frame), make("geometry_msgs/Pose", *parts)
    )


def joints(positions, stamp_ns=0):
    values, none = np.array(list(positions.values()), float), np.empty(0)
    return make("sensor_msgs/JointState", header(stamp_ns), list(positions), values, none, none)


def image(pixels, encoding, stamp_ns=0, padding=0):
    rows = np.pad(pixels.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)))
    size = pixels.shape[:2]
    return make(
        "sensor_msgs/Image",
        header(stamp_ns, "lens"),
        *size,
        encoding,
        0,
        rows.shape[1],
        rows.ravel(),
    )


def transforms(links, stamp_ns=0):
    def link(parent, child, values):
        parts = (
            make("geometry_msgs/Vector3", *values[:3]),
            make("geometry_msgs/Quaternion", *values[3:]),
        )
        transform = make("geometry_msgs/Transform", *parts)
        return make("geometry_msgs/TransformStamped", header(stamp_ns, parent), child, transform)

    return make("tf2_msgs/TFMessage", [link(*each) for each in links])


def serialise(message, little_endian=True):
    return bytes(STORE.serialize_cdr(message, message.__msgtype__, little_endian=little_endian))


def type_of(message):
    name = message.__msgtype__
    return MessageType(name, STORE.generate_msgdef(name, ros_version=2)[0])


def batch(messages):
    """A message type and a batch whose messages are a second apart."""
    times = [i * 10**9 for i in range(len(messages))]
    return type_of(messages[0]), Batch.of(times, [serialise(message) for message in messages])
