"""The tasks: each one's objects, their random layout, its goal, and how to demonstrate it."""

import math
from abc import ABC, abstractmethod

import numpy as np

from geoentropy_ros.motion.paths import line
from geoentropy_ros.sim.hand import Hand
from geoentropy_ros.sim.scene import Layout, Scene, Spot

_X_RANGE_M, _Y_RANGE_M = (0.35, 0.58), (-0.2, 0.2)  # where loose objects are put
_CUBE_M = 0.04
_DROP_M = 0.002  # a load is let go this far above its support
_RED, _GREEN, _BLUE = "0.9 0.12 0.1 1", "0.1 0.7 0.2 1", "0.15 0.3 0.9 1"


class Task(ABC):
    description: str
    objects: str  # MJCF bodies
    phases: tuple[str, ...] = ("pick", "place")  # a demonstration's transits
    time_limit_s = 15.0

    @abstractmethod
    def lay_out(self, rng: np.random.Generator) -> Layout: ...

    @abstractmethod
    def is_done(self, scene: Scene) -> bool: ...

    @abstractmethod
    def demonstrate(self, hand: Hand, layout: Layout) -> None: ...

    def is_spoiled(self, scene: Scene) -> bool:
        """Whether a rule is being broken, after which the trial cannot succeed."""
        return False


def _cube(name: str, rgba: str) -> str:
    half = _CUBE_M / 2
    return f"""
    <body name="{name}"><freejoint name="{name}"/>
      <geom type="box" pos="0 0 {half}" size="{half} {half} {half}" rgba="{rgba}"/>
    </body>"""


def _anywhere(rng: np.random.Generator) -> Spot:
    """A quarter turn covers every way that a cube can lie."""
    yaw = rng.uniform(-math.pi / 4, math.pi / 4)
    return Spot(rng.uniform(*_X_RANGE_M), rng.uniform(*_Y_RANGE_M), yaw)


def _apart(rng: np.random.Generator, distance_m: float) -> tuple[Spot, Spot]:
    while True:
        first, second = _anywhere(rng), _anywhere(rng)
        if math.dist(first[:2], second[:2]) >= distance_m:
            return first, second


def _grasp_cube(hand: Hand, spot: Spot) -> None:
    hand.reach(spot.at(_CUBE_M / 2), spot.yaw)
    hand.grip()


class Pick(Task):
    description = "lift the cube"
    objects = _cube("cube", _RED)
    phases = ("pick",)
    time_limit_s = 10.0

    def lay_out(self, rng: np.random.Generator) -> Layout:
        return {"cube": _anywhere(rng)}

    def is_done(self, scene: Scene) -> bool:
        lifted = scene.height("cube") > _CUBE_M / 2 + 0.05
        return lifted and scene.touching("cube") >= {"left_finger", "right_finger"}

    def demonstrate(self, hand: Hand, layout: Layout) -> None:
        _grasp_cube(hand, layout["cube"])
        hand.rise(0.15)


class Place(Task):
    description = "put the cube in the enclosure"
    objects = f"""{_cube("cube", _RED)}
    <body name="enclosure" mocap="true">
      <geom type="box" pos="0.07 0 0.015" size="0.005 0.075 0.015" rgba="{_BLUE}"/>
      <geom type="box" pos="-0.07 0 0.015" size="0.005 0.075 0.015" rgba="{_BLUE}"/>
      <geom type="box" pos="0 0.07 0.015" size="0.065 0.005 0.015" rgba="{_BLUE}"/>
      <geom type="box" pos="0 -0.07 0.015" size="0.065 0.005 0.015" rgba="{_BLUE}"/>
    </body>"""

    def lay_out(self, rng: np.random.Generator) -> Layout:
        cube, enclosure = _apart(rng, 0.17)
        return {"cube": cube, "enclosure": enclosure._replace(yaw=0.0)}

    def is_done(self, scene: Scene) -> bool:
        inside = np.abs(scene.offset("cube", "enclosure")).max() < 0.065
        return inside and scene.touching("cube") - {"enclosure"} == {"world"}

    def demonstrate(self, hand: Hand, layout: Layout) -> None:
        _grasp_cube(hand, layout["cube"])
        hand.carry(layout["enclosure"].at(_CUBE_M / 2 + _DROP_M), 0.0)
        hand.release()


class Push(Task):
    description = "push the cube to the area"
    phases = ("approach",)
    _AREA_RADIUS_M = 0.04
    objects = f"""{_cube("cube", _RED)}
    <body name="area" mocap="true">
      <geom class="drawn" type="cylinder" size="{_AREA_RADIUS_M} 0.001" rgba="{_GREEN}"/>
    </body>"""

    def lay_out(self, rng: np.random.Generator) -> Layout:
        cube = _anywhere(rng)._replace(x=rng.uniform(0.36, 0.45), y=rng.uniform(-0.14, 0.14))
        bearing, distance_m = rng.uniform(-0.8, 0.8), rng.uniform(0.11, 0.16)
        area = Spot(
            cube.x + distance_m * math.cos(bearing), cube.y + distance_m * math.sin(bearing)
        )
        return {"cube": cube, "area": area}

    def is_done(self, scene: Scene) -> bool:
        inside = math.hypot(*scene.offset("cube", "area")) < self._AREA_RADIUS_M
        return inside and scene.is_still("cube")

    def is_spoiled(self, scene: Scene) -> bool:
        return scene.height("cube") > _CUBE_M  # lifted; tipping it over an edge stays below this

    def demonstrate(self, hand: Hand, layout: Layout) -> None:
        cube, area = layout["cube"].at(0.018), layout["area"].at(0.018)
        heading = (area - cube) / np.linalg.norm(area - cube)
        yaw = math.atan2(heading[1], heading[0])
        hand.reach(cube - 0.055 * heading, yaw)
        hand.grip(0.6)  # the gap that is left catches a corner, so the cube cannot slip aside
        end = area - 0.022 * heading
        hand.follow(line(hand.script.position, end), yaw, speed_m_s=0.15)
        hand.follow(line(end, end - 0.06 * heading + (0, 0, 0.08)), yaw)


