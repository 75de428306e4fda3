"""Tiny presets, and episodes in which the hand goes where a red square shows."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from geoentropy_ros.datasets.dataset import Dataset
from geoentropy_ros.episodes.episode import CameraTrack, Episode, GripperTrack, PoseTrack
from geoentropy_ros.policy.presets import PRESETS

DOWN = np.array([1.0, 0, 0, 0])
START = np.array([0.4, 0.0, 0.3])


def tiny(name="small", **recipe):
    preset = PRESETS[name]
    sizes = {"width": 16, "feed_forward": 24, "heads": 2, "latent_size": 4, "chunk": 10}
    layers = {"latent_layers": 2, "encoder_layers": 1}
    return replace(
        preset.with_changes(**{"steps": 4, "batch": 4, "prior_steps": 2} | recipe),
        architecture=preset.architecture.model_copy(update=sizes | layers),
        image_size=(32, 32),
        prior_episodes=3,
    )


def reach(index, *, cameras=("hand", "third_person"), size=(32, 32), idle_s=0, quaternion=DOWN):
    """Two seconds at 10 Hz, with the gripper open and one orientation throughout."""
    side = np.random.default_rng(index).uniform(-1, 1, 2)
    t = np.arange(20 + 10 * idle_s) / 10
    shares = np.clip((t - idle_s) / 1.9, 0, 1)[:, None]
    positions = START + shares * np.r_[0.15 * side, -0.2]
    image = np.zeros((*size, 3), np.uint8)
    top, left = np.round((0.4 + 0.35 * side) * size).astype(int)
    image[top : top + size[0] // 5, left : left + size[1] // 5, 0] = 255
    camera = CameraTrack(t, lambda rows: (image for _ in rows))
    return Episode(
        str(index),
        PoseTrack(t, positions, np.tile(quaternion, (len(t), 1))),
        GripperTrack(t, np.zeros(len(t))),
        cameras=dict.fromkeys(cameras, camera),
    )


def dataset_of(episodes):
    by_id = {episode.id: episode for episode in episodes}
    return Dataset(Path("reaches"), "test", list(by_id), by_id.__getitem__, dict)


def reaches(count=6, **options):
    return dataset_of(reach(index, **options) for index in range(count))


def observation(episode, row=0):
    images = {name: next(camera.read([row])) for name, camera in episode.cameras.items()}
    pose = episode.pose
    return images, np.r_[pose.positions[row], pose.quaternions[row], episode.gripper.closure[row]]
