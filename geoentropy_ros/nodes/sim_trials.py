"""Simulated trials through the real nodes: `act_policy` drives `sim_arm` over ROS, in real time."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import rclpy
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from geoentropy_ros.errors import UserError
from geoentropy_ros.experiments.evaluation import Trial
from geoentropy_ros.nodes import topics
from geoentropy_ros.nodes.bringup import NodeSpec, Parameters
from geoentropy_ros.nodes.isolation import isolate_ros
from geoentropy_ros.nodes.processes import Processes, wait_until
from geoentropy_ros.nodes.sim_topics import RESET_SERVICE, SUCCEEDED
from geoentropy_ros.policy.checkpoint import read_spec
from geoentropy_ros.sim.simulation import Simulation

_PATIENCE_S = 120.0
_SETTLE_S = 0.3  # for the hold to end, and for the new scene's images to arrive


def run_ros_trials(
    checkpoint: Path, simulation: Simulation, trials: int, seed: int, video: Path | None = None
) -> Iterator[Trial]:
    """The trials that `run_trials` would give `simulation`, on a private ROS domain."""
    robot = f"sim_{simulation.robot}"
    size = min(min(size) for size in read_spec(checkpoint).cameras.values())
    arm: Parameters = {"task": simulation.task_name, "seed": seed, "size": size}
    nodes = [
        NodeSpec("sim_arm", {"robot": robot, **arm, "video": str(video or "")}),
        NodeSpec("act_policy", {"robot": robot, "checkpoint": str(checkpoint), "keys": False}),
    ]
    isolate_ros()
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        with Processes() as processes:
            running = {
                node.executable: processes.start([*node.command(), "--log-level", "warn"])
                for node in nodes
            }
            referee = _Referee(running)
            for _ in range(trials):
                yield referee.run_trial(simulation.task.time_limit_s)
    finally:
        rclpy.try_shutdown()


class _Referee:
    def __init__(self, running: dict[str, Any]) -> None:
        self._running, self._node = running, rclpy.create_node("sim_trials")
        self._latest: dict[str, Any] = {}
        for topic in (topics.POLICY_STATUS, SUCCEEDED):
            topic.subscribe(self._node, lambda m, name=topic.name: self._latest.update({name: m}))  # type: ignore[misc]
        names = {a: topics.policy_service_name(a) for a in ("start", "stop", "release")}
        self._clients = {
            action: self._node.create_client(Trigger, name)
            for action, name in {**names, "reset": RESET_SERVICE}.items()
        }
        self._runs = 0

    def run_trial(self, time_limit_s: float) -> Trial:
        self._call("release")  # as an operator would; a grip is otherwise kept into the next run
        self._wait(lambda: self._status.mode == "disarmed" and "open" in self._status.reason, 3.0)
        self._call("stop")
        self._wait(lambda: False, _SETTLE_S)
        self._call("reset")
        self._wait(lambda: False, _SETTLE_S)
        self._call("start")
        started, self._runs = time.monotonic(), self._runs + 1
        self._wait(lambda: self._has_succeeded or self._has_stopped, time_limit_s)
        trial = Trial(self._has_succeeded, time.monotonic() - started)
        if self._has_stopped and not trial.success:
            self._node.get_logger().warning(f"Trial {self._runs}: {self._status.reason}")
        self._call("stop")
        return trial

    @property
    def _status(self) -> Any:
        return self._latest.get(topics.POLICY_STATUS.name, topics.POLICY_STATUS.message_type())

    @property
    def _has_succeeded(self) -> bool:
        return bool(self._latest[SUCCEEDED.name].data)

    @property
    def _has_stopped(self) -> bool:
        return bool(self._status.run == self._runs and self._status.mode == "disarmed")

    def _wait(self, condition: Callable[[], object], timeout_s: float) -> None:
        end = time.monotonic() + timeout_s

        def is_over() -> object:
            for _ in range(5):
                rclpy.spin_once(self._node, timeout_sec=0)
            return condition() or time.monotonic() > end

        wait_until(is_over, self._running)

    def _call(self, action: str) -> None:
        """Ask until it is done, since the nodes refuse while they are starting up."""
        client, end, refusal = self._clients[action], time.monotonic() + _PATIENCE_S, "no answer"
        self._wait(client.service_is_ready, _PATIENCE_S)
        while time.monotonic() < end:
            answer = client.call_async(Trigger.Request())
            self._wait(answer.done, 10.0)
            if answer.done() and answer.result().success:
                return
            refusal = answer.result().message if answer.done() else refusal
            if "The checkpoint" in refusal:  # no wait will mend that
                break
            self._wait(lambda: False, 0.2)
        raise UserError(f"'{action}' was refused: {refusal}")
