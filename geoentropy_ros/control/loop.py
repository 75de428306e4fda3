"""When the arm may move, where to, and when it must stop."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from geoentropy_ros.control.limits import (
    Fault,
    angle_rad,
    distance_m,
    is_inside,
    largest_rpy_rad,
    limited,
)
from geoentropy_ros.control.runner import Observation, PolicyRunner
from geoentropy_ros.episodes.deployment import Limits
from geoentropy_ros.episodes.fields import Box
from geoentropy_ros.errors import UserError

Mode = Literal["disarmed", "running", "returning", "releasing", "gripping"]

# The hold pose is repeated only briefly. An arm that is then moved by hand must not be pulled back.
HOLD_S = 0.2
_SETTLE_S = 0.5
_STROKE_S = 4.0
_FROZEN_S = 0.5  # without a control period
_SAME_CLOSURE = 0.1
DONE = {
    "returning": "at the start pose",
    "releasing": "the gripper is open",
    "gripping": "the gripper is closed",
}
_EDGE_M = 0.002  # an arm that was stopped at the box's wall rests about there
_PROGRESS_M, _PROGRESS_RAD, _PROGRESS_CLOSURE = 0.005, 0.05, 0.1


@dataclass(frozen=True)
class Reading:
    """What is known of the arm at one moment."""

    pose: np.ndarray | None  # (8,) the latest measured
    pose_age_s: float = 0.0
    observation: Observation | None = None
    image_ages_s: Mapping[str, float] = field(default_factory=dict)
    alarm: str = ""  # a protective stop, another commander, ...


class ControlLoop:
    """Starts disarmed, and is disarmed again by any fault. It never resumes by itself."""

    def __init__(self, box: Box, limits: Limits, rate_hz: float) -> None:
        self._box, self._limits, self._period_s = box, limits, 1 / rate_hz
        self.mode: Mode = "disarmed"
        self.reason = "not started"  # why it is disarmed
        self.command: np.ndarray | None = None  # the last one
        self._runner: PolicyRunner | None = None
        self._goal = self._progress = np.zeros(8)
        self._armed_at = self._stepped_at = self._progress_at = self._hold_until = -np.inf

    def run(self, now: float, reading: Reading, runner: PolicyRunner) -> None:
        self._arm("running", now, reading)
        self._runner = runner
        runner.reset(now)

    def return_to(self, now: float, reading: Reading, start_pose: np.ndarray) -> None:
        """Go slowly to a pose, upward first, with the gripper as it is."""
        if not is_inside(start_pose, self._box):
            raise UserError(f"The start pose {start_pose[:3].round(3)} is outside the workspace.")
        self._goal = np.r_[start_pose[:7], self._arm("returning", now, reading)[7]]

    def release(self, now: float, reading: Reading) -> None:
        """Open the gripper where the arm is."""
        self._goal = np.r_[self._arm("releasing", now, reading)[:7], 0.0]

    def grip(self, now: float, reading: Reading) -> None:
        """Close the gripper where the arm is, as for a task that starts with an object in hand."""
        self._goal = np.r_[self._arm("gripping", now, reading)[:7], 1.0]

    def stop(self, now: float, reading: Reading | None, reason: str) -> None:
        """Disarm. The pose to hold is taken once, here, and the gripper keeps its command."""
        if self.mode == "disarmed" or self.command is None:
            return
        self.mode, self.reason, self._hold_until = "disarmed", reason, now + HOLD_S
        # An old or implausible measurement would move the arm, so the last command stands then.
        if reading and reading.pose is not None and self._is_credible(reading):
            self.command = self._standing(reading.pose, self.command[7])

    def step(self, now: float, reading: Reading) -> np.ndarray | None:
        """The command to send in this control period, or None to send nothing."""
        if self.mode != "disarmed":
            try:
                self._advance(now, reading)
            except Exception as error:  # whatever went wrong, the arm must stop
                cause = str(error) if isinstance(error, Fault | UserError) else repr(error)
                self.stop(now, reading, cause)
        return self.command if self.is_commanding(now) else None

    def is_commanding(self, now: float) -> bool:
        return self.mode != "disarmed" or now <= self._hold_until

    def _arm(self, mode: Mode, now: float, reading: Reading) -> np.ndarray:
        if self.mode != "disarmed":
            raise UserError(f"The arm is {self.mode}. Stop it first.")
        try:
            pose = self._checked(reading, images=mode == "running")
        except Fault as fault:
            raise UserError(f"Cannot move: {fault}.") from None
        if not is_inside(pose, self._box, _EDGE_M):
            raise UserError(
                f"Cannot move: the tool is at {pose[:3].round(3)}, outside the workspace "
                f"{self._box.low} to {self._box.high}. Move it inside by hand."
            )
        closure = self._closure_to_keep(pose[7]) if mode in ("running", "returning") else pose[7]
        self.command = self._progress = self._standing(pose, closure)
        self.mode, self.reason = mode, ""
        self._armed_at = self._stepped_at = self._progress_at = now
        return self.command

    def _closure_to_keep(self, measured: float) -> float:
        """The command that leaves the gripper as it is. Sent the width it measures, it lets go."""
        if measured < _SAME_CLOSURE:
            return measured
        if self.command is not None and self.command[7] > measured - _SAME_CLOSURE:
            return float(self.command[7])
        if measured > 1 - _SAME_CLOSURE:
            return 1.0
        raise UserError(
            "Cannot move: the gripper was closed part-way by something else, and may be holding "
            "an object. Take that, and release the gripper first."
        )

    def _standing(self, pose: np.ndarray, closure: float) -> np.ndarray:
        position = np.clip(pose[:3], self._box.low, self._box.high)
        return np.r_[position, pose[3:7] / np.linalg.norm(pose[3:7]), np.clip(closure, 0, 1)]

    def _is_credible(self, reading: Reading) -> bool:
        assert reading.pose is not None
        assert self.command is not None
        limits, pose = self._limits, reading.pose
        return (
            reading.pose_age_s <= limits.pose_age_s / 2
            and distance_m(pose, self.command) <= 2 * limits.tracking_error_m
            and angle_rad(pose, self.command) <= 2 * limits.tracking_error_rad
        )

    def _checked(self, reading: Reading, *, images: bool) -> np.ndarray:
        if reading.alarm:
            raise Fault(reading.alarm)
        if reading.pose is None or not np.isfinite(reading.pose).all():
            raise Fault("no pose and gripper reading has come")
        if not reading.pose_age_s <= self._limits.pose_age_s:
            raise Fault(f"the pose or the gripper reading is {reading.pose_age_s:.2f} s old")
        for camera, age_s in reading.image_ages_s.items() if images else ():
            if not age_s <= self._limits.image_age_s:
                raise Fault(f"the image from '{camera}' is {age_s:.2f} s old")
        return reading.pose

    def _advance(self, now: float, reading: Reading) -> None:
        limits, last = self._limits, self.command
        assert last is not None
        pose = self._checked(reading, images=self.mode == "running")
        if (error := distance_m(pose, last)) > limits.tracking_error_m:
            raise Fault(f"the arm is {error * 100:.0f} cm from its command; is it blocked?")
        if (error := angle_rad(pose, last)) > limits.tracking_error_rad:
            raise Fault(f"the arm is turned {np.degrees(error):.0f}° from its command")
        if (gap_s := now - self._stepped_at) > max(_FROZEN_S, limits.pose_age_s):
            raise Fault(f"this program stood still for {gap_s:.1f} s")
        if now - self._armed_at > limits.duration_s:
            raise Fault(f"the time limit of {limits.duration_s:g} s has passed")

        # A late period earns no longer step.
        seconds = min(max(now - self._stepped_at, 0.0), self._period_s)
        self._stepped_at = now
        if self.mode == "running":
            wanted = self._from_policy(now, reading, pose)
        else:
            wanted, seconds = self._toward_goal(now, pose, last), seconds * limits.return_share
        if wanted is not None:
            step = limits.speed_m_s * seconds, limits.turn_rad_s * seconds
            command = limited(last, wanted, self._box, *step)
            if limits.rpy_rad and largest_rpy_rad(command) > limits.rpy_rad:
                raise Fault(
                    f"the tool would turn past {limits.rpy_rad:g} rad of roll, pitch or yaw"
                )
            self.command = command

    def _from_policy(self, now: float, reading: Reading, pose: np.ndarray) -> np.ndarray | None:
        if reading.observation is None or self._runner is None:
            raise Fault("no image has come")
        if (
            distance_m(pose, self._progress) > _PROGRESS_M
            or angle_rad(pose, self._progress) > _PROGRESS_RAD
            or abs(pose[7] - self._progress[7]) > _PROGRESS_CLOSURE
        ):
            self._progress, self._progress_at = pose, now
        elif now - self._progress_at > self._limits.stall_s:
            raise Fault(f"stalled: the arm has not moved for {self._limits.stall_s:g} s")
        return self._runner.action(now, reading.observation)

    def _toward_goal(self, now: float, pose: np.ndarray, last: np.ndarray) -> np.ndarray:
        goal = self._goal
        if self.mode == "returning" and last[2] < goal[2] - 1e-6:
            self._progress_at = now
            return np.r_[last[:2], goal[2], last[3:]]
        if self.mode != "returning" and (pose[7] < _SAME_CLOSURE) != (self.mode == "releasing"):
            if now - self._armed_at > _STROKE_S:
                raise Fault("the gripper does not move as told")
        elif distance_m(last, goal) > 1e-6 or angle_rad(last, goal) > 1e-6:
            self._progress_at = now
        elif now - self._progress_at > _SETTLE_S:  # time for the arm to catch up
            self.mode, self.reason = "disarmed", DONE[self.mode]
        return goal
