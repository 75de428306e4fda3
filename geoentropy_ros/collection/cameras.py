"""Noticing that a fixed camera has been knocked, which a policy would not forgive."""

import math
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from geoentropy_ros.episodes.episode import CameraTrack, Episode
from geoentropy_ros.errors import UserError

_SIDE, _TILES, _FRAMES = 128, 4, 5  # pictures are compared as squares of pixels, and of tiles
_MIN_SHIFT = 0.015  # of a side
_BETTER_FIT = 0.8  # one difference of a tile, as a share of the other
_MIN_TILES = 0.5  # the share that must have moved; one that stayed counts twice against it


class _View(NamedTuple):
    episode: str
    background: np.ndarray


class CameraWatch:
    """Compares what each camera sees with the last episode in which it stood still."""

    def __init__(self) -> None:
        self._views: dict[str, _View] = {}

    def moves(self, episode: Episode) -> list[str]:
        found = []
        for name, camera in episode.cameras.items():
            if (background := _background(camera)) is None:
                continue
            before, self._views[name] = self._views.get(name), _View(episode.id, background)
            if before and (shift := _scene_shift(before.background, background)):
                found.append(
                    f"{name}: the camera has moved since episode {before.episode}, "
                    f"by {shift:.0%} of the picture"
                )
        return found


def _background(camera: CameraTrack) -> np.ndarray | None:
    """The edges that stay put. None for a camera that moves, as on a wrist, or is unreadable."""
    if len(camera) >= _FRAMES:
        with suppress(UserError):
            rows = np.linspace(0, len(camera) - 1, _FRAMES).astype(int).tolist()
            frames = [_edges(rgb) for rgb in camera.read(rows)]
            if all(math.hypot(*_shift(frames[0], frame)) < 1 for frame in frames[1:]):
                return np.asarray(np.median(frames, axis=0))
    return None


def _edges(rgb: np.ndarray) -> np.ndarray:
    """A picture less its shading, so that a change of light counts for little."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    small = cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
    return cv2.GaussianBlur(small, (0, 0), 1) - cv2.GaussianBlur(small, (0, 0), 4)


def _shift(before: np.ndarray, after: np.ndarray) -> tuple[float, float]:
    window = cv2.createHanningWindow(before.shape, cv2.CV_32F)
    (x, y), _ = cv2.phaseCorrelate(before * window, after * window)
    return x, y


def _scene_shift(before: np.ndarray, after: np.ndarray) -> float:
    """How far the scene has shifted, as a share of a side, or 0.

    The whole picture and each quarter propose a shift, since any one may follow a moved object.
    """
    halves = slice(_SIDE // 2), slice(_SIDE // 2, None)
    for part in (np.s_[:, :], *product(halves, halves)):
        x, y = _shift(before[part], after[part])
        if (share := math.hypot(x, y) / _SIDE) >= _MIN_SHIFT and _explains(x, y, before, after):
            return share
    return 0.0


def _explains(x: float, y: float, before: np.ndarray, after: np.ndarray) -> bool:
    move = np.array([[1, 0, x], [0, 1, y]])  # a blank border would fit anything fairly well
    shifted = cv2.warpAffine(before, move, before.shape, borderMode=cv2.BORDER_REFLECT)
    with_shift, without = (
        cv2.resize(np.abs(picture - after), (_TILES, _TILES), interpolation=cv2.INTER_AREA)
        for picture in (shifted, before)
    )
    has_moved, has_stayed = with_shift < _BETTER_FIT * without, without < _BETTER_FIT * with_shift
    return bool(has_moved.mean() - 2 * has_stayed.mean() >= _MIN_TILES)