class Pile(Task):
    description = "stand the bottle on the can"
    _CAN_HEIGHT_M, _GRASP_HEIGHT_M = 0.07, 0.06
    objects = f"""
    <body name="bottle"><freejoint name="bottle"/>
      <geom type="cylinder" size="0.022" fromto="0 0 0 0 0 0.075" rgba="{_GREEN}"/>
      <geom type="cylinder" size="0.01" fromto="0 0 0.075 0 0 0.1" rgba="0.95 0.95 0.9 1"/>
    </body>
    <body name="can"><freejoint name="can"/>
      <geom type="cylinder" size="0.033" fromto="0 0 0 0 0 {_CAN_HEIGHT_M}" rgba="{_RED}"/>
    </body>"""

    def lay_out(self, rng: np.random.Generator) -> Layout:
        return dict(zip(("bottle", "can"), _apart(rng, 0.13), strict=True))

    def is_done(self, scene: Scene) -> bool:
        return scene.tilt("bottle") < 0.15 and scene.rests_on("bottle", "can")

    def demonstrate(self, hand: Hand, layout: Layout) -> None:
        hand.reach(layout["bottle"].at(self._GRASP_HEIGHT_M), 0.0)
        hand.grip()
        hand.carry(layout["can"].at(self._CAN_HEIGHT_M + self._GRASP_HEIGHT_M + _DROP_M), 0.0)
        hand.release()


class Door(Task):
    description = "open the door"
    phases = ("reach", "pull")
    _HANDLE = (-0.055, -0.15)  # from the hinge, with the door shut
    objects = f"""
    <body name="frame" mocap="true">
      <geom type="box" pos="0 0.022 0.075" size="0.01 0.01 0.075" rgba="0.35 0.22 0.12 1"/>
      <geom type="box" pos="0 -0.2 0.075" size="0.01 0.01 0.075" rgba="0.35 0.22 0.12 1"/>
      <body name="door">
        <joint name="door" axis="0 0 -1" range="0 1.7" damping="0.02" frictionloss="0.02"/>
        <geom type="box" pos="0 -0.09 0.075" size="0.006 0.09 0.07" rgba="{_BLUE}"/>
        <geom type="capsule" size="0.006" rgba="0.95 0.8 0.1 1"
              fromto="0 {_HANDLE[1]} 0.09 {_HANDLE[0]} {_HANDLE[1]} 0.09"/>
        <geom type="box" pos="{_HANDLE[0]} {_HANDLE[1]} 0.11" size="0.012 0.012 0.03"
              rgba="0.95 0.8 0.1 1"/>
      </body>
    </body>"""

    def lay_out(self, rng: np.random.Generator) -> Layout:
        x, y, yaw = rng.uniform((0.52, -0.03, -0.25), (0.62, 0.25, 0.25))
        return {"frame": Spot(x, y, yaw)}

    def is_done(self, scene: Scene) -> bool:
        return scene.hinge_angle("door") > math.radians(45)

    def demonstrate(self, hand: Hand, layout: Layout) -> None:
        hinge = layout["frame"]
        yaws = hinge.yaw - np.radians(np.linspace(0, 60, 60))
        handle = complex(*self._HANDLE) * np.exp(1j * yaws)
        arc = hinge.at(0.12) + np.column_stack([handle.real, handle.imag, np.zeros(len(yaws))])
        hand.reach(arc[0], yaws[0])
        hand.grip()
        hand.follow(arc, yaws[-1])
        hand.release()


class Stack(Task):
    description = "stack the red cube on the green one"
    objects = _cube("cube", _RED) + _cube("base_cube", _GREEN)

    def lay_out(self, rng: np.random.Generator) -> Layout:
        return dict(zip(("cube", "base_cube"), _apart(rng, 0.11), strict=True))

    def is_done(self, scene: Scene) -> bool:
        return scene.height("cube") > _CUBE_M and scene.rests_on("cube", "base_cube")

    def demonstrate(self, hand: Hand, layout: Layout) -> None:
        _grasp_cube(hand, layout["cube"])
        base = layout["base_cube"]
        hand.carry(base.at(1.5 * _CUBE_M + _DROP_M), base.yaw)
        hand.release()


TASKS: dict[str, Task] = {
    "pick": Pick(),
    "place": Place(),
    "push": Push(),
    "pile": Pile(),
    "door": Door(),
    "stack": Stack(),
}
