"""The node that records episodes and publishes their running H_G."""

import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger

from geoentropy_ros.audit.report import Preview, Report
from geoentropy_ros.audit.scoreboard import Scoreboard
from geoentropy_ros.collection.controls import Controls
from geoentropy_ros.collection.resume import resume_board
from geoentropy_ros.collection.session import Session
from geoentropy_ros.collection.verdict import Verdict, set_aside
from geoentropy_ros.datasets.recorded import open_recorded
from geoentropy_ros.datasets.store import Store
from geoentropy_ros.entropy.shapes import resample
from geoentropy_ros.episodes.profile import load_profile
from geoentropy_ros.episodes.settings import read_settings
from geoentropy_ros.episodes.transits import Transit
from geoentropy_ros.errors import UserError
from geoentropy_ros.msg import Status
from geoentropy_ros.nodes import messages, topics
from geoentropy_ros.nodes.diagnostics import diagnostics_message
from geoentropy_ros.nodes.spin import declare, run_node
from geoentropy_ros.nodes.subscriptions import Subscriptions
from geoentropy_ros.sensing.health import DISCOVERY_S, Finding, Level
from geoentropy_ros.sensing.inputs import Arrivals
from geoentropy_ros.srv import MarkEpisode

_POLL_S = 0.02
_STATUS_S = 0.1
_WATCH_S = 0.25
_DIAGNOSTICS_S = 1.0
_LABELS = ("operator", "placement")  # the parameters that can change between episodes


