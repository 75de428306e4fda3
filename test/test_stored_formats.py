"""What users stored must open whole in every later release. Add to stored/, never remake it."""

from pathlib import Path

import numpy as np
import pytest
from policies import observation

from geoentropy_ros.audit.scoreboard import score_dataset
from geoentropy_ros.datasets.dataset import ReadOptions
from geoentropy_ros.datasets.formats import open_dataset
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
