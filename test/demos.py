"""Small data sets for the tests of file formats, and ways to compare them."""

from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from signals import pick_place

from geoentropy_ros.datasets.dataset import Dataset
from geoentropy_ros.episodes.episode import CameraTrack
from geoentropy_ros.episodes.settings import Settings

TURN = Rotation.from_euler("xyz", [30, 0, 90], degrees=True)
_BITS, _BAR = 12, 8


def numbered_image(number):
    """A number as black and white bars, which survive compression."""
    bars = np.repeat((number >> np.arange(_BITS)) & 1, _BAR).astype(np.uint8) * 255
    return np.tile(bars[None, :, None], (16, 1, 3))


def number_in(image):
    return int(((image[8, _BAR // 2 :: _BAR, 1] > 127) << np.arange(_BITS)).sum())


def camera(t, draw):
    return CameraTrack(t, lambda indices: (draw(index) for index in indices))


def numbered_camera(t, first=0):
    return camera(t, lambda index: numbered_image(first + index))


def numbers_seen(track, rows=None):
    return [number_in(image) for image in track.read(range(len(track)) if rows is None else rows)]


def demo(seed, rate_hz=20, **changes):
    """A pick and place with the tool at `TURN`, and every label."""
    episode = pick_place(seed, rate_hz=rate_hz, rest_s=0.2)
    pose = replace(episode.pose, quaternions=np.tile(TURN.as_quat(), (len(episode.pose), 1)))
    date = datetime(2025, 3, 14, 9, 30, seed % 60, tzinfo=timezone.utc)
    labels = {"operator": f"operator {seed % 2}", "task": "stack", "recorded_at": date}
    return replace(episode, **{"pose": pose, "placement": f"mark {seed}", **labels, **changes})


def in_memory(episodes, **settings):
    by_id = {episode.id: episode for episode in episodes}
    return Dataset(Path("memory"), "", list(by_id), by_id.__getitem__, dict, Settings(**settings))


def assert_turned(track):
    matrices = Rotation.from_quat(track.quaternions).as_matrix()
    np.testing.assert_allclose(matrices - TURN.as_matrix(), 0, atol=1e-5)


def write_urdf(path, joints):
    """A chain of (name, type, xyz, rpy, axis) joints, which ends in the link `tool`."""
    links = [f"link{index}" for index in range(len(joints))] + ["tool"]
    parts = [f'<link name="{link}"/>' for link in links] + [
        f'<joint name="{name}" type="{kind}"><origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/>'
        f'<parent link="{parent}"/><child link="{child}"/><limit lower="-3.8" upper="3.8"/></joint>'
        for (name, kind, xyz, rpy, axis), parent, child in zip(joints, links, links[1:])
    ]
    path.write_text(f'<?xml version="1.0"?>\n<robot name="arm">{"".join(parts)}</robot>')
    return path
