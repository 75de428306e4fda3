"""Auditing other recorders' bags, against deserialising them with `rosbags`.

    ./run python benchmarks/foreign_bags.py [EPISODES]

Each bag is one long recording with no profile: a pose and eight joints at 500 Hz, and a camera's
compressed images at 30 Hz. Both sides run as whole processes, and their CPU time is compared.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from machine import hardware, run
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from geoentropy_ros.episodes.standard_types import (
    COMPRESSED_IMAGE,
    JOINT_STATE,
    POSE_STAMPED,
    serialise_compressed,
    serialise_poses,
    typestore,
)
from geoentropy_ros.motion.pick_place import pick_and_place

RATE_HZ, CAMERA_HZ, IMAGE_BYTES = 500, 30, 20_000
JOINTS = [*(f"joint_{k}" for k in range(7)), "finger_joint"]
TYPES = {
    "/pose": POSE_STAMPED,
    "/joint_states": JOINT_STATE,
    "/camera/compressed": COMPRESSED_IMAGE,
}
PEER = """
import sys
from pathlib import Path
from rosbags.highlevel import AnyReader
with AnyReader([Path(sys.argv[1])]) as reader:
    for connection, _, data in reader.messages():
        reader.deserialize(data, connection.msgtype)
"""

Message = tuple[int, str, bytes]


def recording(episodes: int) -> list[Message]:
    rng, store, messages = np.random.default_rng(0), typestore(), []
    time, header, state = (
        store.types[name]
        for name in ("builtin_interfaces/msg/Time", "std_msgs/msg/Header", JOINT_STATE)
    )
    picture = rng.integers(0, 256, IMAGE_BYTES, np.uint8)
    for index in range(episodes):
        episode = pick_and_place(rng, "", radius_m=0.1, rate_hz=RATE_HZ, noise_m=1e-4)
        stamps = (1_700_000_000 + 10 * index) * 10**9 + (episode.pose.t * 1e9).astype(np.int64)
        rows = np.hstack([episode.pose.positions, episode.pose.quaternions])
        samples = zip(stamps.tolist(), serialise_poses(stamps, "base", rows), strict=True)
        for k, (t, pose) in enumerate(samples):
            angles = np.full(len(JOINTS), episode.gripper.closure[k])
            joints = state(header(time(*divmod(t, 10**9)), ""), JOINTS, angles, angles, angles)
            messages.append((t, "/pose", pose))
            messages.append((t, "/joint_states", bytes(store.serialize_cdr(joints, JOINT_STATE))))
            if k % (RATE_HZ // CAMERA_HZ) == 0:
                image = serialise_compressed(t, "camera", "jpeg", picture)
                messages.append((t, "/camera/compressed", image))
    return messages


def write(path: Path, messages: list[Message]) -> Path:
    store = typestore()
    if path.suffix == ".bag":
        writer, defined_by = rosbag1.Writer(path), get_typestore(Stores.ROS1_NOETIC)
        messages = [
            (t, topic, store.cdr_to_ros1(data, TYPES[topic])) for t, topic, data in messages
        ]
    else:
        plugin = rosbag2.StoragePlugin[path.name.upper()]
        writer, defined_by = rosbag2.Writer(path, version=9, storage_plugin=plugin), store
    with writer:
        ids = {t: writer.add_connection(t, kind, typestore=defined_by) for t, kind in TYPES.items()}
        for time_ns, topic, data in messages:
            writer.write(ids[topic], time_ns, data)
    return path


def main(episodes: int = 100) -> None:
    messages = recording(episodes)
    size_mb = sum(len(data) for _, _, data in messages) / 1e6
    print(f"{hardware()}\n{episodes} episodes, {len(messages):,} messages, {size_mb:.0f} MB")
    for name in ("sqlite3", "mcap", "ros1.bag"):
        with tempfile.TemporaryDirectory() as folder:
            path = write(Path(folder) / name, messages)
            audit = run("-m", "geoentropy_ros", "audit", path, "--json")
            assert json.loads(audit.output)["scored"] == episodes
            ours, peer = audit.cpu_s, run("-c", PEER, path).cpu_s
        print(f"{name:9} audit {ours:5.2f} s   rosbags {peer:5.2f} s   {peer / ours:.1f}×")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
