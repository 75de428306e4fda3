import csv
import json
import subprocess
import sys
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest
from audits import audit_of, detours, in_memory

from geoentropy_ros.audit.scoreboard import Scoreboard
from geoentropy_ros.cli import output
from geoentropy_ros.datasets import formats
from geoentropy_ros.episodes.settings import Settings

# Per file: the complete episodes, then H_G of pick and place in base axes, then in tool axes.
LILA_REFERENCE = {
    "banana_il": (13, [-0.743713, -0.112943], [-0.208060, 0.464319]),
    "cereal_il": (20, [0.463507, -0.206796], [2.649749, 1.050396]),
    "basket_il": (15, [-0.882257, -0.263025], [0.199939, 0.265623]),
    "banana_lila": (14, [2.950576, 2.857279], [3.085030, 3.214752]),
    "basket_lila": (13, [2.309136, 3.110190], [2.298255, 3.200771]),
}


def write_table(path, ids="abcdef", failed="f"):
    rng = np.random.default_rng(0)
    t = np.arange(100) / 20
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["episode", "t", "x", "y", "z", "gripper_closed", "success"])
        for name in ids:
            positions = np.outer(t, [0.1, 0, 0]) + np.outer(np.sin(t), rng.normal(0, 0.03, 3))
            for time, position in zip(t, positions, strict=True):
                writer.writerow([name, time, *position, int(2 <= time < 4), int(name != failed)])
    return path


@pytest.fixture
def table(tmp_path):
    return write_table(tmp_path / "demos.csv")


def test_json_is_the_scoreboards_report(geoentropy, table):
    status, out, _ = geoentropy("audit", table, "--json")
    board = Scoreboard(Settings())
    for episode in formats.open_dataset(table):
        board.add(episode)
    document = json.loads(out)
    assert status == 0
    assert (document["h_g"], document["interval"]) == (
        board.report().h_g,
        [*board.report().interval],
    )
    assert [(p["index"], p["name"], p["n"]) for p in document["phases"]] == [
        (0, "pick", 5),
        (1, "place", 5),
    ]
    assert document["phases"][0]["baselines"]["participation_ratio"] >= 1
    assert [e["status"] for e in document["episodes"]] == ["scored"] * 5 + ["excluded"]
    assert (document["settings"]["frame"], document["settings"]["waypoints"]) == ("base", 50)


def test_several_data_sets_stand_side_by_side(geoentropy, table, tmp_path):
    other = write_table(tmp_path / "other.csv", "abc")
    values = [f"{d['h_g']:.2f}" for d in json.loads(geoentropy("audit", table, other, "--json")[1])]
    rows = [line.split() for line in geoentropy("audit", table, other)[1].splitlines()]
    assert ["H_G", *values] in rows
    assert ["frame", "base", "base"] in rows


