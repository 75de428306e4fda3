import json
import subprocess
import sys

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from geoentropy_ros.datasets.formats import open_dataset
from geoentropy_ros.experiments.intervals import wilson_interval
from geoentropy_ros.sim.seeds import evaluation_seed, recording_seed
from geoentropy_ros.sim.tasks import Pick

pytest.importorskip("mujoco", reason="needs the sim extra")


@given(successes=st.integers(0, 500), failures=st.integers(0, 500))
def test_the_wilson_interval_is_scipys(successes, failures):
    trials = successes + failures
    expected = binomtest(successes, trials).proportion_ci(method="wilson") if trials else (0, 1)
    assert wilson_interval(successes, trials) == pytest.approx(tuple(expected), abs=1e-12)


def test_no_evaluation_shares_a_layout_with_a_recording():
    pairs = [(seed, number) for seed in (0, 1, 2, 2**32) for number in range(10)]
    seeds = [evaluation_seed(*pair) for pair in pairs]
    seeds += [recording_seed(*pair, attempt) for pair in pairs for attempt in range(3)]
    assert len({np.random.default_rng(seed).random() for seed in seeds}) == len(seeds)


def test_a_recording_is_an_ordinary_data_set_that_can_be_added_to(geoentropy, tmp_path):
    options = ("--robot", "xArm7", "--task", "door", "--episodes", 2, "--size", 48)
    for _ in range(2):
        status, out, _ = geoentropy("sim", "record", tmp_path, *options, "--radius", 0.05)
        assert (status, "retried: 0" in out) == (0, True)
    episodes = list(open_dataset(tmp_path))
    assert len({tuple(episode.pose.positions[-1]) for episode in episodes}) == 4
    for episode in episodes:
        assert np.abs(episode.commanded_pose.positions - episode.pose.positions).max() < 0.02
        assert episode.commanded_gripper.closure.max() == 1 > episode.gripper.closure.max()
        assert list(episode.cameras) == ["hand", "third_person"]
        for camera in episode.cameras.values():
            assert np.diff(camera.t) == pytest.approx(0.1)
            assert next(camera.read([0])).shape == (48, 48, 3)
    report = json.loads(geoentropy("audit", tmp_path, "--json")[1])
    assert [(phase["name"], phase["n"]) for phase in report["phases"]] == [
        ("reach", 4),
        ("pull", 4),
    ]

    status, _, error = geoentropy("sim", "record", tmp_path, *options, "--robot", "gen3")
    assert (status, "'sim_xarm7', not 'sim_gen3'" in error) == (1, True)
    assert "size was (48, 48)" in geoentropy("sim", "record", tmp_path, *options, "--size", 64)[2]


def test_failed_demonstrations_are_counted_and_not_kept(geoentropy, tmp_path, monkeypatch):
    plans = iter([lambda self, hand, layout: hand.rise()] * 2 + [Pick.demonstrate] * 2)
    monkeypatch.setattr(Pick, "demonstrate", lambda *arguments: next(plans)(*arguments))
    assert "retried: 2" in geoentropy("sim", "record", tmp_path, "--episodes", 2)[1]
    assert [episode.gripper.closure.max() > 0.5 for episode in open_dataset(tmp_path)] == [True] * 2


@pytest.mark.parametrize(("controller", "successes"), [("scripted", 3), ("still", 0)])
def test_eval_reports_successes_and_their_interval(geoentropy, controller, successes):
    report = json.loads(geoentropy("sim", "eval", controller, "--trials", 3, "--json")[1])
    assert (report["successes"], report["trials"]) == (successes, 3)
    assert report["interval"] == pytest.approx(wilson_interval(successes, 3))


def test_the_video_runs_in_real_time_and_overwrites_nothing(geoentropy, tmp_path):
    arguments = ("sim", "eval", "scripted", "--trials", 1, "--video", tmp_path / "a" / "b.mp4")
    report = json.loads(geoentropy(*arguments, "--json")[1])
    assert "exists" in geoentropy(*arguments)[2]
    with av.open(str(arguments[-1])) as video:
        times = [frame.time for frame in video.decode(video=0)]
    assert times[-1] == pytest.approx(report["seconds_to_success"] + 1, abs=0.21)


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (("record", "out", "--robot", "panda"), "ur5e, xarm7, gen3"),
        (("record", "out", "--task", "pour"), "pick, place"),
        (("record", "out", "--radius", 5), "metres"),
        (("record", "out", "--radius", "nan"), "metres"),
        (("record", "out", "--size", 10_000), "16 to 640"),
        (("eval", "nobody"), "nobody"),
        (("eval", "still", "--video", "film.txt"), ".mp4"),
    ],
)
def test_a_mistake_is_explained_and_leaves_nothing(
    geoentropy, tmp_path, monkeypatch, arguments, remedy
):
    monkeypatch.chdir(tmp_path)
    status, _, error = geoentropy("sim", *arguments)
    assert (status, remedy in error, list(tmp_path.iterdir())) == (1, True, [])


def test_a_missing_osmesa_is_explained(geoentropy, tmp_path, monkeypatch):
    monkeypatch.delenv("MUJOCO_GL", raising=False)
    monkeypatch.setitem(sys.modules, "mujoco.osmesa", None)
    assert "libosmesa6" in geoentropy("sim", "record", tmp_path / "out")[2]
    assert geoentropy("sim", "eval", "scripted", "--trials", 1)[0] == 0


def test_a_process_that_used_the_cameras_ends_quietly():
    script = "from geoentropy_ros.sim.simulation import Simulation; (s := Simulation()).images()"
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert b"Traceback" not in ended.stderr
