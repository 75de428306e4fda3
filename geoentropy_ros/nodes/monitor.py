"""The `monitor` node: shows what the collector publishes, in the terminal and in RViz."""

import gc
import math
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rich.console import Console
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from geoentropy_ros.display import coach
from geoentropy_ros.display.board import Activity, Board
from geoentropy_ros.display.dashboard import Dashboard
from geoentropy_ros.display.lines import Lines
from geoentropy_ros.display.painter import Job, Painter
from geoentropy_ros.display.report import write_report
from geoentropy_ros.errors import UserError
from geoentropy_ros.msg import Entropy, Guidance, History, Status, Transit, Verdict
from geoentropy_ros.nodes import overlays, topics
from geoentropy_ros.nodes.guidance_messages import image_message, suggestion_message
from geoentropy_ros.nodes.guide import SUGGESTION, Guide, present
from geoentropy_ros.nodes.spin import declare, run_node

OVERLAYS = {
    name: topics.Topic(f"{topics.NAMESPACE}/overlays/{name}", MarkerArray, latched=True)
    for name in ("transits", "shapes", "score", "live", "guidance")
}
CHART = topics.Topic(f"{topics.NAMESPACE}/chart", Image, latched=True)

NO_STATUS = Status(hand=[math.nan] * 3, target=[math.nan] * 7)
START_UP_S = 10.0  # how long a collector may take to appear
SILENCE_S = 3.0  # and how long it may then be silent


