"""Inverse kinematics, one small step at a time."""

import mujoco
import numpy as np

from geoentropy_ros.sim.arms import Arm

_METRES_PER_RADIAN = 0.3  # how an error of orientation weighs against one of position
_DAMPING = 3e-4  # [m²]; the squared error is added, which calms the arm at the edge of its reach
_POSTURE_GAIN = 0.005  # per step; keeps a seventh joint from drifting


class Servo:
    """Joint set points that chase a tool pose. Out of reach, they come as near as they can."""

    def __init__(self, model: mujoco.MjModel, arm: Arm) -> None:
        self._model, self._data = model, mujoco.MjData(model)
        self._tool = self._data.site("tool")
        self._posture = np.array(arm.posture)
        self._lower, self._upper = np.array([joint.limits for joint in arm.joints]).T
        self._jacobian, self._identity = np.zeros((6, model.nv)), np.eye(6)
        self._error, self._turn = np.zeros(6), np.zeros(4)
        self.angles = self._data.qpos[: len(arm.joints)]
        self.angles[:] = self._posture

    def step(self, position: np.ndarray, quaternion_wxyz: np.ndarray, max_step: float) -> None:
        """One damped least-squares step, in which no joint turns by more than `max_step` [rad]."""
        model, data, error, turn = self._model, self._data, self._error, self._turn
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_jacSite(model, data, self._jacobian[:3], self._jacobian[3:], self._tool.id)
        self._jacobian[3:] *= _METRES_PER_RADIAN
        jacobian = self._jacobian[:, : len(self.angles)]

        error[:3] = position - self._tool.xpos
        mujoco.mju_mat2Quat(turn, self._tool.xmat)
        mujoco.mju_negQuat(turn, turn)
        mujoco.mju_mulQuat(turn, quaternion_wxyz, turn)
        mujoco.mju_quat2Vel(error[3:], turn, 1 / _METRES_PER_RADIAN)

        drift = _POSTURE_GAIN * (self._posture - self.angles)
        damped = jacobian @ jacobian.T + (_DAMPING + error @ error) * self._identity
        step = drift + jacobian.T @ np.linalg.solve(damped, error - jacobian @ drift)
        step *= max_step / max(np.abs(step).max(), max_step)
        self.angles[:] = np.minimum(np.maximum(self.angles + step, self._lower), self._upper)
