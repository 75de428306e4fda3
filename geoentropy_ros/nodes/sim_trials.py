"""Simulated trials through the real nodes: `act_policy` drives `sim_arm` over ROS, in real time."""

import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from subprocess import Popen

import rclpy
from rclpy.node import Node
from std_srvs.srv import Trigger

from geoentropy_ros.control.loop import DONE
from geoentropy_ros.errors import UserError
from geoentropy_ros.experiments.evaluation import Trial
from geoentropy_ros.experiments.trials.run import RefusedError
from geoentropy_ros.msg import PolicyStatus
from geoentropy_ros.nodes import topics
from geoentropy_ros.nodes.bringup import NodeSpec, Parameters
from geoentropy_ros.nodes.caller import PATIENCE_S, Caller
from geoentropy_ros.nodes.isolation import isolate_ros
from geoentropy_ros.nodes.processes import Processes, check_running
from geoentropy_ros.nodes.sim_topics import RESET_SERVICE, SUCCEEDED
from geoentropy_ros.nodes.spin import command_node
from geoentropy_ros.policy.checkpoint import read_spec
from geoentropy_ros.sim.simulation import Simulation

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
    with command_node("demo") as node, Processes() as processes:
        running = {
            spec.executable: processes.start([*spec.command(), "--log-level", "warn"])
            for spec in nodes
        }
        referee = _Referee(node, running)
        for _ in range(trials):
            yield referee.run_trial(simulation.task.time_limit_s)


class _Referee:
    def __init__(self, node: Node, running: Mapping[str, "Popen[bytes]"]) -> None:
        self._node, self._running, self._caller = node, running, Caller(self._poll)
        self._status, self._has_succeeded, self._runs = PolicyStatus(), False, 0
        topics.POLICY_STATUS.subscribe(node, lambda status: setattr(self, "_status", status))
        SUCCEEDED.subscribe(node, lambda done: setattr(self, "_has_succeeded", done.data))
        names = {a: topics.policy_service_name(a) for a in ("start", "stop", "release")}
        self._clients = {
            action: node.create_client(Trigger, name)
            for action, name in {**names, "reset": RESET_SERVICE}.items()
        }

    def run_trial(self, time_limit_s: float) -> Trial:
        wait = self._caller.wait
        self._call("release")  # as an operator would; a grip is otherwise kept into the next run
        wait(3.0, unless=lambda: self._status.reason == DONE["releasing"])
        self._call("stop")
        wait(_SETTLE_S)
        self._call("reset")
        wait(_SETTLE_S)
        self._call("start")
        started, self._runs = time.monotonic(), self._runs + 1
        wait(time_limit_s, unless=lambda: self._has_succeeded or self._has_stopped)
        trial = Trial(self._has_succeeded, time.monotonic() - started)
        if self._has_stopped and not trial.success:
            self._node.get_logger().warning(f"Trial {self._runs}: {self._status.reason}")
        self._call("stop")
        return trial

    @property
    def _has_stopped(self) -> bool:
        return bool(self._status.run == self._runs and self._status.mode == PolicyStatus.DISARMED)

    def _poll(self) -> None:
        rclpy.spin_once(self._node, timeout_sec=0.02)
        check_running(self._running)

    def _call(self, action: str) -> None:
        """Ask until it is done, since the nodes refuse while they are starting up."""
        client, end = self._clients[action], time.monotonic() + PATIENCE_S
        self._caller.until(client.service_is_ready, f"Nothing serves {client.srv_name}.")
        while True:
            try:
                return self._caller.trigger(client)
            except RefusedError as refusal:
                if "The checkpoint" in str(refusal) or time.monotonic() > end:  # no wait mends it
                    raise UserError(f"'{action}' was refused: {refusal}") from None
            self._caller.wait(0.2)
