"""Encoding one camera of one episode as a video."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

# Training jumps from frame to frame, so every second one is a key frame, as in LeRobot's own.
_OPTIONS = {"preset": "superfast", "crf": "23", "g": "2", "bf": "0"}
_SAMPLE_PERIOD, _SAMPLE_SIDE = 10, 16  # frames and pixels, for the colour statistics


def describe_video(size: tuple[int, int], fps: int) -> dict[str, Any]:
    height, width = size
    return {
        "video.height": height,
        "video.width": width,
        "video.codec": "h264",
        "video.pix_fmt": "yuv444p" if height % 2 or width % 2 else "yuv420p",
        "video.fps": fps,
        "video.channels": 3,
        "has_audio": False,
        "is_depth_map": False,
    }


def encode_video(
    path: Path, images: Iterable[np.ndarray], size: tuple[int, int], fps: int
) -> np.ndarray:
    """Write frame k at exactly k / fps, and return a sample of the colours, from 0 to 1."""
    pixel_format, reformatter = describe_video(size, fps)["video.pix_fmt"], VideoReformatter()
    colours, step = [], max(1, min(size) // _SAMPLE_SIDE)
    with av.open(str(path.absolute()), "w", format="mp4") as video:
        stream: Any = video.add_stream("libx264", fps, _OPTIONS)
        stream.height, stream.width, stream.pix_fmt = *size, pixel_format
        stream.thread_type = "AUTO"
        for index, image in enumerate(images):
            rgb = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")
            frame = reformatter.reformat(rgb, format=pixel_format)
            frame.pts = index
            video.mux(stream.encode(frame))
            if index % _SAMPLE_PERIOD == 0:
                colours.append(image[::step, ::step].reshape(-1, 3) / 255)
        video.mux(stream.encode())
    return np.vstack(colours)
