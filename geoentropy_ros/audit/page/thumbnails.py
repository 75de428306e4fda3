"""Small pictures and videos from an episode's cameras, as URIs for the page."""

import base64
import io
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from geoentropy_ros.episodes.episode import CameraTrack, Episode

_MAX_CAMERAS = 2
_MAX_SIDE = 240  # pixels
_JPEG_QUALITY = 70
_CLIP_HZ, _MAX_CLIP_FRAMES = 10, 150  # a longer episode plays faster
_X264 = {"preset": "veryfast", "crf": "28"}


@dataclass(frozen=True)
class Thumbnail:
    caption: str
    uri: str


def stills(episode: Episode, times: list[float]) -> Iterator[Thumbnail]:
    """Each camera's frames nearest to the `times`."""
    for name, camera in _cameras(episode):
        import cv2

        frames = _nearest(camera, times)
        for frame, rgb in zip(frames, camera.read(frames), strict=True):
            bgr = cv2.cvtColor(_small(rgb), cv2.COLOR_RGB2BGR)
            jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1]
            yield Thumbnail(f"{name}, {camera.t[frame]:.1f} s", _uri("image/jpeg", jpeg.tobytes()))


def clips(episode: Episode) -> Iterator[Thumbnail]:
    """All of the episode, from each camera."""
    for name, camera in _cameras(episode):
        from geoentropy_ros.episodes.video import write_mp4

        start, end, file = camera.t.min(), camera.t.max(), io.BytesIO()
        count = int(np.fmin(_MAX_CLIP_FRAMES, 1 + (end - start) * _CLIP_HZ))
        images = camera.read(_nearest(camera, np.linspace(start, end, count)))
        write_mp4(file, map(_small, images), _CLIP_HZ, _X264)
        yield Thumbnail(f"{name}, all {end - start:.1f} s", _uri("video/mp4", file.getvalue()))


def _cameras(episode: Episode) -> Iterator[tuple[str, CameraTrack]]:
    return islice(((name, each) for name, each in episode.cameras.items() if each), _MAX_CAMERAS)


def _nearest(camera: CameraTrack, times: Iterable[float]) -> list[int]:
    return sorted(int(np.abs(camera.t - t).argmin()) for t in times)


def _small(rgb: np.ndarray) -> np.ndarray:
    """With even sides, which a video needs."""
    import cv2

    scale = min(1.0, _MAX_SIDE / max(rgb.shape[:2]))
    height, width = (2 * math.ceil(side * scale / 2) for side in rgb.shape[:2])
    return cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA)


def _uri(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"
