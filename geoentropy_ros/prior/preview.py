"""A look at the prior's episodes: a sheet of pictures, or a video."""

import io
from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np

from geoentropy_ros.episodes.episode import Episode
from geoentropy_ros.episodes.video import write_mp4

_SHEET_STEPS = 4
_TILE_PX = {"sheet": (128, 240), "video": (384, 480)}  # least and greatest height of a picture
_CAPTION_PX = 22
_GREY = (60, 60, 60)
_END_PAUSE_S = 0.5


def sheet_png(episodes: Iterable[Episode]) -> bytes:
    """A row for each episode: a few steps, from the first to the last, from each camera."""
    rows = []
    for episode in episodes:
        steps = np.linspace(0, len(episode.pose) - 1, _SHEET_STEPS).round().astype(int).tolist()
        strips = [
            _captioned(
                np.hstack(list(_tiles(episode, name, steps, "sheet"))),
                f"{_title(episode)}, {name} camera",
            )
            for name in episode.cameras
        ]
        rows.append(np.hstack(strips))
    return cv2.imencode(".png", np.vstack(rows)[..., ::-1])[1].tobytes()


def video_mp4(episodes: Iterable[Episode], rate_hz: float) -> bytes:
    """The episodes one after another, in real time, with the cameras side by side."""
    pictures = (picture for episode in episodes for picture in _pictures(episode, rate_hz))
    write_mp4(file := io.BytesIO(), pictures, rate_hz, {"preset": "veryfast"})
    return file.getvalue()


def _pictures(episode: Episode, rate_hz: float) -> Iterator[np.ndarray]:
    assert episode.gripper
    last = len(episode.pose) - 1
    steps = [*range(last + 1), *[last] * round(_END_PAUSE_S * rate_hz)]
    cameras = [_tiles(episode, name, steps, "video") for name in episode.cameras]
    for step, *tiles in zip(steps, *cameras, strict=True):
        state = "closed" if episode.gripper.closure[step] else "open"
        caption = f"{_title(episode)}, {episode.pose.t[step]:.1f} s, gripper {state}"
        yield _captioned(np.hstack(tiles), caption)


def _title(episode: Episode) -> str:
    return f"{episode.id}: {episode.task}"


def _tiles(episode: Episode, camera: str, steps: Sequence[int], use: str) -> Iterator[np.ndarray]:
    """A camera's frames, framed, at a height that all cameras share. H.264 needs even sides."""
    tallest = max(len(next(each.read([0]))) for each in episode.cameras.values())
    height = int(np.clip(tallest, *_TILE_PX[use])) // 2 * 2
    for image in episode.cameras[camera].read(steps):
        width = max(1, round(image.shape[1] * height / len(image) / 2)) * 2
        method = cv2.INTER_AREA if height < len(image) else cv2.INTER_NEAREST
        tile = cv2.resize(image, (width, height), interpolation=method)
        yield cv2.copyMakeBorder(tile, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=_GREY)


def _captioned(picture: np.ndarray, text: str) -> np.ndarray:
    picture = cv2.copyMakeBorder(picture, _CAPTION_PX, 0, 0, 0, cv2.BORDER_CONSTANT, value=_GREY)
    white = (255, 255, 255)
    cv2.putText(picture, text, (6, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, white, 1, cv2.LINE_AA)
    return picture
