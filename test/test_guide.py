"""Guidance from a scoreboard's messages to words, markers and topics."""

import io
import math
import subprocess
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from rich.console import Console

pytest.importorskip("rclpy", reason="needs ROS 2; run the tests with ./run test")

from geoentropy_ros.msg import Guidance, OperatorEntropy, PhaseGuidance, Status
from ros_helpers import latest, set_parameter, start_node
from std_msgs.msg import Header

from geoentropy_ros.audit.scoreboard import Scoreboard
from geoentropy_ros.datasets.recorded_writer import add_episode
from geoentropy_ros.datasets.store import Store
from geoentropy_ros.display import coach
from geoentropy_ros.display.bands import Target, band_like, parse_band
from geoentropy_ros.display.board import Activity, Board
from geoentropy_ros.display.chart import chart
from geoentropy_ros.display.dashboard import BIG_ADVICE_WIDTH, Page
from geoentropy_ros.display.digits import big_words
from geoentropy_ros.display.lines import changes
from geoentropy_ros.entropy.guidance.band import Advice, Band
from geoentropy_ros.episodes.encoding import standard_profile
from geoentropy_ros.episodes.episode import PoseTrack
from geoentropy_ros.episodes.settings import Settings
from geoentropy_ros.errors import UserError
from geoentropy_ros.motion.pick_place import pick_and_place
from geoentropy_ros.nodes import messages, topics
from geoentropy_ros.nodes.guide import GUIDANCE, SUGGESTION
from geoentropy_ros.nodes.monitor import CHART, OVERLAYS

HEADER = Header(frame_id="base")
NO_TARGET, ABOVE = np.full(7, np.nan), np.array([0, 0, 0.1])


def episodes(count, radius_m, **options):
    rng = np.random.default_rng(0)
    return [
        pick_and_place(rng, str(i), radius_m=radius_m, rate_hz=30, **options) for i in range(count)
    ]


def board_of(episodes):
    board = Scoreboard(Settings())
    for episode in episodes:
        board.add(episode)
    return board


def phases_of(episodes):
    history = messages.history_message(HEADER, board_of(episodes))
    return [coach.Phase.of(phase, history) for phase in history.phases]


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bands") / "went well"
    with closing(Store(folder, standard_profile())) as store:
        for episode in episodes(10, 0.02):
            add_episode(store, episode)
    return folder


@pytest.mark.parametrize(
    ("text", "edges"),
    [("1.5", (1.3, 1.7)), (" -1 .. -.5 ", (-1, -0.5)), ("1..2", (1, 2)), ("0", (-0.2, 0.2))],
)
def test_a_band_is_a_number_or_a_range(text, edges):
    bands = parse_band(text).bands_for(["pick", "place"], "base", 50)
    assert [(band.low, band.high) for band in bands] == [pytest.approx(edges)] * 2


def test_each_phase_can_have_its_own_range(tmp_path, monkeypatch):
    target = parse_band("1..2 / -3..5")
    assert target.bands_for(["pick", "place"], "base", 50) == (Band(1, 2), Band(-3, 5))
    assert target.overall == Band(-1, 3.5)
    with pytest.raises(UserError, match=r"for 2 phases\. Phases here: motion"):
        target.bands_for(["motion"], "base", 50)
    (tmp_path / "2027" / "1").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    assert parse_band("2027/1").is_dir()


@pytest.mark.parametrize(
    "text",
    ["2..1", "1..1", "1,5", "1-2", "nan", "1e999", "1..2/", "1..2/4..3", "~nobody/a", "x" * 5000],
)
def test_a_wrong_band_is_refused_with_an_example(text):
    with pytest.raises(UserError, match=r"1\.2\.\.1\.8"):
        parse_band(text)


def test_a_data_set_gives_each_phase_its_interval_if_the_scores_compare(reference):
    assert parse_band("") == parse_band("None") == Target()
    target = band_like(parse_band(str(reference)))
    bands = target.bands_for(["pick", "place"], "base", 50)
    for band, phase in zip(bands, board_of(episodes(10, 0.02)).report().phases, strict=True):
        assert (band.low, band.high) == pytest.approx(phase.interval, abs=1e-3)
    for scoring, words in [
        ((["motion"], "base", 50), "Phases here: motion; in .*: pick, place"),
        ((["pick", "place"], "tool", 50), "Frame here: tool; in .*: base"),
        ((["pick", "place"], "base", 20), "Waypoints here: 20"),
    ]:
        with pytest.raises(UserError, match=words):
            target.bands_for(*scoring)


def test_the_plan_runs_from_the_hand_to_the_target_and_holds_still():
    def with_target(episode):
        grasp = episode.pose.positions[np.argmax(episode.gripper.closure > 0.05)]
        target = PoseTrack(episode.pose.t[:1], (grasp - ABOVE)[None], np.array([[0, 0, 0, 1.0]]))
        return replace(episode, target=target)

    pick, place = phases_of(map(with_target, episodes(12, 0.1)))
    band, goal = Band(-1, -0.6), np.array([0.55, -0.25, 0.03])
    now = coach.Present(0, None, np.array([0.31, 0, 0.35]), np.r_[goal - ABOVE, 0, 0, 0, 1])
    plan = coach.plan(pick, band, now, None)
    assert plan.advice == Advice.BE_MORE_CONSISTENT
    assert plan.path[[0, -1]] == pytest.approx(np.array([now.hand, goal]), abs=2e-3)
    assert coach.plan(pick, band, replace(now, hand=now.hand + 0.002), plan) is plan

    on_the_way_home = replace(now, hand=goal, target=NO_TARGET)
    path = coach.plan(pick, band, on_the_way_home, plan).path
    assert path[[0, -1]] == pytest.approx(np.array([[0.3, 0, 0.35], pick.ends.typical]), abs=1e-3)

    carrying = replace(now, phase=1, start=goal, hand=goal)  # the target is still the object
    assert coach.plan(place, band, carrying, plan).path[-1] == pytest.approx(place.ends.typical)


