"""`geoentropy audit` against a plain read with rosbags, and its growth with the data set.

Both are timed as whole commands, start-up included. A few generated episodes are hard-linked
many times over, so the files are in the page cache for both.

Usage: ./run python benchmarks/audit_speed.py [--episodes 100] [--sizes 100 1000 10000] [--html]
"""

import argparse
import json
import multiprocessing
import os
import shutil
import sys
import tempfile
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np
from machine import Run, hardware, run

TARGET_RATIO, TARGET_GROWTH = 5, 12
CAMERAS, CAMERA_HZ = ("hand", "third_person"), 30

PLAIN_READ = """
import sys
from pathlib import Path
from rosbags.highlevel import AnyReader

count = 0
for folder in sorted(Path(sys.argv[1], "episodes").iterdir()):
    with AnyReader([folder]) as reader:
        for connection, _, data in reader.messages():
            reader.deserialize(data, connection.msgtype)
            count += 1
print(count)
"""


def audit(root: Path, episodes: int, *options: object) -> Run:
    result = run("-m", "geoentropy_ros", "audit", root, "--json", *options)
    if json.loads(result.output)["scored"] != episodes:
        sys.exit(f"Not all {episodes} episodes were scored.")
    return result._replace(output="")


def record(root: Path, count: int, rate_hz: float, height: int, width: int, seed: int = 0) -> None:
    """Episodes of 4 to 5 s, with two cameras whose JPEGs are about as large as real ones."""
    import cv2

    from geoentropy_ros.datasets.recorded_writer import add_episode
    from geoentropy_ros.datasets.store import Store
    from geoentropy_ros.episodes.encoding import standard_profile
    from geoentropy_ros.episodes.episode import CameraTrack
    from geoentropy_ros.motion.pick_place import pick_and_place

    rng, store = np.random.default_rng(seed), Store(root, standard_profile(CAMERAS))
    coarse = rng.integers(0, 256, (height // 24, width // 24, 3), dtype=np.uint8)
    scene = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    for index in range(count):
        episode = pick_and_place(rng, str(index), radius_m=0.08, rate_hz=rate_hz, noise_m=1e-4)
        t = np.arange(0, episode.pose.t[-1], 1 / CAMERA_HZ)
        camera = CameraTrack(t, lambda frames: (np.roll(scene, i, axis=1) for i in frames))
        add_episode(store, replace(episode, cameras=dict.fromkeys(CAMERAS, camera)))


def recorded(root: Path, *arguments: float) -> Path:
    """Record in another process: a command's peak memory starts from that of its parent."""
    recorder = multiprocessing.Process(target=record, args=(root, *arguments))
    recorder.start()
    recorder.join()
    return root


def grow(root: Path, episodes: int) -> None:
    folders = sorted((root / "episodes").iterdir())
    first = int(folders[0].name)
    for index, folder in zip(range(len(folders), episodes), cycle(folders)):
        shutil.copytree(folder, folder.with_name(f"{first + index:06d}"), copy_function=os.link)


def compare(root: Path, episodes: int) -> None:
    grow(recorded(root, min(5, episodes), 1000, 480, 640), episodes)
    gigabytes = sum(file.stat().st_size for file in root.rglob("*.mcap")) / 1e9
    before, theirs, after = (
        audit(root, episodes),
        run("-c", PLAIN_READ, root),
        audit(root, episodes),
    )
    ours = min(before, after)
    print(
        f"{episodes} episodes, poses and gripper at 1 kHz, two 640x480 cameras: "
        f"{int(theirs.output):,} messages, {gigabytes:.1f} GB"
    )
    print(f"  rosbags, deserialising  {theirs}\n  geoentropy audit        {ours}")
    print(
        f"  ratio                   {theirs.wall_s / ours.wall_s:7.1f} x, "
        f"{theirs.cpu_s / ours.cpu_s:7.1f} x by CPU (target {TARGET_RATIO})",
        flush=True,
    )


def growth(root: Path, sizes: list[int], html: bool) -> None:
    recorded(root, min(50, *sizes), 100, 96, 128)
    print("Growth, with poses and gripper at 100 Hz and two 128x96 cameras")
    page, last = root.with_suffix(".html"), None
    for episodes in sorted(sizes):
        grow(root, episodes)
        now = audit(root, episodes, *(["--html", page] if html else []))
        line = f"  {episodes:6} episodes         {now}"
        if html:
            line += f", page {page.stat().st_size / 1000:.0f} kB"
        if last:
            line += (
                f": {now.wall_s / last.wall_s:.1f} x, {now.cpu_s / last.cpu_s:.1f} x by CPU "
                f"(target {TARGET_GROWTH} at most)"
            )
        print(line, flush=True)
        last = now


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=100, help="for the comparison; 0 skips it")
    parser.add_argument("--sizes", type=int, nargs="*", default=[100, 1000, 10_000])
    parser.add_argument("--html", action="store_true", help="write the page too, in the growth")
    options = parser.parse_args()
    print(hardware())
    with tempfile.TemporaryDirectory() as folder:
        if options.episodes:
            compare(Path(folder, "large"), options.episodes)
        if options.sizes:
            growth(Path(folder, "many"), options.sizes, options.html)


if __name__ == "__main__":
    main()
