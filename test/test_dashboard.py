import io
import json
import math
import threading
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from geoentropy_ros.display import wording
from geoentropy_ros.display.board import NO_COLLECTOR, Activity, Board
from geoentropy_ros.display.curve import AXIS_WIDTH, curve
from geoentropy_ros.display.dashboard import Page
from geoentropy_ros.display.digits import big_number
from geoentropy_ros.display.lines import Lines, changes
from geoentropy_ros.display.painter import Painter
from geoentropy_ros.display.report import write_report

msg = pytest.importorskip("geoentropy_ros.msg", reason="needs the built messages; use ./run test")

NAN = math.nan
RECORDING = Activity("/data/mugs", "stack", "left desk", True, "7", 65, ())
IDLE = replace(RECORDING, recording=False, episode="8", seconds=0)


def phase(index=0, name="pick", h_g=0.61, **fields):
    values = {"h_g_corrected": h_g + 0.1, "interval": [h_g - 0.2, h_g + 0.4], "n": 7}
    return msg.PhaseEntropy(
        index=index,
        name=name,
        h_g=h_g,
        **{"straight_line_h_g": -0.25, "operator_share": 0.5, **values, **fields},
    )


def entropy(h_g=0.84, **fields):
    values = {
        "h_g_corrected": 0.95,
        "interval": [0.72, 1.18],
        "straight_line_h_g": 0.3,
        "phases": [phase(), phase(1, "place", 1.07)],
    }
    return msg.Entropy(
        h_g=h_g, scored=7, excluded=1, frame="tool", waypoints=50, **{**values, **fields}
    )


def transit(index=0, name="pick", h_g=0.66, episode="7"):
    return msg.Transit(episode=episode, provisional=phase(index, name, h_g), influence=0.05)


def history(values):
    return msg.History(
        curve_episodes=list(range(2, len(values) + 2)),
        curve_h_g=values,
        curve_low=[value - 0.1 for value in values],
        curve_high=[value + 0.1 for value in values],
    )


def full_board():
    verdict = msg.Verdict(episode="6", outcome="saved", text="Episode 6 saved: 2 transits.")
    return Board(entropy(), history([0.1, 0.5, 0.84]), RECORDING, verdict, (transit(),))


def screen(board, width=80, height=24):
    console = Console(file=io.StringIO(), width=width, height=height, force_terminal=False)
    console.print(Page(board))
    return console.file.getvalue()


def test_everything_fits_80_by_24():
    shown = screen(replace(full_board(), activity=replace(RECORDING, problems=("No gripper.",))))
    rows = [" ".join(line.split()) for line in shown.splitlines()]
    assert len(rows) == 24
    for row in [
        "● RECORDING episode 7 1:05",
        "! No gripper.",
        "pick 7 0.61 0.71 0.41 to 1.01 -0.25 +0.50",
        "place 7 1.07 1.17 0.87 to 1.47 -0.25 +0.50",
        "all 14 0.84 0.95 0.72 to 1.18 0.30 +0.00",
        "Last transit, pick: H_G 0.66 if kept (+0.05, tool frame)",
        "Episode 6 saved: 2 transits.",
        "Task: stack Operator: left desk Data set: /data/mugs",
    ]:
        assert row in rows
    assert "H_G, tool frame" in shown
    assert "7 scored, 1 excluded" in shown
    assert all(line in shown for line in big_number("0.84").plain.splitlines())


def test_a_long_phase_name_leaves_the_numbers_whole():
    shown = screen(Board(entropy(phases=[phase(name="x" * 50, h_g=-1.5, n=1000)])))
    assert "x… 1000 -1.50 -1.40 -1.70 to -1.10 -0.25" in " ".join(shown.split())


def test_digits_grow_with_the_terminal():
    assert big_number("0.84", 3).plain.splitlines()[0] in screen(full_board(), 200, 50)


@given(
    st.integers(10, 200),
    st.integers(3, 60),
    st.lists(st.floats(), min_size=1, max_size=12),
    st.lists(st.text(max_size=200), max_size=6),
)
def test_any_board_fits_any_terminal(width, height, values, words):
    phases = [phase(index, "".join(words[:1]), value) for index, value in enumerate(values)]
    activity = replace(RECORDING, problems=tuple(words))
    board = Board(entropy(values[0], phases=phases), history(values), activity)
    console = Console(width=width, height=height)
    lines = console.render_lines(Page(board), pad=False)
    assert len(lines) == height


def test_problems_that_do_not_fit_are_counted():
    problems = tuple(f"Problem {index}." for index in range(10))
    shown = screen(replace(full_board(), activity=replace(RECORDING, problems=problems)))
    assert "Problem 4." in shown
    assert "5 more lines" in shown