class Monitor(Node):
    """Callbacks only take note of a message. Threads of their own draw the pictures."""

    def __init__(self) -> None:
        super().__init__("monitor")
        self._cleanup = ExitStack()  # rclpy also destroys a node whose start has failed
        output = declare(self, "output", "stdout", "Where to show the scores: stdout or stderr.")
        report_file = declare(self, "report_file", "", "A file to keep the last score in, as JSON.")
        self._report_file = _report_path(report_file) if report_file else None

        self._board = Board()
        self._trail: Sequence[float] = ()
        self._trail_frame = ""
        self._scene = overlays.Scene.of(History())
        self._status = NO_STATUS
        self._guidance: Guidance | None = None  # the latest, on its way to the board
        self._charted: Guidance | None = None  # each History leads to one, so it dates the chart
        self._has_chart = False
        self._plan: coach.Plan | None = None
        self._faded = False  # the past transits, behind a corridor
        self._dataset: str | None = None
        self._verdict_at_last_status: Verdict | None = None
        self._silent_after = time.monotonic() + START_UP_S

        self._overlays = {name: topic.publisher(self) for name, topic in OVERLAYS.items()}
        self._chart, self._suggestion = CHART.publisher(self), SUGGESTION.publisher(self)
        self._advised = self.create_guard_condition(self._on_guidance)
        topics.TRANSIT.subscribe(self, self.on_transit)
        topics.STATUS.subscribe(self, self.on_status)
        topics.HISTORY.subscribe(self, self.on_history)
        topics.ENTROPY.subscribe(self, self.on_entropy)
        topics.VERDICT.subscribe(self, self.on_verdict)
        self.create_timer(1.0, self._on_tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

        self._painter, self._charter = Painter(), Painter()
        self._cleanup.callback(self._painter.close)
        self._cleanup.callback(self._charter.close)
        self._guide = Guide(self, lambda: self._painter.request(self._replan), self._pass_on)
        self._cleanup.callback(self._guide.close)
        self._display = _open_display(output)
        self._cleanup.callback(self._display.close)
        # An RViz that outlived another monitor still shows its overlays.
        self._show(self._board, self._draw_history, self._draw_live)
        self._guide.on_history(History())

    def on_transit(self, transit: Transit) -> None:
        self._guide.on_transit(transit, self._plan)
        self._show(self._board.with_transit(transit), self._replan, self._draw_live)

    def on_history(self, history: History) -> None:
        self._show(replace(self._board, history=history), self._draw_history)
        self._guide.on_history(history)

    def on_entropy(self, entropy: Entropy) -> None:
        board = replace(self._board, entropy=entropy, own_problems=self._write_report(entropy))
        self._show(board, self._draw_score)

    def on_verdict(self, verdict: Verdict) -> None:
        self._show(self._board.with_verdict(verdict), self._draw_live)

    def on_status(self, status: Status) -> None:
        self._silent_after = time.monotonic() + SILENCE_S
        board = self._board
        switched = self._dataset not in (None, status.dataset)
        if switched and board.verdict is self._verdict_at_last_status:
            board = replace(board, verdict=None)  # it was about the other data set
        self._dataset, self._verdict_at_last_status = status.dataset, board.verdict

        trail = status.trail if status.recording else ()
        if (trail, status.header.frame_id) != (self._trail, self._trail_frame):
            self._trail, self._trail_frame = trail, status.header.frame_id
            self._painter.request(self._draw_live)
        if (activity := Activity.of(status)) != board.activity:
            self._show(replace(board, activity=activity, silent=False), self._draw_live)
        self._status = status
        if self._guide.phases:
            self._painter.request(self._replan)

    def destroy_node(self) -> None:
        self._cleanup.close()
        super().destroy_node()

    def _on_guidance(self) -> None:
        self._show(replace(self._board, guidance=self._guidance), self._draw_guidance)
        self._update_chart()

    def _on_tick(self) -> None:
        self._update_chart()
        if time.monotonic() > self._silent_after and not self._board.silent:
            self._trail, self._status = (), NO_STATUS
            self._show(self._board.without_collector(), self._replan, self._draw_live)
        else:
            self._display.show(self._board)  # follows a resized window, and covers stray output

    def _show(self, board: Board, *drawings: Job) -> None:
        self._board = board
        self._display.show(board)
        self._painter.request(*drawings)

    def _write_report(self, entropy: Entropy) -> tuple[str, ...]:
        """Write the report file, if there is one, and return the problems with that."""
        try:
            if self._report_file:
                write_report(entropy, self._report_file)
        except OSError as error:
            return (f"Cannot write {self._report_file}: {error.strerror}. It is out of date.",)
        return ()

    def _pass_on(self, guidance: Guidance) -> None:
        """On the guide's thread: hand the advice to the node's own."""
        self._guidance = guidance
        self._advised.trigger()

    def _update_chart(self) -> None:
        """Matplotlib takes longer to load than all the rest, so it waits for a viewer."""
        if self._charted is not self._board.guidance and self._chart.get_subscription_count():
            self._charted = self._board.guidance
            self._charter.request(self._draw_chart)

    def _draw_chart(self) -> None:
        from geoentropy_ros.display.chart import chart

        if not self._has_chart:
            self._has_chart = True
            gc.freeze()  # no garbage collection then walks through that import
        picture = chart(self._board.history, self._board.band)
        self._chart.publish(image_message(Header(frame_id=self._frame()), picture))

    # The rest runs on the painter's thread.

    def _draw_history(self) -> None:
        self._scene = overlays.Scene.of(self._board.history or History())
        self._draw_score()
        self._draw_transits()
        self._overlays["shapes"].publish(overlays.shape_markers(self._scene, self._frame()))

    def _draw_transits(self) -> None:
        self._faded = self._plan is not None
        markers = overlays.transit_markers(self._scene, self._frame(), faded=self._faded)
        self._overlays["transits"].publish(markers)

    def _replan(self) -> None:
        phases, plan = self._guide.phases, None
        if phases:
            now = present(self._status, self._board.provisional, len(phases))
            plan = coach.plan(*phases[now.phase], now, self._plan)
        if plan is not self._plan:
            self._plan = plan
            self._suggestion.publish(suggestion_message(Header(frame_id=self._frame()), plan))
            self._draw_guidance()
        if self._faded != (plan is not None):
            self._draw_transits()

    def _draw_guidance(self) -> None:
        guidance, frame = self._board.guidance, self._frame()
        markers = overlays.guidance_markers(self._plan, guidance, self._scene, frame)
        self._overlays["guidance"].publish(markers)

    def _draw_score(self) -> None:
        markers = overlays.score_markers(self._board.entropy, self._scene, self._frame())
        self._overlays["score"].publish(markers)

    def _draw_live(self) -> None:
        frame = self._trail_frame or self._frame()
        markers = overlays.live_markers(self._trail, self._board.provisional, frame)
        self._overlays["live"].publish(markers)

    def _frame(self) -> str:
        history = self._board.history
        return (history and history.header.frame_id) or self._trail_frame


def _report_path(name: str) -> Path:
    path = Path(name).expanduser()
    if path.is_dir() or not path.parent.is_dir():
        raise UserError(f"The report_file '{name}' must name a file in a folder that exists.")
    return path


def _open_display(output: str) -> Dashboard | Lines:
    stream = {"stdout": sys.stdout, "stderr": sys.stderr}.get(output.lower())
    if stream is None:
        raise UserError(f"The parameter 'output' must be stdout or stderr, not '{output}'.")
    console = Console(file=stream, force_terminal=stream.isatty())
    return (
        Dashboard(console) if stream.isatty() and not console.is_dumb_terminal else Lines(console)
    )


def main() -> None:
    sys.setswitchinterval(0.0005)  # a message waits this long, not 5 ms, for a thread that draws
    run_node(Monitor)
