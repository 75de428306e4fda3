"""Writing a LeRobot data set with two cameras: `geoentropy convert` against LeRobot's own writer.

Ours is timed as a whole command, which starts up and decodes our bags' JPEG images. LeRobot is
timed after its imports, on images that are already in memory, in each of its two ways to encode.
"""

import argparse
import json
import os
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
from machine import hardware, run

from geoentropy_ros.datasets.recorded_writer import add_episode
from geoentropy_ros.datasets.store import Store
from geoentropy_ros.episodes.encoding import standard_profile
from geoentropy_ros.episodes.episode import CameraTrack, Episode, PoseTrack

CAMERAS, FPS = ("hand", "third_person"), 30


def footage(frames: int) -> np.ndarray:
    """A pan over a texture, with sensor noise."""
    rng = np.random.default_rng(0)
    texture = rng.integers(20, 235, (30, 60, 3), np.uint8)
    scene = cv2.resize(texture, (640 + 2 * frames, 480), interpolation=cv2.INTER_LINEAR)
    views = (scene[:, 2 * k : 2 * k + 640] for k in range(frames))
    return np.array([view + rng.integers(0, 5, view.shape, np.uint8) for view in views])


def record(root: Path, images: np.ndarray, episodes: int) -> None:
    t = np.arange(len(images)) / FPS
    cameras = dict.fromkeys(CAMERAS, CameraTrack(t, lambda rows: (images[row] for row in rows)))
    with closing(Store(root, standard_profile(CAMERAS))) as store:
        for _ in range(episodes):
            add_episode(store, Episode("", PoseTrack(t, np.outer(t, [0.1, 0, 0])), cameras=cameras))


def theirs(python: str, *arguments: object) -> list[float]:
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "PYTHONPATH": "", "LD_LIBRARY_PATH": ""}
    command = [python, Path(__file__).with_name("convert_peer.py"), *map(str, arguments)]
    done = subprocess.run(command, env=environment, check=True, capture_output=True)
    return json.loads(done.stdout.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lerobot", required=True, help="the Python of LeRobot's environment")
    parser.add_argument("--episodes", type=int, default=3)
    parser.add_argument("--frames", type=int, default=90)
    options = parser.parse_args()
    print(f"{hardware()}\n{options.episodes} episodes of {options.frames} frames, 2 x 640x480")
    with tempfile.TemporaryDirectory() as scratch:
        root, images = Path(scratch), footage(options.frames)
        np.save(root / "images.npy", images)
        record(root / "bags", images, options.episodes)
        ours = run("-m", "geoentropy_ros", "convert", root / "bags", root / "ours", "--to=lerobot")
        seconds = {"ours": [ours.wall_s, ours.cpu_s]}
        for way in ("default", "streaming"):
            arguments = (root / "images.npy", root / f"LeRobot, {way}", options.episodes, way)
            seconds[f"LeRobot, {way}"] = theirs(options.lerobot, *arguments)
        for name, (wall, cpu) in seconds.items():
            size = sum(video.stat().st_size for video in (root / name).rglob("*.mp4")) / 2**20
            ratios = f"{wall / seconds['ours'][0]:.1f}x wall, {cpu / seconds['ours'][1]:.1f}x CPU"
            print(f"{name:20}{wall:6.1f} s wall {cpu:6.1f} s CPU {size:6.1f} MiB   {ratios}")


if __name__ == "__main__":
    main()
