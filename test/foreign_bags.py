"""Bags as other people's recorders write them, made by `rosbags` and `mcap`."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import bags
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from geoentropy_ros.episodes.episode import Episode, GripperTrack, PoseTrack

START_NS = 1_700_000_000 * 10**9
POSE, JOINTS, CAMERA = "/arm/tool_pose", "/joint_states", "/wrist/color/image_raw"
DELAYS_NS = {POSE: 2_000_000, JOINTS: 300_000_000, CAMERA: 80_000_000}  # of transport
ROS1 = get_typestore(Stores.ROS1_NOETIC)
ROS1.register(
    get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage")
)


def messages(episode, *, start_ns=START_NS, frames=0, size=8, joint="jaw", ends=(0.08, 0.0)):
    """(time of receipt, topic, message), in that order. Frame k has the brightness k."""

    def stamps(t):
        return (start_ns + np.round(t * 1e9).astype(np.int64)).tolist()

    poses = np.hstack([episode.pose.positions, episode.pose.quaternions]).tolist()
    found = [(t, POSE, bags.pose(row, t, "base")) for t, row in zip(stamps(episode.pose.t), poses)]
    if episode.gripper:
        readings = ends[0] + episode.gripper.closure * (ends[1] - ends[0])
        for t, reading in zip(stamps(episode.gripper.t), readings):
            found.append((t, JOINTS, bags.joints({"elbow": t % 7, joint: reading}, t)))
    for k, t in enumerate(stamps(np.linspace(0, episode.pose.t[-1], frames))):
        pixels = np.full((size, size, 3), k % 256, np.uint8)
        found.append((t, CAMERA, bags.image(pixels, "rgb8", t)))
    return in_order([(t + DELAYS_NS[topic], topic, message) for t, topic, message in found])


def in_order(found):
    return sorted(found, key=lambda each: each[0])


def write(path, found, kind="sqlite"):
    """Write a bag and return its path. Kinds: sqlite, mcap or ros1, then perhaps "-" and how."""
    storage, _, variant = kind.partition("-")
    if storage == "ros1":
        path = path.with_name(f"{path.name}.bag")
        writer = rosbag1.Writer(path)
        writer.chunk_threshold = 1 << 14
        if variant:
            writer.set_compression(rosbag1.Writer.CompressionFormat[variant.upper()])
    else:
        plugin = rosbag2.StoragePlugin["MCAP" if storage == "mcap" else "SQLITE3"]
        writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
        if variant in ("file", "message", "storage"):
            mode = rosbag2.CompressionMode[variant.upper()]
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for time_ns, topic, message in found:
            name, data = message.__msgtype__, bags.serialise(message)
            if storage == "ros1":
                data = bags.STORE.cdr_to_ros1(data, name)
            if topic not in connections:
                store = ROS1 if storage == "ros1" and name in ROS1.types else bags.STORE
                connections[topic] = writer.add_connection(topic, name, typestore=store)
            writer.write(connections[topic], time_ns, data)
    if variant == "humble":
        with closing(sqlite3.connect(next(path.glob("*.db3")))) as database:
            database.executescript("DROP TABLE message_definitions")
    return path


def write_mcap(path, found, schema=None, **settings):
    """A lone MCAP file. `schema` gives a message's (encoding, definition)."""
    from mcap.writer import Writer

    channels = {}
    with path.open("wb") as file:
        writer = Writer(file, **{"chunk_size": 1 << 13, **settings})
        writer.start("ros2")
        for time_ns, topic, message in found:
            if topic not in channels:
                usual = "ros2msg", bags.type_of(message).definition
                encoding, text = schema(message) if schema else usual
                key = writer.register_schema(message.__msgtype__, encoding, text.encode())
                channels[topic] = writer.register_channel(topic, "cdr", key)
            writer.add_message(channels[topic], time_ns, bags.serialise(message), time_ns)
        writer.finish()
    return path


def storage_file(bag):
    return bag if bag.is_file() else next(f for f in bag.iterdir() if f.suffix != ".yaml")


def chained(episodes, *, gap_s=0.0, return_s=0.0, rest_s=0.0):
    """One recording of the episodes, with a rest, a way back and a gap after each."""
    poses, grippers, now = [], [], 0.0
    for episode in episodes:
        pose, gripper = episode.pose, episode.gripper
        period = pose.t[1] - pose.t[0]
        t = np.arange(0, pose.t[-1] + rest_s + return_s + period / 2, period)
        share = np.clip((t - pose.t[-1] - rest_s) / (return_s or np.inf), 0, 1)[:, None]
        way = (3 * share**2 - 2 * share**3) * (pose.positions[0] - pose.positions[-1])
        xyz = np.stack([np.interp(t, pose.t, axis) for axis in pose.positions.T], axis=1) + way
        poses.append(np.column_stack([now + t, xyz]))
        if gripper:
            grippers.append(np.column_stack([now + t, np.interp(t, gripper.t, gripper.closure)]))
        now += t[-1] + period + gap_s
    rows = np.vstack(poses)
    unturned = np.tile([0.0, 0, 0, 1], (len(rows), 1))
    recording = Episode("long", PoseTrack(rows[:, 0], rows[:, 1:], unturned))
    return (
        replace(recording, gripper=GripperTrack(*np.vstack(grippers).T)) if grippers else recording
    )
