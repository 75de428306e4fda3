"""The prior's point renderer against MuJoCo's software renderer, in frames per second.

Both draw the same episodes from the same two cameras into RGB arrays, on one thread and by
processor time: a floor, a marker, a cylinder, sphere or box, and the hand's cube. MuJoCo draws each
as one primitive, without shadows, reflections, textures or multisampling. Our time includes making
each scene's point clouds; MuJoCo's leaves out compiling its models and creating its contexts.

Usage: ./run python benchmarks/render_speed.py [--episodes 12] [--rounds 3]
"""

import os

os.environ.update(MUJOCO_GL="osmesa", LP_NUM_THREADS="0", OMP_NUM_THREADS="1")

import argparse
import math
import time
from collections.abc import Iterator
from itertools import count, islice

import cv2
import mujoco
import numpy as np
from machine import hardware
from scipy.spatial.transform import Rotation

from geoentropy_ros.prior.config import PriorConfig
from geoentropy_ros.prior.render import Renderer
from geoentropy_ros.prior.scene import Scene, draw_scene
from geoentropy_ros.prior.solids import HAND_EDGE_M
from geoentropy_ros.prior.views import View, camera_views

TARGET_RATIO = 5
SIZES = ((96, 96), (224, 224), (480, 640))
OPTICAL_TO_GL = np.diag([1.0, -1, -1, 1])


def primitive(scene: Scene) -> tuple[str, list[float]] | None:
    """MuJoCo's type and half sizes for the object, if it has such a primitive."""
    solid = scene.solid
    if solid.truncated:
        return None
    if solid.form == "prism" and len(solid.outline) == 4:
        return "box", [*solid.outline.max(axis=0), solid.height / 2]
    sizes = {"sphere": [solid.radius], "cylinder": [solid.radius, solid.height / 2]}
    return (solid.form, sizes[solid.form]) if solid.form in sizes else None


def words(numbers: object) -> str:
    return " ".join(map(str, np.ravel(numbers)))


def placed(pose: np.ndarray) -> str:
    return f'pos="{words(pose[:3, 3])}" xyaxes="{words(pose[:3, :2].T)}"'


def mujoco_model(scene: Scene, views: dict[str, View]) -> mujoco.MjModel:
    kind, size = primitive(scene)
    cameras = {
        view.on_hand: f'<camera name="{name}" {placed(view.pose @ OPTICAL_TO_GL)} '
        f'fovy="{math.degrees(2 * math.atan(view.height / 2 / view.focal_px))}"/>'
        for name, view in views.items()
    }
    marker = ""
    if scene.marker is not None:
        flat = ("box", size[:2]) if kind == "box" else ("cylinder", size[:1])
        marker = f'<geom type="{flat[0]}" size="{words(flat[1])} 0.001" {placed(scene.marker)}/>'
    view = views["hand"]
    return mujoco.MjModel.from_xml_string(f"""
    <mujoco>
      <visual>
        <global offwidth="{view.width}" offheight="{view.height}"/>
        <quality shadowsize="0" offsamples="0"/> <map znear="0.01"/>
      </visual>
      <statistic extent="1"/>
      <default><geom rgba="0.15 0.8 0.3 1"/></default>
      <worldbody>
        <geom type="plane" pos="{words(scene.floor_centre)}" rgba="0.4 0.4 0.4 1"
              size="{words(scene.floor_half_sides_m)} 1"/>
        {marker} {cameras[False]}
        <body mocap="true">
          <geom type="{kind}" size="{words(size)}" pos="0 0 {scene.solid.height / 2}"
                rgba="{words(scene.solid.colour)} 1"/>
        </body>
        <body mocap="true">
          <geom type="box" size="{words([HAND_EDGE_M / 2] * 3)}" rgba="1 1 1 1" group="1"/>
          {cameras[True]}
        </body>
      </worldbody>
    </mujoco>""")


