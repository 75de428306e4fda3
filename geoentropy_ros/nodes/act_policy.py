"""The node that drives an arm with a trained policy. It moves only when told to."""

import signal
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from geoentropy_ros.control import readiness
from geoentropy_ros.control.limits import Fault
from geoentropy_ros.control.loop import HOLD_S, ControlLoop, Reading
from geoentropy_ros.control.operator import Operator
from geoentropy_ros.control.runner import PolicyRunner
from geoentropy_ros.control.senses import Senses
from geoentropy_ros.display.wording import without_figures
from geoentropy_ros.episodes.profile import load_profile
from geoentropy_ros.errors import UserError
from geoentropy_ros.msg import PolicyStatus
from geoentropy_ros.nodes import topics
from geoentropy_ros.nodes.commanders import Commander
from geoentropy_ros.nodes.policy_overlay import CHUNK_OVERLAY, chunk_markers
from geoentropy_ros.nodes.spin import declare, run_node
from geoentropy_ros.nodes.subscriptions import Subscriptions
from geoentropy_ros.policy.inference import load_policy
from geoentropy_ros.sensing.health import DISCOVERY_S
from geoentropy_ros.sensing.keyboard import Keyboard

_WATCH_S = 0.1
_STATUS_S = 0.5


class ActPolicy(Node):
    def __init__(self) -> None:
        super().__init__("act_policy")
        robot = declare(self, "robot", "", "Robot profile: a shipped name or a YAML file.")
        checkpoint = declare(self, "checkpoint", "", "Folder that `geoentropy train` wrote.")
        self._engine = declare(self, "engine", "auto", "auto, openvino, cuda or torch.")
        self._dry_run = declare(self, "dry_run", False, "Only draw what the policy would do.")
        use_keys = declare(self, "keys", True, "Read keys from the terminal.")
        if not (robot and checkpoint):
            raise UserError("Give -p robot:=PROFILE and -p checkpoint:=FOLDER after --ros-args.")
        self._profile = profile = load_profile(robot)
        if profile.deploy is None:
            raise UserError(f"The profile '{robot}' has no 'deploy' section; see docs/deploy.md.")
        self._deployment = deployment = profile.deploy
        self._worker = ThreadPoolExecutor(1, "inference")
        self._load(checkpoint)
        self._senses = Senses(profile, deployment)
        self._robot = Subscriptions(self, self._senses.inputs.streams)
        self._commander = None if self._dry_run else Commander(self, profile, deployment)
        box = deployment.workspace
        self._loop = ControlLoop(box, deployment.limits, deployment.rate_hz) if box else None
        self._reading, self._obstacle, self._runs = Reading(None), "", 0
        self._told: tuple[str, ...] = ("",)
        self._ready_at = time.monotonic() + DISCOVERY_S  # another commander may be unseen yet

        self._status = topics.POLICY_STATUS.publisher(self)
        self._overlay = CHUNK_OVERLAY.publisher(self)
        self._actions: dict[str, Callable[[], str]] = {
            "start": self._start,
            "stop": lambda: self._stop("stopped by the operator"),
            "return": self._return,
            "release": partial(self._move_gripper, ControlLoop.release, "Opening"),
            "grip": partial(self._move_gripper, ControlLoop.grip, "Closing"),
        }
        for name, action in self._actions.items():
            self.create_service(Trigger, topics.policy_service_name(name), self._serving(action))
        topics.SUPERVISOR.subscribe(self, lambda _: self._operator.hear_beat(time.monotonic()))
        self.add_on_set_parameters_callback(self._on_parameters)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(1 / deployment.rate_hz, self._control, clock=steady)
        self.create_timer(_WATCH_S, self._watch, clock=steady)
        self.create_timer(_STATUS_S, self._publish_status, clock=steady)
        self._keyboard = None
        with suppress(OSError):
            self._keyboard = Keyboard() if use_keys else None
        self._operator = Operator(self._keyboard)
        self.get_logger().info(
            "[g] go   [h] to the start pose   [o] open   [c] close   any other key stops"
            if self._keyboard
            else "Keys are not read. Call /geoentropy/policy/start, stop, return, release and grip."
        )

    def destroy_node(self) -> None:
        """Runs on Ctrl-C and after any exception, while commands can still be sent."""
        try:
            if self._loop and self._commander and self._is_moving:
                self._loop.stop(time.monotonic(), self._last_reading(), "the node is ending")
                for _ in range(round(HOLD_S * self._deployment.rate_hz)):
                    self._commander.send(np.asarray(self._loop.command))
                    time.sleep(1 / self._deployment.rate_hz)
                self._publish_status()
        finally:
            if self._keyboard:
                self._keyboard.close()
            self._worker.shutdown(wait=False, cancel_futures=True)
            super().destroy_node()

    def _load(self, checkpoint: str) -> None:
        policy = load_policy(checkpoint, self._engine)
        self._spec, self._cameras = policy.spec, list(policy.spec.cameras)
        self._runner = PolicyRunner(policy.predict, policy.spec.rate_hz, self._worker)
        self._runner.reset(time.monotonic())

    def _sense(self) -> Reading:
        reading = self._senses.read(self._robot.take(), self._cameras)
        self._reading = replace(reading, alarm=reading.alarm or self._obstacle)
        return self._reading

    def _last_reading(self) -> Reading | None:
        with suppress(Exception):  # the hold must go out even if sensing is what failed
            return self._sense()
        return None

    def _control(self) -> None:
        if self._is_moving and (absence := self._operator.absence(time.monotonic())):
            self._stop(absence)
        if action := self._operator.request(time.monotonic(), is_moving=self._is_moving):
            try:
                self._actions[action]()
            except UserError as error:
                self.get_logger().warning(str(error))
        reading, now = self._sense(), time.monotonic()
        if self._dry_run and reading.observation:
            try:
                self._runner.action(now, reading.observation)
            except (Fault, UserError) as error:
                self.get_logger().warning(str(error), throttle_duration_sec=5)
                self._runner.reset(now)
        elif self._loop and self._commander:
            if (command := self._loop.step(now, reading)) is not None:
                self._commander.send(command)
            if self._loop.mode != self._told[0]:
                self._publish_status()

    @property
    def _is_moving(self) -> bool:
        return self._loop is not None and self._loop.mode != "disarmed"

    def _watch(self) -> None:
        self._robot.follow_publishers()
        self._obstacle = self._commander.obstacle() if self._commander else ""
        is_active = self._dry_run or (self._loop and self._loop.mode == "running")
        chunk = self._runner.chunk if is_active else None
        if self._overlay.get_subscription_count():
            self._overlay.publish(
                chunk_markers(chunk, self._deployment.workspace, self._profile.frame)
            )

    def _problems(self) -> list[str]:
        problems = readiness.mismatches(self._spec, self._profile)
        if not self._dry_run:
            problems += readiness.unconfirmed(self._deployment, self._spec)
        if time.monotonic() < self._ready_at:
            return [*problems, "Still looking for the other nodes."]
        alarms = [self._reading.alarm] if self._reading.alarm else []
        return problems + self._senses.problems(self._cameras) + alarms

    def _armable(self) -> tuple[ControlLoop, float, Reading]:
        if self._dry_run:
            raise UserError("This is a dry run, which only draws.")
        if self._is_moving:
            raise UserError("The arm is moving. Stop it first.")
        self._watch()
        reading = self._sense()
        problems = self._problems()
        if not problems and reading.observation:
            problems = readiness.size_mismatches(self._spec, reading.observation.images())
        if problems or self._loop is None:
            raise UserError(f"Cannot move. {' '.join(problems)}")
        return self._loop, time.monotonic(), reading

    def _armed(self, words: str) -> str:
        assert self._loop is not None
        assert self._commander is not None
        keeps_grip = self._loop.mode in ("running", "returning")
        self._commander.begin(np.asarray(self._loop.command)[7] if keeps_grip else None)
        has_supervisor = self.count_publishers(topics.SUPERVISOR.name) > 0
        self._operator.take_charge(time.monotonic(), has_supervisor=has_supervisor)
        return words

    def _start(self) -> str:
        loop, now, reading = self._armable()
        grips = [
            readiness.grip_of(p) for p in (self._spec.start_pose, reading.pose) if p is not None
        ]
        if grips == ["closed", "open"]:
            raise UserError("The demonstrations start with the gripper closed. Grip first.")
        loop.run(now, reading, self._runner)
        self._runs += 1
        return self._armed("Running.")

    def _return(self) -> str:
        loop, now, reading = self._armable()
        loop.return_to(now, reading, np.array(self._spec.start_pose))
        return self._armed("Returning to the start pose.")

    def _move_gripper(self, move: Callable[[ControlLoop, float, Reading], None], verb: str) -> str:
        move(*self._armable())
        return self._armed(f"{verb} the gripper.")

    def _stop(self, reason: str) -> str:
        if self._loop:
            self._loop.stop(time.monotonic(), self._sense(), reason)
        return "Stopped."

    def _serving(self, action: Callable[[], str]) -> Callable[[Any, Any], Any]:
        def serve(_: Any, response: Any) -> Any:
            try:
                response.success, response.message = True, action()
            except UserError as error:
                response.success, response.message = False, str(error)
            self._publish_status()
            return response

        return serve

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        """The checkpoint can be exchanged while the arm stands, as trials do."""
        try:
            for parameter in parameters:
                if parameter.name != "checkpoint":
                    raise UserError(f"{parameter.name} needs a restart.")
                if self._loop and self._loop.is_commanding(time.monotonic()):
                    raise UserError("The arm is moving. Stop it first.")
                self._load(str(parameter.value))
        except UserError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _publish_status(self) -> None:
        mode, reason = (self._loop.mode, self._loop.reason) if self._loop else ("disarmed", "")
        problems = self._problems() if mode == "disarmed" else []
        status = PolicyStatus(
            header=Header(stamp=self.get_clock().now().to_msg(), frame_id=self._profile.frame),
            mode="dry_run" if self._dry_run else mode,
            reason=reason,
            run=self._runs,
            underruns=self._runner.underruns,
            problems=problems,
        )
        self._status.publish(status)
        told = (mode, reason, *map(without_figures, problems))
        if told != self._told:
            self._told = told
            self.get_logger().info("\n  ".join([f"{status.mode.upper()} {reason}", *problems]))


def main() -> None:
    sys.setswitchinterval(0.001)  # the control thread waits this long at most for inference
    run_node(ActPolicy, also_end_on=[signal.SIGTSTP])  # suspended, it could not stop the arm
