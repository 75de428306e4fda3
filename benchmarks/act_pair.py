"""What the two ACT benchmarks share: our `paper` model and LeRobot's, taking turns."""

import argparse
import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from geoentropy_ros.policy.presets import PRESETS, Preset

_WARM_UP_ROUNDS = 3

Ask = Callable[..., tuple[object, list[float]]]


def parser(description: str, sizes: list[str]) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--lerobot", required=True, help="the Python of LeRobot's environment")
    options.add_argument("--sizes", nargs="+", default=sizes, metavar="HxW")
    return options


def paper_preset(size: str) -> Preset:
    sides = tuple(map(int, size.split("x")))
    return replace(PRESETS["paper"], image_size=sides, keeps_image_shape=False)


@contextmanager
def lerobot(python: str) -> Iterator[Ask]:
    """Calls a method of act_peer.Peer, and gives its result with its wall and CPU seconds."""
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "PYTHONPATH": "", "LD_LIBRARY_PATH": ""}
    command = [python, Path(__file__).with_name("act_peer.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, text=True, **pipes) as process:

        def ask(*call: object) -> tuple[object, list[float]]:
            print(json.dumps(call, default=str), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask


def timed(work: Callable[[], Any]) -> tuple[Any, np.ndarray]:
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    return result, np.array([time.perf_counter() - wall, time.process_time() - cpu])


def take_turns(ours: Callable[[], object], theirs: Callable[[], list], rounds: int) -> np.ndarray:
    """Median wall and CPU seconds, ours and then theirs, once both sides' memory has settled."""
    seconds = []
    for _ in range(_WARM_UP_ROUNDS + rounds):
        _, own = timed(ours)
        time.sleep(0.02)  # idle worker threads spin for a moment, and would take the other's core
        seconds.append([own, theirs()])
        time.sleep(0.02)
    return np.median(seconds[_WARM_UP_ROUNDS:], axis=0)
