"""Half an hour of 1 kHz poses and two 640x480 cameras at 30 Hz: loss, memory and size.

    ./run python benchmarks/long_recording.py [MINUTES]

The robot runs in a process of its own and never pauses; episodes of 30 s follow each other.
Stamps are evenly spaced, so a loss anywhere inside an episode shows.
"""

import multiprocessing
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import rclpy
from harness import Operator, Robot, private_node
from machine import cpu_seconds, hardware, resident_mib
from matplotlib.cbook import get_sample_data

from geoentropy_ros.datasets.recorded import episode_folders, open_episode_bag
from geoentropy_ros.episodes.config import dump_config
from geoentropy_ros.episodes.encoding import standard_profile
from geoentropy_ros.episodes.profile import Source
from geoentropy_ros.episodes.standard_types import (
    IMAGE,
    serialise_joint,
    serialise_poses,
    typestore,
)
from geoentropy_ros.motion.pick_place import pick_and_place
from geoentropy_ros.nodes.bringup import NodeSpec
from geoentropy_ros.nodes.processes import Processes
from geoentropy_ros.nodes.transport import make_room_for_images

MINUTES = float(sys.argv[1]) if sys.argv[1:] else 30
EPISODE_S, POSE_NS, FRAME_NS = 30, 1_000_000, 33_333_333
CAMERAS = {name: Source(topic=f"/{name}/image_raw", type=IMAGE) for name in ("wrist", "front")}
PROFILE = standard_profile().model_copy(update={"cameras": CAMERAS})


def frames():
    """A photograph with sensor noise, since flat pictures would flatter the compression."""
    photo = cv2.imread(get_sample_data("grace_hopper.jpg", asfileobj=False), cv2.IMREAD_COLOR)
    types, rng = typestore().types, np.random.default_rng(0)
    header = types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](0, 0), "lens")
    for _ in range(8):
        pixels = cv2.resize(photo, (640, 480)) + rng.normal(0, 2, (480, 640, 3))
        image = types[IMAGE](
            header, 480, 640, "bgr8", 0, 1920, np.uint8(pixels.clip(0, 255)).ravel()
        )
        yield bytes(typestore().serialize_cdr(image, IMAGE))


def stamped(data, time_ns):
    return b"".join(
        [data[:4], np.array(divmod(time_ns, 10**9), "<i4").tobytes(), memoryview(data)[12:]]
    )


def drive(stop):
    make_room_for_images()
    rclpy.init()
    sources = [PROFILE.pose, PROFILE.gripper, *CAMERAS.values()]
    robot = Robot(rclpy.create_node("robot"), {s.topic: s.type for s in sources})
    motion = pick_and_place(np.random.default_rng(0), "", radius_m=0.1, rate_hz=1000, noise_m=1e-4)
    zero = np.zeros(len(motion.pose), int)
    poses = serialise_poses(
        zero, "base_link", np.c_[motion.pose.positions, motion.pose.quaternions]
    )
    grips, pictures = serialise_joint(zero, "gripper_joint", motion.gripper.closure), list(frames())
    origin_ns, frame = time.time_ns(), 0
    for tick in count():
        now_ns = origin_ns + tick * POSE_NS
        time.sleep(max(0, now_ns - time.time_ns()) / 1e9)
        robot.publishers[PROFILE.pose.topic].publish(stamped(poses[tick % len(poses)], now_ns))
        robot.publishers[PROFILE.gripper.topic].publish(stamped(grips[tick % len(grips)], now_ns))
        if (frame_ns := origin_ns + frame * FRAME_NS) <= now_ns:
            frame += 1
            for camera in CAMERAS.values():
                robot.publishers[camera.topic].publish(stamped(pictures[frame % 8], frame_ns))
            if stop.is_set():
                return


def count_messages(root):
    """Messages stored, messages missing between them, and the bytes that they came as."""
    stored = lost = raw_bytes = 0
    for folder in episode_folders(root).values():
        bag = open_episode_bag(folder)
        assert len(bag.topics) == 4
        for topic in bag.topics:
            is_camera = "image" in topic
            steps = np.diff(bag.frames(topic).times_ns) / (FRAME_NS if is_camera else POSE_NS)
            stored += len(steps) + 1
            for place in np.flatnonzero(steps > 1.5):
                lost += (missing := round(steps[place]) - 1)
                print(
                    f"{folder.name} {topic}: {missing} lost after message {place}", file=sys.stderr
                )
            raw_bytes += (len(steps) + 1) * 640 * 480 * 3 * is_camera
    return stored, lost, raw_bytes


def main():
    operator, spawn = Operator(private_node()), multiprocessing.get_context("spawn")
    stop = spawn.Event()
    robot = spawn.Process(target=drive, args=[stop], daemon=True)
    robot.start()
    with tempfile.TemporaryDirectory() as scratch, Processes() as processes:
        root, profile = Path(scratch, "data"), Path(scratch, "robot.yaml")
        profile.write_text(dump_config(PROFILE))
        parameters = {"dataset": str(root), "robot": str(profile)}
        pid = processes.start(NodeSpec("collector", parameters).command()).pid
        memory, started = [], time.monotonic()
        for _ in range(round(MINUTES * 60 / EPISODE_S)):
            operator.start_when_ready()
            time.sleep(EPISODE_S)
            memory.append(resident_mib(pid))
            print(operator("save"), f"({memory[-1]:.0f} MiB)", file=sys.stderr)
        load = cpu_seconds(pid) / (time.monotonic() - started)
        stop.set()
        robot.join()
        stored, lost, raw_bytes = count_messages(root)
        size = sum(file.stat().st_size for file in root.rglob("*") if file.is_file())
    sixth = max(1, len(memory) // 6)
    first, last = np.median(memory[:sixth]), np.median(memory[-sixth:])
    print(hardware())
    print(f"{MINUTES:g} minutes: {stored} messages stored, {lost} lost; {load:.0%} of a core")
    print(f"memory: {first:.0f} MiB in the first sixth, {last:.0f} MiB in the last")
    print(f"size: {size / 2**30:.2f} GiB, {size / raw_bytes:.3f} of the raw images (target: 0.1)")


if __name__ == "__main__":
    main()
