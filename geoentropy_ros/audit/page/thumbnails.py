"""Small pictures of one transit, from an episode's cameras."""

import base64
import math
from dataclasses import dataclass
from itertools import islice

import numpy as np

from geoentropy_ros.episodes.episode import Episode

_MAX_CAMERAS = 2
_MAX_SIDE = 240  # pixels
_JPEG_QUALITY = 70


@dataclass(frozen=True)
class Thumbnail:
    camera: str
    t: float
    uri: str


def thumbnails(episode: Episode, times: list[float]) -> list[Thumbnail]:
    """Each camera's frames nearest to the ascending `times`."""
    found = []
    filmed = ((name, camera) for name, camera in episode.cameras.items() if len(camera))
    for name, camera in islice(filmed, _MAX_CAMERAS):
        frames = sorted(int(np.abs(camera.t - t).argmin()) for t in times)
        for frame, rgb in zip(frames, camera.read(frames), strict=True):
            found.append(Thumbnail(name, float(camera.t[frame]), _jpeg_uri(rgb)))
    return found


def _jpeg_uri(rgb: np.ndarray) -> str:
    import cv2

    height, width = rgb.shape[:2]
    scale = min(1.0, _MAX_SIDE / max(height, width))
    size = math.ceil(width * scale), math.ceil(height * scale)
    small = cv2.cvtColor(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2BGR)
    jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1]
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}"