class Collector(Node):
    def __init__(self) -> None:
        super().__init__("collector")
        store = self._open_store()
        operator = declare(self, "operator", "", "Name that is stored with each episode.")
        placement = declare(self, "placement", "", "Where the objects lie; stored likewise.")
        self._quota = declare(self, "quota", 0, "Scored episodes wanted of each operator.")
        automatic = declare(self, "auto", False, "Start and save episodes from the motion alone.")
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._entropy = topics.ENTROPY.publisher(self)
        self._history = topics.HISTORY.publisher(self)
        self._verdict = topics.VERDICT.publisher(self)
        self._transit = topics.TRANSIT.publisher(self)
        self._status = topics.STATUS.publisher(self)
        self.session = Session(store, self._resume(store), self, operator)
        self.session.placement = placement
        self._robot = Subscriptions(self, self.session.inputs.streams)
        self._controls = Controls(self.session, self._take, automatic=automatic)
        self._findings: list[Finding] = []
        self._key_help = ""
        self._patient_until = time.monotonic() + DISCOVERY_S
        self._polled_at = self.get_clock().now()
        self._publish_scores(self.session.board.report())

        self.add_on_set_parameters_callback(self._on_parameters)
        topics.KEY_HELP.subscribe(self, self._on_key_help)
        for name, action in self._controls.actions.items():
            serve = self._serving(lambda _, action=action: action())  # type: ignore[misc]
            self.create_service(Trigger, topics.service_name(name), serve)
        self.create_service(MarkEpisode, topics.MARK_SERVICE, self._serving(self._mark))
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # simulated time may stand still
        for period_s, tick in (
            (_POLL_S, self._controls.poll),
            (_DIAGNOSTICS_S, self._publish_diagnostics),
            (_STATUS_S, self._publish_status),
            (_WATCH_S, self._watch),
        ):
            self.create_timer(period_s, partial(self._guarded, tick), clock=steady)

    def destroy_node(self) -> None:
        self._guarded(self._controls.poll)
        self.session.close()
        super().destroy_node()

    def on_transit(self, episode_id: str, transit: Transit, preview: Preview) -> None:
        path = resample(transit.path, self.session.board.settings.waypoints)
        header = self._header(self._polled_at)
        self._transit.publish(messages.transit_message(header, episode_id, path, preview))

    def on_verdict(self, verdict: Verdict, report: Report) -> None:
        self._publish_scores(report)
        self._verdict.publish(messages.verdict_message(self._header(), verdict))

    def _open_store(self) -> Store:
        folder = declare(self, "dataset", "dataset", "Folder to record into, new or existing.")
        robot = declare(self, "robot", "", "Profile name or file. Empty: as recorded, or generic.")
        task = declare(self, "task", "", "What is demonstrated, in words.")
        settings = read_settings(
            declare(self, "settings", "", "YAML file that says how to cut and score episodes."),
            frame=declare(self, "frame", "", "target, tool or base. Empty: target if published."),
            events=declare(self, "events", "", "Such as close,open. Empty: the commonest."),
        )
        profile = load_profile(robot) if robot else None
        return Store(Path(folder).expanduser().absolute(), profile, task, settings)

    def _resume(self, store: Store) -> Scoreboard:
        log = self.get_logger()
        try:
            for episode_id in store.set_aside_unfinished():
                reason = f"it was never ended. It is kept in {store.root / 'interrupted'}."
                verdict = set_aside(episode_id, "interrupted", reason)
                log.warning(verdict.text)
                self._verdict.publish(messages.verdict_message(Header(), verdict))
        except OSError as error:
            log.warning(f"An unfinished episode stays as it is for now: {error.strerror}.")
        dataset = open_recorded(store.root)
        board = resume_board(dataset, self._progress)
        log.info(f"Recording into {store.root}, which holds {len(dataset)} episodes.")
        return board

    def _progress(self, items: Iterable[Any], total: int, label: str) -> Iterator[Any]:
        for done, item in enumerate(items):
            text = f"{label}: {done} of {total}"
            self.get_logger().info(text, throttle_duration_sec=5, skip_first=True)
            yield item

    def _take(self) -> Arrivals:
        self._polled_at = self.get_clock().now()
        return self._robot.take()

    def _watch(self) -> None:
        self._controls.poll()  # what waits in the queue after a long save is no silence
        self._robot.follow_publishers()
        findings = self.session.watch()
        if "replay" in self.get_node_names():  # its topics are silent between episodes
            self._patient_until = time.monotonic() + DISCOVERY_S
        if time.monotonic() < self._patient_until:
            self._findings = []
            return
        if not self._findings:
            self.get_logger().info("\n  ".join(["Checked:", *map(str, findings)]))
        self._findings = findings

    def _publish_diagnostics(self) -> None:
        self._diagnostics.publish(diagnostics_message(self._header(), self._findings))

    def _mark(self, request: MarkEpisode.Request) -> str:
        counts = dict(zip(request.topics, request.counts, strict=False))
        return self._controls.mark(request.action, request.operator_name, counts)

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        if fixed := [p.name for p in parameters if p.name not in (*_LABELS, "use_sim_time")]:
            return SetParametersResult(successful=False, reason=f"{fixed[0]} needs a restart.")
        for parameter in parameters:
            if parameter.name in _LABELS:
                text = "" if parameter.value is None else str(parameter.value)
                setattr(self.session, parameter.name, text)
        return SetParametersResult(successful=True)

    def _on_key_help(self, message: String) -> None:
        self._key_help = message.data

    def _serving(self, action: Callable[[Any], str]) -> Callable[[Any, Any], Any]:
        def serve(request: Any, response: Any) -> Any:
            self._guarded(self._controls.poll)
            try:
                response.success, response.message = True, action(request)
            except UserError as error:
                self._controls.show_refusal(error)
                response.success, response.message = False, str(error)
            except Exception as error:
                self.get_logger().error(traceback.format_exc())
                response.success, response.message = False, f"Internal error: {error!r}"
            self._publish_status()
            return response

        return serve

    def _guarded(self, tick: Callable[[], object]) -> None:
        """Recording goes on, whatever goes wrong with one lot of messages."""
        try:
            tick()
        except Exception:
            self.get_logger().error(traceback.format_exc(), throttle_duration_sec=5)

    def _header(self, stamp: Any = None) -> Header:
        stamp = self.get_clock().now() if stamp is None else stamp
        return Header(stamp=stamp.to_msg(), frame_id=self.session.inputs.profile.frame)

    def _publish_scores(self, report: Report) -> None:
        self._scored = Counter(e.operator for e in report.episodes if e.status == "scored")
        header = self._header()
        self._history.publish(messages.history_message(header, self.session.board))
        self._entropy.publish(messages.entropy_message(header, report))

    def _publish_status(self) -> None:
        session, take, automatic = self.session, self.session.take, self._controls.automatic
        problems = [str(finding) for finding in self._findings if finding.level > Level.OK]
        hints = [self._quota_text(), automatic.prompt if automatic else "", self._key_help]
        self._status.publish(
            Status(
                header=self._header(),
                dataset=str(session.store.root),
                task=session.store.manifest.task,
                operator_name=take.info.operator if take else session.operator,
                recording=take is not None,
                episode=take.id if take else session.store.next_id,
                duration=float(take.duration_s if take else 0),
                trail=messages.floats(take.trail if take else []),
                hand=messages.pose_values(session.inputs.latest.get("pose"))[:3],
                target=messages.pose_values(session.inputs.latest.get("target")),
                prompt="   ".join(filter(None, hints)),
                problems=problems or self._controls.recent_refusals(),
            )
        )

    def _quota_text(self) -> str:
        done = self._scored[self.session.operator]
        label = "Quota" if done < self._quota else "QUOTA MET"
        return f"{label}: {done} of {self._quota}." if self._quota > 0 else ""


def main() -> None:
    run_node(Collector)
