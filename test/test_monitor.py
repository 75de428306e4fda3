"""The monitor's executable, fed over DDS."""

import json
import math
import os
import pty
import select
import subprocess
import termios
from array import array

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2; run the tests with ./run test")

from geoentropy_ros.msg import Entropy, History, PhaseEntropy, PhaseShapes, Status, Transit, Verdict
from geometry_msgs.msg import Point
from ros_helpers import spin_until, start_node
from std_msgs.msg import Header

from geoentropy_ros.nodes import topics
from geoentropy_ros.nodes.monitor import OVERLAYS

HEADER = Header(frame_id="base")
SCORE = Entropy(h_g=0.84, scored=3, frame="base", phases=[PhaseEntropy(name="pick", h_g=0.84, n=3)])


class Feed:
    """Publishes what a collector would, with `status` ten times a second while it is set."""

    def __init__(self, node):
        self.node, self.status = node, None
        listed = (topics.ENTROPY, topics.HISTORY, topics.VERDICT, topics.TRANSIT, topics.STATUS)
        self._publishers = {topic.message_type: topic.publisher(node) for topic in listed}
        node.create_timer(0.1, lambda: self.status and self.send(self.status))

    def send(self, *messages):
        for message in messages:
            self._publishers[type(message)].publish(message)

    def wait_for_monitor(self):
        publishers = self._publishers.values()
        spin_until(self.node, lambda: all(each.get_subscription_count() for each in publishers))

    def view(self, overlay):
        """Subscribe as RViz would; the function returned gives the markers now on show."""
        arrays = []
        OVERLAYS[overlay].subscribe(self.node, arrays.append)
        return lambda: arrays[-1].markers[1:] if arrays else []


@pytest.fixture
def feed(ros_node):
    return Feed(ros_node)


def history(count):
    points = array("f", [0.0, 0.0, 0.0, 0.1, 0.2, 0.3] * count)
    phase = PhaseShapes(name="pick", influences=[0.0] * count, paths=points, shapes=points)
    return History(header=HEADER, waypoints=2, phases=[phase])


def count_paths(markers, namespace):
    return sum(marker.ns == namespace and bool(marker.points) for marker in markers)


def test_plain_lines_the_report_and_a_lost_collector(feed, tmp_path):
    log, report = tmp_path / "log", tmp_path / "report.json"
    feed.send(SCORE)  # before the monitor starts
    feed.status = Status(recording=True, episode="3", problems=["The gripper is silent."])
    with (
        log.open("w") as stderr,
        start_node(
            "monitor",
            {"stdout": subprocess.PIPE, "stderr": stderr},
            output="stderr",
            report_file=str(report),
        ) as monitor,
    ):

        def wait_for(words):
            spin_until(feed.node, lambda: words in log.read_text())

        wait_for("H_G 0.84")
        assert json.loads(report.read_text())["scored"] == 3
        wait_for("Recording episode 3\nPROBLEM: The gripper is silent.\n")

        feed.send(
            History(waypoints=50, phases=history(2).phases, curve_h_g=[math.nan]),
            Entropy(h_g=math.nan, scored=4, phases=[PhaseEntropy()]),
            Transit(episode="3", path=[Point(x=math.nan)], influence=math.inf),
            Status(recording=True, duration=math.nan, trail=[1.0, math.nan]),
            Verdict(),
        )
        wait_for("4 scored")
        assert json.loads(report.read_text())["h_g"] is None

        report.unlink()
        report.mkdir()
        feed.send(SCORE)
        wait_for(f"PROBLEM: Cannot write {report}")

        feed.status = None
        wait_for("PROBLEM: No collector heard.")
    assert monitor.communicate()[0] == b""
    assert monitor.returncode == 0
    assert "Traceback" not in log.read_text()
    assert "\x1b" not in log.read_text()


def test_only_current_things_are_in_the_overlays(feed):
    with start_node("monitor", {"stdout": subprocess.DEVNULL}):
        transits, live = feed.view("transits"), feed.view("live")
        feed.wait_for_monitor()
        feed.status = Status(
            header=HEADER, recording=True, episode="10", trail=[0.0] * 3 + [1.0] * 3
        )
        spin_until(feed.node, lambda: count_paths(live(), "trail"))
        feed.send(history(10), Transit(episode="10", path=[Point(), Point(x=0.1)]))
        spin_until(feed.node, lambda: count_paths(transits(), "0 pick") == 10)
        spin_until(feed.node, lambda: count_paths(live(), "provisional") == 1)

        feed.status = Status(header=HEADER, episode="11")
        feed.send(history(7), SCORE, Verdict(episode="10", outcome=Verdict.DISCARDED))
        spin_until(feed.node, lambda: not live() and count_paths(transits(), "0 pick") == 7)

        late_shapes, late_score = feed.view("shapes"), feed.view("score")
        spin_until(feed.node, lambda: count_paths(late_shapes(), "0 pick") == 7 and late_score())
        assert {marker.header.frame_id for marker in late_shapes() + late_score()} == {"base"}

        feed.send(History(header=HEADER))  # another data set, still empty
        spin_until(feed.node, lambda: not transits() and not late_shapes())


def test_on_a_terminal_the_dashboard_comes_and_goes(feed):
    terminal, its_end = pty.openpty()
    mode = termios.tcgetattr(its_end)
    shown = bytearray()

    def read():
        while select.select([terminal], [], [], 0)[0]:
            shown.extend(os.read(terminal, 1 << 16))
        return shown.decode(errors="replace")

    def page():
        return read().split("\x1b[H")[-1]  # each page starts at the home position

    environment = {**os.environ, "TERM": "xterm-256color", "COLUMNS": "80", "LINES": "24"}
    feed.status = Status(dataset="first")
    feed.send(SCORE, Verdict(episode="2", outcome=Verdict.SAVED, text="Fine."))
    with start_node("monitor", {"stdout": its_end, "env": environment}) as monitor:
        spin_until(feed.node, lambda: all(w in page() for w in ("first", "Fine.", "3 scored")))
        feed.status = Status(dataset="first", task="stack")
        spin_until(feed.node, lambda: "stack" in page() and "Fine." in page())
        feed.status = Status(dataset="second")
        spin_until(feed.node, lambda: "second" in page() and "Fine." not in page())
        monitor.terminate()
        spin_until(feed.node, lambda: read() and monitor.poll() == 0)
    dashboard, left_behind = read().split("\x1b[?1049l")  # back from the alternate screen
    assert "\x1b[?1049h" in dashboard
    assert read().rfind("\x1b[?25h") > read().rfind("\x1b[?25l")  # the cursor is visible
    assert "base frame" in left_behind
    assert "0.84" in left_behind
    assert termios.tcgetattr(its_end) == mode
    os.close(terminal)
    os.close(its_end)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"output": "screen"}, "must be stdout or stderr, not 'screen'"),
        ({"report_file": "/no/such/folder/report.json"}, "a folder that exists"),
        ({"band": "high"}, "no range like 1.2..1.8"),
    ],
)
def test_a_wrong_parameter_is_named(parameters, message):
    with start_node("monitor", {"stderr": subprocess.PIPE, "text": True}, **parameters) as monitor:
        errors = monitor.communicate(timeout=30)[1]
    assert monitor.returncode == 1
    assert message in errors
    assert "Traceback" not in errors
