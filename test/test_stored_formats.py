"""What users stored must open whole in every later release. Add to stored/, never remake it."""

from pathlib import Path

import numpy as np
import pytest
from policies import observation

from geoentropy_ros.audit.scoreboard import score_dataset
from geoentropy_ros.datasets.dataset import ReadOptions
from geoentropy_ros.datasets.formats import open_dataset
from geoentropy_ros.experiments.trials.log import read_history
from geoentropy_ros.experiments.trials.report import make_report
from geoentropy_ros.policy.inference import load_policy

V1 = Path(__file__).with_name("stored") / "v1"


def test_a_version_1_data_set():
    dataset = open_dataset(V1 / "dataset")
    assert score_dataset(dataset).report().h_g == pytest.approx(0.6498, abs=1e-3)
    episode = dataset.load("3")
    assert (len(dataset), episode.task, episode.operator) == (4, "stack", "first")
    np.testing.assert_allclose(observation(episode)[0]["hand"][0, 0], [200, 0, 0], atol=3)


def test_a_version_1_episode_list():
    chosen = open_dataset(V1 / "dataset", ReadOptions(episodes=V1 / "chosen.json"))
    assert score_dataset(chosen).report().h_g == pytest.approx(-0.2146, abs=1e-3)


def test_a_version_1_checkpoint():
    seen = observation(open_dataset(V1 / "dataset").load("0"))
    chunk = load_policy(V1 / "policy", "torch").predict(*seen)
    np.testing.assert_allclose(chunk[-1, :3], [0.38023, 0.11233, 0.42292], atol=1e-4)


def test_a_version_1_trial_log():
    history = read_history(V1 / "trials")
    report = make_report(history)
    assert (report.task, report.done, report.planned, history.unblinded_after) == ("lift", 6, 6, 2)
    assert [
        (r.name, r.successes, r.failures, r.voided, r.median_success_s, r.underruns)
        for r in report.checkpoints
    ] == [("scratch", 1, {"grasp": 1, "other": 1}, 2, 11, 3), ("prior", 2, {"reach": 1}, 0, 7.5, 1)]
    assert [attempt["episode"] for attempt in report.attempts] == list("01234567")
    assert [attempt["placement"] for attempt in report.attempts] == [1, 1, 1, 2, 2, 2, 1, 1]
    assert {attempt["operator"] for attempt in report.attempts} == {"first"}
    assert history.plan.extended_after == (2,)
