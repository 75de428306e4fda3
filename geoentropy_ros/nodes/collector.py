"""The node that records episodes and publishes their running H_G."""

import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from geoentropy_ros.audit.report import PhaseReport, Report
from geoentropy_ros.audit.scoreboard import Scoreboard
from geoentropy_ros.collection.health import Level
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
from geoentropy_ros.nodes.spin import declare, run_node
from geoentropy_ros.nodes.subscriptions import Subscriptions
from geoentropy_ros.srv import MarkEpisode

_POLL_S = 0.02
_STATUS_S = 0.1
_WATCH_S = 0.25
_DISCOVERY_S = 2.0  # how long a running driver may take to be found
_STRAGGLER_S = 0.25  # how long the end of an episode waits for slower topics
_PLAYER_SILENCE_S = 5.0  # after it, a player's missing messages are taken as lost


class Collector(Node):
    def __init__(self) -> None:
        super().__init__("collector")
        store = self._open_store()
        operator = declare(self, "operator", "", "Name that is stored with each episode.")
        self._entropy = topics.ENTROPY.publisher(self)
        self._history = topics.HISTORY.publisher(self)
        self._verdict = topics.VERDICT.publisher(self)
        self._transit = topics.TRANSIT.publisher(self)
        self._status = topics.STATUS.publisher(self)
        self.session = Session(store, self._resume(store), self, operator)
        self._robot = Subscriptions(self, self.session.inputs.streams)
        self._problems: list[str] = []
        self._patient_until = time.monotonic() + _DISCOVERY_S
        self._polled_at = self.get_clock().now()
        self._publish_scores(self.session.board.report())

        actions: dict[str, Callable[[], str]] = {
            "start": self.session.start,
            "save": partial(self._end, self.session.save),
            "fail": partial(self._end, partial(self.session.save, success=False)),
            "discard": self.session.discard,
            "undo": self.session.undo,
        }
        for name, action in actions.items():
            serve = self._serving(lambda _, action=action: action())  # type: ignore[misc]
            self.create_service(Trigger, topics.service_name(name), serve)
        self.create_service(MarkEpisode, topics.MARK_SERVICE, self._serving(self._mark))
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # simulated time may stand still
        for period_s, tick in (
            (_POLL_S, self._poll),
            (_STATUS_S, self._publish_status),
            (_WATCH_S, self._watch),
        ):
            self.create_timer(period_s, partial(self._guarded, tick), clock=steady)

    def destroy_node(self) -> None:
        self._guarded(self._poll)
        self.session.close()
        super().destroy_node()

    def on_transit(
        self, episode_id: str, transit: Transit, score: PhaseReport, influence: float
    ) -> None:
        path = resample(transit.path, self.session.board.settings.waypoints)
        header = self._header(self._polled_at)
        self._transit.publish(messages.transit_message(header, episode_id, path, score, influence))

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
        board, dataset = Scoreboard(store.manifest.settings), open_recorded(store.root)
        for episode in dataset:
            board.add(episode)
            log.info(
                f"Read {len(board)} of {len(dataset)} episodes",
                throttle_duration_sec=5,
                skip_first=True,
            )
        log.info(f"Recording into {store.root}, which holds {len(dataset)} episodes.")
        return board

    def _poll(self) -> bool:
        if arrivals := self._robot.take():
            self._polled_at = self.get_clock().now()
            self.session.receive(arrivals)
        return bool(arrivals)

    def _watch(self) -> None:
        self._robot.follow_publishers()
        self.session.watch()
        if "replay" in self.get_node_names():  # its topics are silent between episodes
            self._patient_until = time.monotonic() + _DISCOVERY_S
        if time.monotonic() < self._patient_until:
            self._problems = []
        else:
            self._problems = [str(f) for f in self.session.findings() if f.level > Level.OK]

    def _end(self, save: Callable[[], str]) -> str:
        """Wait until the slower topics have caught up with the pose, then save."""
        deadline = time.monotonic() + _STRAGGLER_S
        has_caught_up = self.session.catching_up()
        while not has_caught_up() and time.monotonic() < deadline:
            time.sleep(0.005)
            self._poll()
        return save()

    def _mark(self, request: MarkEpisode.Request) -> str:
        if request.action == request.START:
            if self.session.take and self.session.take.timeline.trusted:
                self.session.interrupt("its player stopped.")
            return self.session.start(played=True, operator=request.operator_name)
        if request.action == request.DISCARD:
            return self.session.discard()
        if request.action not in (request.SAVE, request.FAIL):
            raise UserError(f"'{request.action}' is none of start, save, fail and discard.")
        counts = dict(zip(request.topics, request.counts, strict=False))
        heard_at = time.monotonic()
        while self.session.shortfall(counts) and time.monotonic() - heard_at < _PLAYER_SILENCE_S:
            if self._poll():
                heard_at = time.monotonic()
            else:
                time.sleep(0.002)
        notes = [
            f"{topic}: {n} messages lost" for topic, n in self.session.shortfall(counts).items()
        ]
        return self.session.save(success=request.action == request.SAVE, notes=notes)

    def _serving(self, action: Callable[[Any], str]) -> Callable[[Any, Any], Any]:
        def serve(request: Any, response: Any) -> Any:
            self._guarded(self._poll)
            try:
                response.success, response.message = True, action(request)
            except UserError as error:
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
        header = self._header()
        self._history.publish(messages.history_message(header, self.session.board))
        self._entropy.publish(messages.entropy_message(header, report))

    def _publish_status(self) -> None:
        session, take = self.session, self.session.take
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
                problems=self._problems,
            )
        )


def main() -> None:
    run_node(Collector)
