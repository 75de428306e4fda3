"""From a detected gripper event to the new H_G at the monitor, with 1,000 episodes stored.

    ./run python benchmarks/event_latency.py

The clock starts when the collector takes the messages that confirm the event, before it records
and decodes them, and stops when the monitor has handled the transit. Guidance is on.
"""

import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from harness import Operator, Robot, private_node
from machine import hardware

from geoentropy_ros.datasets.recorded_writer import add_episode
from geoentropy_ros.datasets.store import Store
from geoentropy_ros.episodes.encoding import encode_episode, standard_profile
from geoentropy_ros.motion.pick_place import pick_and_place
from geoentropy_ros.nodes.bringup import NodeSpec
from geoentropy_ros.nodes.processes import Processes

STORED, PLAYED, FRAME_PERIOD_MS = 1000, int(sys.argv[1]) if sys.argv[1:] else 50, 1000 / 30
TIMED_MONITOR = """
import os, sys, time
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as the node's own executable does
from geoentropy_ros.nodes import monitor
log = open(sys.argv[1], "w", buffering=1)
sys.stdout = open(os.devnull, "w")
class Timed(monitor.Monitor):
    def on_transit(self, transit):
        super().on_transit(transit)
        stamp = transit.header.stamp
        print((time.time_ns() - stamp.sec * 10**9 - stamp.nanosec) / 1e6, file=log)
monitor.Monitor = Timed
monitor.main()
"""


def main():
    node, profile, rng = private_node(), standard_profile(), np.random.default_rng(0)
    robot = Robot(node, {source.topic: source.type for source in (profile.pose, profile.gripper)})
    operator = Operator(node)
    with tempfile.TemporaryDirectory() as scratch, Processes() as processes:
        folder, log = Path(scratch, "data"), Path(scratch, "latencies")
        with closing(Store(folder, profile)) as store:
            for _ in range(STORED):
                add_episode(store, pick_and_place(rng, "", radius_m=0.1, rate_hz=30))
        processes.start(
            [sys.executable, "-c", TIMED_MONITOR, str(log), "--ros-args", "-p", "band:=0.4"]
        )
        processes.start(NodeSpec("collector", {"dataset": str(folder)}).command())
        robot.wait_for_subscribers()
        for _ in range(PLAYED):
            episode = pick_and_place(rng, "", radius_m=0.1, rate_hz=1000, noise_m=1e-4)
            messages = list(encode_episode(episode, profile, time.time_ns()))
            robot.play(messages[:200])
            operator("start")
            robot.play(messages[200:])
            operator("save")
        latencies = np.loadtxt(log)
    median, worst = np.percentile(latencies, [50, 99])
    print(hardware())
    print(f"{len(latencies)} of {2 * PLAYED} events, on 1 kHz poses")
    print(f"median {median:.1f} ms, 99th percentile {worst:.1f} ms")
    print(f"ratio to a frame period: {worst / FRAME_PERIOD_MS:.2f} (target: below 1)")


if __name__ == "__main__":
    main()
