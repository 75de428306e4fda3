"""LeRobot's side of convert_speed.py. It runs in LeRobot's environment."""

import json
import os
import sys
import time

import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset


def write(images: np.ndarray, out: str, episodes: int, streaming: bool) -> None:
    vectors = ("observation.state", "action")
    cameras = ("observation.images.hand", "observation.images.third_person")
    video = {"dtype": "video", "shape": images.shape[1:], "names": ["height", "width", "channels"]}
    features = {key: {"dtype": "float32", "shape": (8,), "names": None} for key in vectors}
    features |= {key: dict(video) for key in cameras}
    dataset = LeRobotDataset.create(
        "benchmark/convert",
        30,
        features,
        root=out,
        streaming_encoding=streaming,
        encoder_queue_maxsize=len(images),  # a full queue would drop frames
    )
    for _ in range(episodes):
        for image in images:
            row = dict.fromkeys(vectors, np.zeros(8, "f4")) | dict.fromkeys(cameras, image)
            dataset.add_frame(row | {"task": "pan"})
        dataset.save_episode()
    dataset.finalize()


if __name__ == "__main__":
    footage = np.load(sys.argv[1])
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    write(footage, sys.argv[2], int(sys.argv[3]), sys.argv[4] == "streaming")
    print(json.dumps([time.perf_counter() - wall, sum(os.times()[:4]) - cpu]))