class Peer:
    """One scene in MuJoCo, through its low-level calls, which are its quickest."""

    def __init__(self, scene: Scene, views: dict[str, View]) -> None:
        self.model, self.views = mujoco_model(scene, views), views
        self.data = mujoco.MjData(self.model)
        self.context = mujoco.MjrContext(self.model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self.drawn = mujoco.MjvScene(self.model, 10)
        for flag in ("SHADOW", "REFLECTION", "SKYBOX", "HAZE"):
            self.drawn.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{flag}")] = False
        poses = np.stack([scene.steps.solid, scene.steps.hand], axis=1)
        quaternions = Rotation.from_matrix(poses[..., :3, :3].reshape(-1, 3, 3)).as_quat()
        self.positions = poses[..., :3, 3]
        self.quaternions_wxyz = np.roll(quaternions, 1, axis=1).reshape(-1, 2, 4)

    def frames(self) -> Iterator[np.ndarray]:
        model, data, drawn, context = self.model, self.data, self.drawn, self.context
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
        for name, view in self.views.items():
            options, camera = mujoco.MjvOption(), mujoco.MjvCamera()
            options.geomgroup[1] = not view.on_hand
            camera.type, camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, model.camera(name).id
            viewport = mujoco.MjrRect(0, 0, view.width, view.height)
            for position, quaternion in zip(self.positions, self.quaternions_wxyz, strict=True):
                data.mocap_pos, data.mocap_quat = position, quaternion
                mujoco.mj_kinematics(model, data)
                mujoco.mj_camlight(model, data)
                everything = mujoco.mjtCatBit.mjCAT_ALL
                mujoco.mjv_updateScene(model, data, options, None, camera, everything, drawn)
                upside_down = np.empty((view.height, view.width, 3), np.uint8)
                mujoco.mjr_render(viewport, drawn, context)
                mujoco.mjr_readPixels(upside_down, None, viewport, context)
                yield upside_down[::-1]


def our_frames(scene: Scene, views: dict[str, View]) -> Iterator[np.ndarray]:
    renderer = Renderer(scene)
    for view in views.values():
        yield from renderer.frames(view, range(len(scene.steps.hand)))


def seconds(frames: Iterator[np.ndarray]) -> float:
    start = time.process_time()
    for _ in frames:
        pass
    return time.process_time() - start


def overlap(ours: Iterator[np.ndarray], theirs: Iterator[np.ndarray]) -> float:
    """Intersection over union of the coloured pixels: the object's and the marker's."""
    both = either = 0
    for pair in islice(zip(ours, theirs, strict=True), 0, None, 8):
        red, green, blue = np.moveaxis(np.array(pair, np.int16), -1, 0)
        first, second = abs(red - green) + abs(green - blue) > 20
        both, either = both + (first & second).sum(), either + (first | second).sum()
    return both / either


def compare(size: tuple[int, int], episodes: int, rounds: int) -> None:
    config = PriorConfig(image_size=size)
    views = camera_views(config)
    gl = mujoco.GLContext(size[1], size[0])
    gl.make_current()
    indices = islice((i for i in count() if primitive(draw_scene(i, config))), episodes)
    frames, totals, overlaps = 0, np.zeros(2), []
    for index in indices:
        scene = draw_scene(index, config)
        peer = Peer(scene, views)
        overlaps.append(overlap(our_frames(scene, views), peer.frames()))  # and warms both up
        runs = [
            (seconds(our_frames(draw_scene(index, config), views)), seconds(peer.frames()))
            for _ in range(rounds)
        ]
        frames += len(views) * len(scene.steps.hand)
        totals += np.median(runs, axis=0)
        peer.context.free()
    gl.free()
    ours, theirs = frames / totals
    print(
        f"{size[0]:>4}x{size[1]:<4}{frames:8}{theirs:10,.0f}{ours:10,.0f}{ours / theirs:8.1f} x"
        f"{np.mean(overlaps):9.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=12)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    cv2.setNumThreads(0)
    print(f"{hardware()}, MuJoCo {mujoco.__version__} on OSMesa; target {TARGET_RATIO} x")
    print("    size   frames  MuJoCo/s    ours/s     ratio  overlap")
    for size in SIZES:
        compare(size, arguments.episodes, arguments.rounds)


if __name__ == "__main__":
    main()
