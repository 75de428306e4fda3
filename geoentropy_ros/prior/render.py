"""A scene's pictures, each made when it is asked for."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import cv2
import numpy as np

from geoentropy_ros.prior.poses import pose
from geoentropy_ros.prior.scene import Scene
from geoentropy_ros.prior.solids import floor_grid, hand_cube
from geoentropy_ros.prior.splat import splat
from geoentropy_ros.prior.views import View


class Renderer:
    def __init__(self, scene: Scene, *, show_hand: bool = True) -> None:
        self._scene, self._show_hand = scene, show_hand

    def frames(self, view: View, steps: Sequence[int]) -> Iterator[np.ndarray]:
        """One (H, W, 3) RGB image per step. A camera on the hand does not see the hand's cube."""
        points, poses = self._bodies
        flat_bodies = poses.shape[1] - 2
        rows = np.asarray(steps, dtype=int)
        optical = self._scene.steps.hand[rows] @ view.pose if view.on_hand else view.pose[None]
        shown = slice(None) if self._show_hand and not view.on_hand else slice(-1)
        seen = (np.linalg.inv(optical)[:, None] @ poses[rows, shown]).astype(np.float32, order="C")
        for bodies in seen:
            canvas = splat(*points, flat_bodies, bodies, view.focal_px, view.height, view.width)
            yield cv2.cvtColor(canvas[..., None].view(np.uint8), cv2.COLOR_RGBA2RGB)

    @cached_property
    def _bodies(self) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
        """The floor, any marker, the object and the hand: their points, and poses at each step."""
        scene = self._scene
        floor = floor_grid(scene.floor_half_sides_m, scene.floor_spacing_m)
        bodies = [
            (floor, pose(scene.floor_centre, np.eye(3))),
            *([] if scene.marker is None else [(scene.solid.shadow(), scene.marker)]),
            (scene.solid.cloud, scene.steps.solid),
            (hand_cube(), scene.steps.hand),
        ]
        starts = np.cumsum([0, *(len(cloud.points) for cloud, _ in bodies)])
        geometry = np.empty((6, starts[-1]), np.float32)
        colours = np.zeros((starts[-1], 4), np.uint8)
        poses = np.empty((len(scene.steps.hand), len(bodies), 4, 4))
        for body, (cloud, body_poses) in enumerate(bodies):
            own = slice(starts[body], starts[body + 1])
            geometry[:3, own], geometry[3:, own] = cloud.points.T, cloud.normals.T
            colours[own, :3], poses[:, body] = cloud.colours, body_poses
        dots_m = np.array([cloud.dot_m for cloud, _ in bodies])
        return (geometry, colours.view(np.uint32).ravel(), starts, dots_m), poses