@pytest.mark.parametrize("count", [1, 2, 4])
def test_a_few_episodes_give_a_corridor_and_no_advice(count):
    phases, band = phases_of(episodes(count, 0.1)), Band(0, 1)
    outlooks = [coach.outlook(phase, band) for phase in phases]
    assert {outlook.advice for outlook in outlooks} == {Advice.TOO_EARLY}
    assert coach.quicker_curation(phases, outlooks) is None
    plan = coach.plan(phases[0], band, coach.Present(0, None, NO_TARGET[:3], NO_TARGET), None)
    assert (len(plan.corridor), plan.path) == (count, None)


def test_a_band_out_of_reach_says_why():
    phase = phases_of(episodes(8, 0.02, placement_m=0.15))[0]
    outlook = coach.outlook(phase, Band(-4, -3.6))
    assert outlook.episodes_to_go == math.inf
    assert outlook.note.startswith("placement alone gives")


def test_the_terminal_shows_advice_curation_operators_and_the_prompt():
    guidance = Guidance(
        phases=[
            PhaseGuidance(name="pick", advice="vary more", band=[1.0, 1.4], episodes_to_go=43.0),
            PhaseGuidance(name="place", advice="hold", band=[1.0, 1.4]),
        ],
        curate_keep=30,
        curate_h_g=1.25,
        operators=[
            OperatorEntropy(operator_name="A", phase="pick", n=30, interval=[-0.2, 0.2]),
            OperatorEntropy(operator_name="[b]", phase="pick", n=9, other_route=True),
        ],
    )
    activity = Activity("/my data", "", "", False, "3", 0, (), "space: start")
    board = Board(activity=activity, guidance=guidance)
    console = Console(file=io.StringIO(), width=100, height=30)
    console.print(Page(board))
    page = " ".join(console.file.getvalue().split())
    assert "pick VARY MORE about 45 episodes to go band 1.00 to 1.40 place HOLD in the band" in page
    assert "A 30 0.00 ±0.20" in page
    for shown in (page, " ".join(changes(Board(), board))):
        assert "geoentropy curate '/my data' --keep 30 --target-h-g 1.25 --out" in shown
        assert "[b] takes another route: pick" in shown
        assert "space: start" in shown
        assert "VARY MORE" in shown


@pytest.mark.parametrize("advice", Advice)
def test_a_large_terminal_has_the_advice_in_whole_large_letters(advice):
    phase = PhaseGuidance(name="pick", advice=advice.value)
    console = Console(file=io.StringIO(), width=BIG_ADVICE_WIDTH, height=34)
    console.print(Page(Board(guidance=Guidance(phases=[phase, phase]))))
    for line in big_words(advice.value).plain.splitlines()[:3]:
        assert console.file.getvalue().count(line) == 2


def test_the_chart_shows_the_band_where_it_lies():
    history = messages.history_message(HEADER, board_of(episodes(10, 0.1)))

    def green_rows(band):
        red, green, blue = chart(history, band)[70:, 300].astype(int).T
        return np.flatnonzero((green > red + 30) & (green > blue + 30))

    assert not len(green_rows(None))
    assert green_rows((3, 4)).max() < green_rows((-3, -2)).min()


def set_band(node, value):
    return set_parameter(node, "monitor", "band", value)


def test_the_band_can_change_while_the_monitor_runs(ros_node, reference, tmp_path):
    def guidance(condition):
        return latest(ros_node, GUIDANCE, condition)

    def advice(text):
        return {p.advice for p in guidance(lambda g: g.band == text and g.phases).phases}

    wide = [replace(episode, operator="AB"[int(episode.id) % 2]) for episode in episodes(12, 0.12)]
    history, status = topics.HISTORY.publisher(ros_node), topics.STATUS.publisher(ros_node)
    history.publish(messages.history_message(HEADER, board_of(wide)))
    idle = Status(header=HEADER, hand=[0.32, 0.0, 0.35], target=NO_TARGET)
    ros_node.create_timer(0.1, lambda: status.publish(idle))
    with start_node("monitor", {"stdout": subprocess.DEVNULL}):
        first = guidance(lambda g: g.operators)
        assert (list(first.phases), len(first.operators)) == ([], 4)  # no default target

        assert set_band(ros_node, 2).successful
        assert advice("2") == {"vary more"}
        assert latest(ros_node, SUGGESTION, lambda s: s.path and s.path[0].x > 0.31).phase == "pick"
        shown = latest(ros_node, OVERLAYS["guidance"], lambda array: len(array.markers) > 1)
        assert {marker.ns for marker in shown.markers[1:]} == {"corridor", "suggested", "advice"}
        assert "pick: VARY MORE" in [marker.text for marker in shown.markers]
        image = latest(ros_node, CHART)
        assert (image.encoding, len(image.data)) == ("rgb8", image.step * image.height)

        assert "from low to high" in set_band(ros_node, "2..1").reason
        assert set_band(ros_node, str(reference)).successful
        assert advice(str(reference)) == {"be more consistent"}

        assert set_band(ros_node, str(tmp_path)).successful  # it is no data set
        assert not guidance(lambda g: g.problem.startswith("No advice")).phases
        latest(ros_node, SUGGESTION, lambda suggestion: not suggestion.path)