def test_each_operator_and_day_has_a_score_of_its_own(geoentropy, monkeypatch):
    episodes = [
        replace(episode, operator="ab"[i % 2], recorded_at=datetime(2026, 3, 2 + i // 4))
        for i, episode in enumerate(detours([0.03, 0.2] * 4))
    ]
    monkeypatch.setattr(formats, "open_dataset", lambda *_: in_memory(episodes))
    document, own = json.loads(geoentropy("audit", "x", "--json")[1]), audit_of(episodes[1::2])
    assert [day["name"] for day in document["days"]] == ["2026-03-02", "2026-03-03"]
    assert document["operators"][1]["h_g"] == pytest.approx(own.report.h_g)
    rows = {
        row[0]: row[1:] for row in map(str.split, geoentropy("audit", "x")[1].split("\n")) if row
    }
    assert rows["b"][:2] == ["4", f"{own.report.h_g:.2f}"]
    assert rows["b"][-2:] == [f"{phase.h_g:.2f}" for phase in own.report.phases]
    assert rows["2026-03-03"][0] == "4"


def test_options_override_the_stored_settings(geoentropy, table, monkeypatch):
    dataset = formats.open_dataset(table)
    stored = replace(dataset, settings=Settings(frame="tool", waypoints=20))
    monkeypatch.setattr(formats, "open_dataset", lambda *_: stored)
    assert "no tool orientation" in geoentropy("audit", table)[2]
    document = json.loads(geoentropy("audit", table, "--frame=Base", "--events=none", "--json")[1])
    assert [phase["name"] for phase in document["phases"]] == ["motion"]
    assert document["settings"]["waypoints"] == 20


def test_cutting_at_pauses_is_named(geoentropy, table):
    document = json.loads(geoentropy("audit", table, "--events", "pauses", "--json")[1])
    assert document["phases"][0]["name"] == "move"
    assert "cut at pauses and sharp turns" in document["note"]


def test_users_text_stays_text(geoentropy, tmp_path):
    name = "[/bold]:smile:\x1b[2J"
    path = write_table(tmp_path / "[red]x.csv", [*"abc", name], failed=name)
    status, out, _ = geoentropy("audit", path)
    assert status == 0
    assert r"episode [/bold]:smile:\x1b[2J: it is marked as failed" in out
    assert "[red]x.csv" in out
    assert "\x1b" not in geoentropy("info", tmp_path / "\x1b[2J")[2]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["missing.csv"], "missing.csv does not exist"),
        (["--frame", "world"], "'target', 'tool' or 'base'"),
        (["--frame", "target"], "no target orientation, which the target frame needs. Use --frame"),
        (["--events", "grab"], "not 'grab'"),
        (["--events", "open"], "has the gripper events close-open, and the task has open"),
    ],
)
def test_a_mistake_ends_in_one_message(geoentropy, table, options, cause, monkeypatch):
    monkeypatch.setattr(output, "_QUIET_S", np.inf)  # or a slow machine would add progress
    status, out, err = geoentropy("audit", table, *options)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert cause in err


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (
            PermissionError(13, "Permission denied", "a.csv"),
            (1, "Error: a.csv: Permission denied."),
        ),
        (KeyboardInterrupt(), (130, "")),
    ],
)
def test_system_errors_and_interrupts_are_quiet(geoentropy, monkeypatch, error, expected):
    def fail(*_):
        raise error

    monkeypatch.setattr(formats, "inspect_dataset", fail)
    status, _, err = geoentropy("info", "a.csv")
    assert (status, err.strip()) == expected


def test_too_few_transits_are_named_in_the_table(geoentropy, tmp_path):
    assert "Too few transits (1)" in geoentropy("audit", write_table(tmp_path / "one.csv", "a"))[1]


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_keeps_to_standard_error(monkeypatch, capsys, terminal):
    monkeypatch.setattr(output, "_QUIET_S", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    assert list(output.with_progress(range(5), 5, "[/b] work")) == [0, 1, 2, 3, 4]
    out, err = capsys.readouterr()
    assert out == ""
    assert "[/b] work" in err


def test_info(geoentropy, table):
    document = json.loads(geoentropy("info", table, "--json")[1])
    assert document["episodes"] == 6
    assert {"name": "pose", "count": 600} in document["streams"]
    assert "Episodes: 6" in geoentropy("info", table)[1]


@pytest.mark.parametrize(
    ("command", "unwanted"), [("--help", ["numpy", "pydantic"]), ("audit", ["scipy", "matplotlib"])]
)
def test_start_up_leaves_heavy_libraries_alone(table, command, unwanted):
    python = [sys.executable, "-X", "importtime", "-m", "geoentropy_ros"]
    run = subprocess.run([*python, command, table], capture_output=True, text=True, check=True)
    imported = {line.split()[-1] for line in run.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {*unwanted, "torch", "rclpy"}


@pytest.mark.parametrize("name", LILA_REFERENCE)
def test_real_franka_demonstrations(geoentropy, real_data, name):
    count, base, tool = LILA_REFERENCE[name]
    for options, expected in [([], base), (["--frame", "tool"], tool)]:
        out = geoentropy("audit", real_data / "lila_franka" / f"{name}.csv", "--json", *options)[1]
        phases = json.loads(out)["phases"]
        assert [phase["n"] for phase in phases] == [count, count]
        assert [phase["h_g"] for phase in phases] == pytest.approx(expected, abs=0.03)
