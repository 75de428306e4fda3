"""The geometric prior's episodes (Iwakata et al., arXiv:2609.12721)."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from geoentropy_ros.episodes.episode import CameraTrack, Episode, GripperTrack, PoseTrack
from geoentropy_ros.episodes.resample import consistent_signs
from geoentropy_ros.prior.config import PriorConfig
from geoentropy_ros.prior.poses import ROTATION_TOOL_TO_HAND
from geoentropy_ros.prior.render import Renderer
from geoentropy_ros.prior.scene import draw_scene, resting_tool
from geoentropy_ros.prior.views import View, camera_views

__all__ = ["PriorConfig", "prior_episode"]


def prior_episode(index: int, config: PriorConfig) -> Episode:
    """Episode `index` of an endless series. No image is rendered until it is read."""
    scene = draw_scene(index, config)
    hand, _, closure = scene.steps
    t = np.arange(len(hand)) / config.rate_hz
    gripper = GripperTrack(t, closure)
    renderer = Renderer(scene, show_hand=config.ablation != "no_hand")
    frames = _black_frames if config.ablation == "black" else renderer.frames
    return Episode(
        str(index),
        PoseTrack(t, hand[:, :3, 3].copy(), _tool_quaternions(hand, config)),
        gripper,
        commanded_gripper=gripper,
        cameras={
            name: CameraTrack(t, partial(frames, view))
            for name, view in camera_views(config).items()
        },
        task=scene.motion,
    )


def _tool_quaternions(hand: np.ndarray, config: PriorConfig) -> np.ndarray:
    tool = hand[:, :3, :3] @ ROTATION_TOOL_TO_HAND[config.approach_axis]
    return consistent_signs(Rotation.from_matrix(tool).as_quat(), resting_tool(config).as_quat())


def _black_frames(view: View, steps: Sequence[int]) -> Iterator[np.ndarray]:
    return (np.zeros((view.height, view.width, 3), np.uint8) for _ in steps)
