"""Encoding an episode's cameras as videos."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from geoentropy_ros.episodes.video import pixel_format, write_mp4

# Training jumps from frame to frame, so every second one is a key frame, as in LeRobot's own.
_X264 = {"preset": "superfast", "crf": "23", "g": "2", "bf": "0"}
_SAMPLE_PERIOD, _SAMPLE_SIDE = 10, 16  # frames and pixels, for the colour statistics


def describe_video(size: tuple[int, int], fps: int) -> dict[str, Any]:
    height, width = size
    return {
        "video.height": height,
        "video.width": width,
        "video.codec": "h264",
        "video.pix_fmt": pixel_format(height, width),
        "video.fps": fps,
        "video.channels": 3,
        "has_audio": False,
        "is_depth_map": False,
    }


def encode_videos(videos: Mapping[Path, Iterable[np.ndarray]], fps: int) -> list[np.ndarray]:
    """Write the videos at the same time, and return a sample of each one's colours, from 0 to 1."""
    abandoned = Event()  # so that an error or Ctrl-C need not wait for a long video

    def encode(path: Path) -> np.ndarray:
        colours: list[np.ndarray] = []
        images = takewhile(lambda _: not abandoned.is_set(), videos[path])
        write_mp4(str(path.absolute()), _sampling(images, colours), fps, _X264)
        return np.vstack(colours)

    with ThreadPoolExecutor() as pool:
        try:
            return list(pool.map(encode, videos))
        finally:
            abandoned.set()


def _sampling(images: Iterable[np.ndarray], colours: list[np.ndarray]) -> Iterator[np.ndarray]:
    for index, image in enumerate(images):
        if index % _SAMPLE_PERIOD == 0:
            step = max(1, min(image.shape[:2]) // _SAMPLE_SIDE)
            colours.append(image[::step, ::step].reshape(-1, 3) / 255)
        yield image