def test_user_text_stays_text():
    text = "[/b]\x1b[J\n"
    activity = Activity(text, text, text, True, text, 0, (text,))
    verdict = msg.Verdict(episode=text, outcome="saved", text=text)
    scores = entropy(phases=[phase(name=text, note=text)])
    board = Board(scores, None, activity, verdict, (transit(name=text, episode=text),))
    plain = Console(file=io.StringIO(), force_terminal=False)
    Lines(plain).show(board)
    for shown in (screen(board, 160), plain.file.getvalue()):
        assert "\x1b" not in shown
        assert shown.count(r"[/b]\x1b[J\n") == shown.count("[/b]") >= 8


def test_an_undefined_score_says_why_once():
    note = "Needs 2 transits."
    phases = [phase(0, "pick", NAN, note=note), phase(1, "place", NAN, note=note)]
    shown = screen(Board(entropy(NAN, phases=phases)))
    assert shown.count(note) == 1
    assert "nan" not in shown
    assert wording.notes(entropy(phases=[phases[0], phase(1, "place")])) == [f"pick: {note}"]


def test_a_rising_curve_runs_from_bottom_left_to_top_right():
    *rows, axis = curve(history([NAN, 0.0, 1.0, 2.0]), 40, 9).plain.splitlines()
    assert rows[0].split()[0] == "2.10"
    assert rows[-1].split()[0] == "0.00"
    assert rows[-1][AXIS_WIDTH] != " "
    assert rows[0][AXIS_WIDTH] == " " != rows[0][-1]
    assert axis.split() == ["3", "episodes", "5"]


def test_a_regrasp_replaces_its_transit():
    board = Board(activity=RECORDING)
    for each in (transit(episode="6", index=2), transit(), transit(h_g=0.7), transit(1, "place")):
        board = board.with_transit(each)
    assert [t.provisional.h_g for t in board.provisional] == [0.7, 0.66]


def test_a_decided_take_has_no_provisional_score():
    board = full_board()
    assert board.with_verdict(msg.Verdict(episode="6")).provisional == board.transits
    assert not board.with_verdict(msg.Verdict(episode="7")).provisional
    assert not replace(board, activity=IDLE).provisional


def test_a_figure_that_wavers_is_told_once():
    def board(hertz, centimetres, camera="/cam/1"):
        problem, prompt = f"{camera}: it runs at {hertz} Hz.", f"Return ({centimetres} cm away)."
        return Board(activity=replace(IDLE, problems=(problem,), prompt=prompt))

    assert not list(changes(board(12, 30), board(13.5, 9)))
    assert list(changes(board(12, 30), board(12, 9, "/cam/2"))) == [
        "PROBLEM: /cam/2: it runs at 12 Hz."
    ]


def test_each_change_is_one_line():
    board = full_board()
    warning = msg.Verdict(episode="7", outcome="failed", attention=True, text="No grasp.")
    for changed, lines in [
        (replace(board, activity=replace(RECORDING, seconds=66)), []),
        (replace(board, activity=IDLE), ["Not recording; next is episode 8"]),
        (replace(board, activity=replace(RECORDING, episode="8")), ["Recording episode 8"]),
        (board.with_verdict(warning), ["ATTENTION: No grasp."]),
        (board.without_collector(), [f"PROBLEM: {NO_COLLECTOR}"]),
        (
            board.with_transit(transit(1, "place", 1.1)),
            ["Episode 7, place: H_G 1.10 if kept (+0.05, tool frame)"],
        ),
        (
            replace(board, entropy=entropy(phases=[phase()])),
            [
                "H_G 0.84, corrected 0.95 [0.72 to 1.18], straight 0.30, tool frame, "
                "7 scored, 1 excluded | pick: H_G 0.61, corrected 0.71 [0.41 to 1.01], "
                "straight -0.25, n 7"
            ],
        ),
    ]:
        assert list(changes(board, changed)) == lines


def test_the_report_keeps_every_digit_and_has_null_for_nan(tmp_path):
    path = tmp_path / "report.json"
    write_report(entropy(1 / 3, interval=[NAN, NAN], phases=[phase(d_eff=NAN)]), path)
    report = json.loads(path.read_text())
    assert report["h_g"] == 1 / 3
    assert report["interval"] == [None, None]
    assert report["phases"][0]["d_eff"] is None
    assert report["settings"] == {"frame": "tool", "waypoints": 50}
    assert (report["scored"], report["excluded"]) == (7, 1)
    assert list(tmp_path.iterdir()) == [path]


def test_the_painter_merges_requests_and_outlives_a_failure(caplog):
    go, done, runs = threading.Event(), threading.Event(), []

    def job():
        runs.append(1)

    painter = Painter()
    painter.request(go.wait, lambda: 1 / 0)
    for _ in range(100):
        painter.request(job)
    painter.request(done.set)
    go.set()
    assert done.wait(10)
    painter.close()
    assert len(runs) == 1
    assert "ZeroDivisionError" in caplog.text
