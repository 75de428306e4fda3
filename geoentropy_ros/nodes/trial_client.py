"""The operator's side of trials: the terminal, `act_policy`, a collector and `sim_arm`."""

import math
import signal
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.task import Future
from std_srvs.srv import Trigger

from geoentropy_ros.episodes.config import dump_config
from geoentropy_ros.episodes.profile import Profile
from geoentropy_ros.errors import UserError
from geoentropy_ros.experiments.trials.log import Outcome
from geoentropy_ros.experiments.trials.recording import rollout_profile
from geoentropy_ros.experiments.trials.run import Motion, RefusedError
from geoentropy_ros.msg import PolicyStatus, Status
from geoentropy_ros.nodes import topics
from geoentropy_ros.nodes.bringup import NodeSpec, Parameters
from geoentropy_ros.nodes.caller import Caller
from geoentropy_ros.nodes.processes import Processes
from geoentropy_ros.nodes.sim_topics import RESET_SERVICE, SUCCEEDED
from geoentropy_ros.nodes.spin import command_node
from geoentropy_ros.sensing.health import DISCOVERY_S
from geoentropy_ros.sensing.keyboard import Keyboard
from geoentropy_ros.text import printable

_POLL_S, _BEAT_S = 0.01, 0.1
_QUIET_S = 0.7  # after a key or a motion; a held key repeats sooner
_STALE_S = 2.0  # a status from before an answer has arrived by then
_SILENCE_S = 10.0
_OFFERS_A_LINE = 3
_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP)
_MOVING = (
    PolicyStatus.RUNNING,
    PolicyStatus.RETURNING,
    PolicyStatus.RELEASING,
    PolicyStatus.GRIPPING,
)
_END_ACTIONS = {"success": "save", "failure": "fail", "void": "discard"}
_NO_STOP = "act_policy does not answer. If the arm moves, press its emergency stop."
# Our collector's names are moved here, out of reach of another one's keys and pedals.
_OWN = "/trials"


