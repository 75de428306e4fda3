"""Kill the collector at random moments, and check that no saved episode is ever lost.

    ./run python benchmarks/kills.py [KILLS]

Half the kills are aimed at a save, at a random point of the time that the last save took.
"""

import hashlib
import re
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import rclpy
from harness import Operator, Robot, private_node
from machine import hardware

from geoentropy_ros.datasets.formats import open_dataset
from geoentropy_ros.datasets.recorded import episode_folders, open_episode_bag
from geoentropy_ros.episodes.encoding import encode_episode, standard_profile
from geoentropy_ros.episodes.episode import Episode
from geoentropy_ros.motion.pick_place import pick_and_place
from geoentropy_ros.nodes.bringup import NodeSpec
from geoentropy_ros.nodes.processes import Processes

KILLS = int(sys.argv[1]) if sys.argv[1:] else 100


def digest(folder):
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(folder.iterdir()))).digest()


def keep_moving(robot, episode, stop):
    while not stop.is_set():
        messages = list(encode_episode(episode, standard_profile(), time.time_ns()))
        for start in range(0, len(messages), 100):
            if not stop.is_set():
                robot.play(messages[start : start + 100])


def one_life(root, rng, aimed, promised, episode):
    """Save an episode, start another, and kill. Return whether a save was cut short."""
    node, profile, stop = private_node(), standard_profile(), threading.Event()
    robot = Robot(node, {source.topic: source.type for source in (profile.pose, profile.gripper)})
    operator = Operator(node)
    moving = threading.Thread(target=keep_moving, args=[robot, episode, stop])
    moving.start()

    def note(verdict):
        episode_id = re.match(r"Episode (\d+) saved", verdict)[1]
        promised[episode_id] = digest(episode_folders(root)[episode_id])

    with Processes() as processes:
        command = [*NodeSpec("collector", {"dataset": str(root)}).command(), "--log-level", "error"]
        collector = processes.start(command)
        operator.start_when_ready()
        time.sleep(0.2)
        started = time.monotonic()
        note(operator("save"))
        save_s = time.monotonic() - started
        operator.start_when_ready()
        time.sleep(rng.uniform(0, 0.8))
        answer = operator.send("save") if aimed else None
        time.sleep(rng.uniform(0, 1.2 * save_s))
        collector.kill()
        collector.wait()
        if answer:
            rclpy.spin_until_future_complete(node, answer, timeout_sec=0.2)
            if answer.done():
                note(answer.result().message)
    stop.set()
    moving.join()
    node.destroy_node()
    rclpy.shutdown()
    return bool(answer and not answer.done())


def main():
    rng, promised = np.random.default_rng(0), {}
    episode = pick_and_place(rng, "", radius_m=0.1, rate_hz=1000)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        inside = sum(one_life(root, rng, kill % 2 == 0, promised, episode) for kill in range(KILLS))
        saved, aside = episode_folders(root), episode_folders(root, "interrupted")
        lost = [i for i, was in promised.items() if i not in saved or digest(saved[i]) != was]
        unreadable = [each.id for each in open_dataset(root) if not isinstance(each, Episode)]
        recovered = [open_episode_bag(folder) for folder in aside.values()]
    print(hardware())
    print(f"{KILLS} kills, {inside} of them inside a save; collection resumed after each")
    print(f"{len(promised)} episodes reported as saved, {len(lost)} lost or changed")
    print(f"{len(saved)} in the data set, {len(unreadable)} unreadable")
    print(f"{len(recovered)} interrupted ones set aside as readable bags")
    sys.exit(bool(lost or unreadable))


if __name__ == "__main__":
    main()
