"""Writing RGB images as an H.264 video."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any, BinaryIO

import av
import cv2
import numpy as np


def pixel_format(height: int, width: int) -> str:
    """The first is the one that every player knows, but it needs even sides."""
    return "yuv420p" if height % 2 == width % 2 == 0 else "yuv444p"


def write_mp4(
    file: str | BinaryIO, images: Iterable[np.ndarray], rate_hz: float, x264: Mapping[str, str]
) -> None:
    """Write image k at exactly k / rate_hz. `x264` holds the encoder's options."""
    with av.open(file, "w", format="mp4") as video:
        rate = Fraction(rate_hz).limit_denominator(1001)
        stream: Any = video.add_stream("libx264", rate, dict(x264))
        stream.thread_type = "AUTO"
        for index, image in enumerate(images):
            if index == 0:
                stream.height, stream.width = image.shape[:2]
                stream.pix_fmt = pixel_format(*image.shape[:2])
            frame = _frame(image)
            frame.pts = index
            video.mux(stream.encode(frame))
        video.mux(stream.encode())


def _frame(rgb: np.ndarray) -> av.VideoFrame:
    if pixel_format(*rgb.shape[:2]) == "yuv420p":  # OpenCV converts five times as fast as FFmpeg
        planes: np.ndarray = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420)
        return av.VideoFrame.from_ndarray(planes, "yuv420p")
    return av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24")