class TrialClient:
    def __init__(self, node: Node, keyboard: Keyboard, *, simulated: bool) -> None:
        self._keyboard, self._simulated = keyboard, simulated
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self.signals: list[int] = []
        self.has_ended: Callable[[], bool] = lambda: False  # the collector
        self._status, self._status_at = PolicyStatus(), -math.inf
        self._recorder, self._succeeded = Status(), False
        self._quiet_at = -math.inf
        self._has_pressed = False  # a key since the last answer, which takes that answer back
        self._caller = Caller(self._note_keys)
        self._beat, self._beat_at = topics.SUPERVISOR.publisher(node), -math.inf
        topics.POLICY_STATUS.subscribe(node, self._on_status)
        node.create_subscription(Status, _OWN + topics.STATUS.name, self._on_recorder, 1)
        SUCCEEDED.subscribe(node, self._on_succeeded)
        self._policy = {
            action: node.create_client(Trigger, topics.policy_service_name(action))
            for action in ("start", "stop", "return", "release", "grip")
        }
        self._collector = {
            action: node.create_client(Trigger, _OWN + topics.service_name(action))
            for action in ("start", *_END_ACTIONS.values())
        }
        self._checkpoint = node.create_client(SetParameters, "/act_policy/set_parameters")
        self._layout = node.create_client(SetParameters, "/sim_arm/set_parameters")
        self._reset = node.create_client(Trigger, RESET_SERVICE)

    def connect(self) -> None:
        needed = {
            "act_policy": [*self._policy.values(), self._checkpoint],
            "sim_arm": [self._layout, self._reset] if self._simulated else [],
            "the collector": list(self._collector.values()),
        }
        for name, clients in needed.items():
            if clients:
                self.say(f"Waiting for {name}...")
            for client in clients:
                self._caller.until(
                    client.service_is_ready, f"Start {name} first; see docs/trials.md."
                )
        self._caller.until(lambda: self._status.mode, _NO_STOP)
        if self._status.mode == PolicyStatus.DRY_RUN:
            raise UserError("act_policy is in a dry run, which only draws. Start it without.")
        self._caller.wait(DISCOVERY_S)  # the collector has yet to find the arm and the policy

    def say(self, text: str) -> None:
        print("\n".join(map(printable, text.split("\n"))), flush=True)

    def ask(self, choices: Mapping[str, str]) -> str:
        self._settle()  # a hand that hits the keys to stop the arm gives no verdict
        offers = [f"[{key}] {meaning}" for key, meaning in choices.items()]
        for first in range(0, len(offers), _OFFERS_A_LINE):
            self.say("  " + "   ".join(offers[first : first + _OFFERS_A_LINE]))
        while not (len(keys := self._keys()) == 1 and keys[0] in choices):
            pass
        self._has_pressed = False
        return keys[0]

    def wait(self, seconds: float) -> None:
        self._caller.wait(seconds)

    def load(self, checkpoint: str) -> None:
        self._settle()  # act_policy holds the arm for a moment after a stop
        self._caller.set(self._checkpoint, "checkpoint", checkpoint)

    def lay_out(self, placement: int) -> bool:
        if self._simulated:
            self._caller.set(self._layout, "layout", placement - 1)
            self._caller.trigger(self._reset)
        return self._simulated

    def begin_episode(self) -> str:
        self._caller.until(
            lambda: not self._recorder.recording, "The collector is still recording."
        )
        self._caller.trigger(self._collector["start"])
        self._caller.until(lambda: self._recorder.recording, "The collector does not record.")
        return str(self._recorder.episode)

    def end_episode(self, outcome: Outcome) -> None:
        self._caller.trigger(self._collector[_END_ACTIONS[outcome]])

    def move(self, action: str) -> Motion:
        if self._has_pressed:
            raise RefusedError("Not started, since another key was pressed.")
        self.say("  MOVING. Any key stops.")
        request = self._policy[action].call_async(Trigger.Request())
        began = time.monotonic()
        try:
            is_solved = self._follow(request, action)
            duration_s = round(time.monotonic() - began, 2)
        finally:
            self._halt(request)
        if not (answer := _result(request)).success:
            raise RefusedError(answer.message)
        reason = "the simulator reports success" if is_solved else self._status.reason
        return Motion(reason, duration_s, self._status.underruns)

    def stop_if_moving(self) -> None:
        """Also when it was started from elsewhere."""
        if self._status.mode in _MOVING:
            self._halt()

    def _follow(self, request: Future, action: str) -> bool:
        """Wait until the arm stands or must be stopped. True if a simulated task is done."""
        began, answered_at, has_moved = time.monotonic(), math.inf, False
        while not self._poll():
            now, is_moving = time.monotonic(), self._status.mode in _MOVING
            has_moved |= is_moving
            if request.done():
                answered_at = min(answered_at, now)
                is_current = has_moved or self._status_at > answered_at + _STALE_S
                if not _result(request).success or (is_current and not is_moving):
                    break
            if action == "start" and is_moving and self._simulated and self._succeeded:
                return True
            if now - max(began, self._status_at) > _SILENCE_S:
                raise UserError(_NO_STOP)
        return False

    def _halt(self, request: Future | None = None) -> None:
        """Stop the arm, and wait for the status that says so. No signal cuts this short."""
        deadline = time.monotonic() + _SILENCE_S

        def wait(condition: Callable[[], bool]) -> None:
            while not condition():
                if time.monotonic() > deadline:
                    raise UserError(_NO_STOP)
                self._spin()

        stop = self._policy["stop"].call_async(Trigger.Request())
        if request and not request.done():  # the stop may overtake it
            wait(request.done)
            stop = self._policy["stop"].call_async(Trigger.Request())
        wait(stop.done)
        answered_at = time.monotonic()
        wait(lambda: self._status_at > answered_at and self._status.mode not in _MOVING)
        self._quiet_at = time.monotonic() + _QUIET_S

    def _spin(self) -> None:
        self._executor.spin_once(timeout_sec=_POLL_S)

    def _poll(self) -> list[str]:
        """The keys pressed. act_policy stops the arm if this is not called for a second."""
        self._spin()
        if self.signals:
            raise KeyboardInterrupt
        if not self._keyboard.is_heard():
            raise UserError("The terminal is lost, or this runs in the background.")
        if self.has_ended():
            raise UserError("The collector stopped, for the reason above.")
        if time.monotonic() - self._beat_at > _BEAT_S:
            self._beat.publish(topics.SUPERVISOR.message_type())
            self._beat_at = time.monotonic()
        return self._keyboard.read(repeating=True)

    def _keys(self) -> list[str]:
        """The keys pressed while the arm stands."""
        if keys := self._poll():
            self._quiet_at = time.monotonic() + _QUIET_S
            if self._status.mode in _MOVING:
                self._halt()
                return ["stop"]
        return keys

    def _settle(self) -> None:
        while self._keys() or time.monotonic() < self._quiet_at:
            pass

    def _note_keys(self) -> None:
        self._has_pressed |= bool(self._keys())

    def _on_status(self, status: PolicyStatus) -> None:
        self._status, self._status_at = status, time.monotonic()

    def _on_recorder(self, status: Status) -> None:
        self._recorder = status

    def _on_succeeded(self, message: Any) -> None:
        self._succeeded = message.data


def _result(future: Future) -> Any:
    return future.result()


@contextmanager
def trial_client(profile: Profile, collector: Parameters) -> Iterator[TrialClient]:
    """However the block ends, the arm is stopped first and the collector after it."""
    with ExitStack() as stack:
        try:
            keyboard = stack.enter_context(closing(Keyboard()))
        except OSError:
            raise UserError(
                "There is no terminal to read keys from, so no key could stop the arm. "
                "Run this in one; over SSH, with ssh -t."
            ) from None
        file = stack.enter_context(NamedTemporaryFile(suffix=".yaml"))
        Path(file.name).write_text(dump_config(rollout_profile(profile)), "utf-8")
        child = stack.enter_context(Processes()).start(_collector_command(collector, file.name))
        node = stack.enter_context(command_node("trials"))
        client = TrialClient(node, keyboard, simulated=profile.name.startswith("sim_"))
        client.has_ended = lambda: child.poll() is not None
        for number in _ENDINGS:  # only noted, so that none lands in the middle of a stop
            before = signal.signal(number, lambda received, _: client.signals.append(received))
            stack.callback(signal.signal, number, before)
        stack.callback(client.stop_if_moving)
        client.connect()
        yield client


def _collector_command(parameters: Parameters, robot: str) -> list[str]:
    command = NodeSpec("collector", {**parameters, "robot": robot}).command()
    names = [topics.STATUS.name, topics.MARK_SERVICE, *map(topics.service_name, topics.ACTIONS)]
    for rule in (f"__ns:={_OWN}", *(f"{name}:={_OWN}{name}" for name in names)):
        command += ["-r", rule]
    return [*command, "--log-level", "warn"]
