"""One arm at one task. Poses are the tool's, in the base frame; quaternions are `xyzw`."""

import math
from collections.abc import Mapping, Sequence
from typing import Protocol, TypeVar

import numpy as np

from geoentropy_ros.errors import UserError, needs_extra

with needs_extra("sim"):
    import mujoco

from geoentropy_ros.sim.arms import ARMS
from geoentropy_ros.sim.cameras import CAMERAS, MAX_IMAGE_SIZE, Cameras
from geoentropy_ros.sim.model import FINGER_TRAVEL_M, TIMESTEP_S, describe
from geoentropy_ros.sim.scene import Scene
from geoentropy_ros.sim.servo import Servo
from geoentropy_ros.sim.tasks import TASKS

CONTROL_RATE_HZ = 50  # at which the arm takes up its latest command
CAMERA_RATE_HZ = 10  # of recordings and videos
START_POSITION, START_QUATERNION = (0.42, 0.0, 0.25), (1.0, 0.0, 0.0, 0.0)
WORKSPACE = ((0.15, -0.4, 0.012), (0.75, 0.4, 0.4))  # holds every demonstration, with any detour

_STEPS_PER_TICK = round(1 / (CONTROL_RATE_HZ * TIMESTEP_S))
_JOINT_STEP_RAD = 2.0 / CONTROL_RATE_HZ  # no joint turns faster than 2 rad/s
_HOLD_S = 0.3  # a goal counts once it has held this long
_FAR_M = 2.0  # beyond any arm's reach
_TO_WXYZ, _TO_XYZW = [3, 0, 1, 2], [1, 2, 3, 0]

Choice = TypeVar("Choice")


class Simulation:
    def __init__(self, robot: str = "ur5e", task: str = "pick", image_size: int = 96) -> None:
        self.robot, arm = _choose("robot", robot, ARMS)
        self.task_name, self.task = _choose("task", task, TASKS)
        self.image_size = _checked_size(image_size)
        self.model = mujoco.MjModel.from_xml_string(describe(arm, self.task.objects))
        self.data = mujoco.MjData(self.model)
        self.scene = Scene(self.model, self.data)
        self._cameras: Cameras | None = None
        self._joints = len(arm.joints)
        self._servo = Servo(self.model, arm)
        self.command(START_POSITION, START_QUATERNION, 0.0)
        for _ in range(50):
            self._servo.step(self._position, self._quaternion_wxyz, _JOINT_STEP_RAD)
        self._start_angles = self._servo.angles.copy()
        self.reset(0)

    def reset(self, seed: int | Sequence[int]) -> None:
        """Start a trial at time 0: the open hand at its start pose, the objects laid out anew."""
        mujoco.mj_resetData(self.model, self.data)
        self.rng = np.random.default_rng(seed)  # what is left of it is the controller's
        self.layout = self.task.lay_out(self.rng)
        for name, spot in self.layout.items():
            self.scene.put(name, spot)
        self.data.qpos[: self._joints] = self._servo.angles[:] = self._start_angles
        self.command(START_POSITION, START_QUATERNION, 0.0)
        mujoco.mj_forward(self.model, self.data)
        self._ticks, self._due_s, self._ticks_done, self._spoiled = 0, 0.0, 0, False

    @property
    def time(self) -> float:
        return self._ticks / CONTROL_RATE_HZ

    def pose(self) -> tuple[np.ndarray, np.ndarray]:
        """The position between the fingertips, and a quaternion whose x is not negative."""
        hand = self.data.body("hand")
        quaternion = hand.xquat[_TO_XYZW]
        return hand.xpos.copy(), quaternion * math.copysign(1, quaternion[0])

    def closure(self) -> float:
        """From 0 to 1. What the fingers hold stops them early."""
        fingers = self.data.qpos[self._joints : self._joints + 2]
        return min(max(float(fingers.sum()) / (2 * FINGER_TRAVEL_M), 0.0), 1.0)

    def joint_angles(self) -> np.ndarray:
        return self.data.qpos[: self._joints].copy()

    def images(self, size: int | None = None) -> dict[str, np.ndarray]:
        """A square RGB image from each camera. Nothing is drawn unless this is called."""
        size = _checked_size(size or self.image_size)
        if self._cameras is None or self._cameras.max_size < size:
            self._cameras = Cameras(self.model, size)
        return {name: self._cameras.render(self.data, name, size) for name in CAMERAS}

    def command(
        self,
        position: Sequence[float] | np.ndarray,
        quaternion: Sequence[float] | np.ndarray,
        closure: float,
    ) -> None:
        """Set the pose and the closure that the arm makes for, until the next command."""
        norm = math.hypot(*quaternion)
        if not (all(map(math.isfinite, (*position, norm, closure))) and norm > 0):
            raise ValueError(f"Not a pose and a closure: {position}, {quaternion}, {closure}")
        self._position = np.minimum(np.maximum(position, -_FAR_M), _FAR_M)
        self._quaternion_wxyz = np.asarray(quaternion, dtype=float)[_TO_WXYZ] / norm
        self.data.ctrl[self._joints :] = FINGER_TRAVEL_M * min(max(closure, 0.0), 1.0)

    def advance(self, seconds: float) -> None:
        """Let time pass, in whole control periods. A remainder is carried to the next call."""
        self._due_s += seconds
        while self._ticks + 1 <= self._due_s * CONTROL_RATE_HZ + 1e-6:
            self._servo.step(self._position, self._quaternion_wxyz, _JOINT_STEP_RAD)
            self.data.ctrl[: self._joints] = self._servo.angles
            mujoco.mj_step(self.model, self.data, _STEPS_PER_TICK)
            self._ticks += 1
            self._spoiled = self._spoiled or self.task.is_spoiled(self.scene)
            self._ticks_done = self._ticks_done + 1 if self.task.is_done(self.scene) else 0
        # A step leaves bodies and cameras where they were before it.
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_comPos(self.model, self.data)
        mujoco.mj_camlight(self.model, self.data)

    def succeeded(self) -> bool:
        """Whether the task's goal holds now, and has for a moment."""
        return self._ticks_done >= _HOLD_S * CONTROL_RATE_HZ and not self._spoiled


class Controller(Protocol):
    """What drives the arm through a trial."""

    def start(self, simulation: Simulation) -> None:
        """Forget the last trial. The simulation has just been reset."""

    def step(self, simulation: Simulation) -> None:
        """Look and command, or do not. This is called at `CONTROL_RATE_HZ`."""


def _choose(kind: str, name: str, choices: Mapping[str, Choice]) -> tuple[str, Choice]:
    key = name.strip().lower()
    if key not in choices:
        raise UserError(f"No {kind} '{name}' is simulated. Choose from {', '.join(choices)}.")
    return key, choices[key]


def _checked_size(size: int) -> int:
    if not 16 <= size <= MAX_IMAGE_SIZE:
        raise UserError(f"Images can be 16 to {MAX_IMAGE_SIZE} pixels wide, not {size}.")
    return size
