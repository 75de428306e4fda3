"""`geoentropy prior`, and the other commands on what it writes."""

import json

import av
import cv2
import numpy as np
import pytest

from geoentropy_ros.datasets.formats import open_dataset
from geoentropy_ros.experiments import prior_data
from geoentropy_ros.prior.config import PriorConfig
from geoentropy_ros.prior.generate import prior_episode


@pytest.fixture
def geoentropy(geoentropy, monkeypatch, tmp_path):
    """Run a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda line: geoentropy(*line.split())


def stored_config(folder):
    return PriorConfig.model_validate_json((folder / "prior.json").read_text())


def files(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_the_data_set_holds_the_episodes_and_other_commands_read_it(geoentropy, tmp_path):
    assert geoentropy("prior generate out --episodes 13 --seed 4")[0] == 0
    config = stored_config(tmp_path / "out")
    assert config == PriorConfig(seed=4)
    for index, stored in enumerate(open_dataset(tmp_path / "out")):
        drawn = prior_episode(index, config)
        assert stored.notes == (f"generated {drawn.task} motion",)
        assert np.array_equal(stored.pose.positions, drawn.pose.positions)
        assert stored.pose.quaternions == pytest.approx(drawn.pose.quaternions)
        assert stored.commanded_gripper.closure == pytest.approx(drawn.gripper.closure)
        for name, camera in drawn.cameras.items():
            assert stored.cameras[name].t == pytest.approx(camera.t)
            error = next(stored.cameras[name].read([2])).astype(int) - next(camera.read([2]))
            assert np.abs(error).mean() < 4  # JPEG
    assert json.loads(geoentropy("info out --json")[1])["episodes"] == 13
    assert json.loads(geoentropy("audit out --json")[1])["h_g"] is not None
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_several_processes_write_the_same_bytes_as_one(tmp_path, monkeypatch):
    config = PriorConfig(image_size=(16, 16))
    prior_data.write_prior(tmp_path / "one", config, 12)
    monkeypatch.setattr(prior_data, "_EPISODES_PER_PROCESS", 6)
    prior_data.write_prior(tmp_path / "two", config, 12)
    assert files(tmp_path / "one") == files(tmp_path / "two")


def test_an_interrupted_run_leaves_nothing(tmp_path):
    def interrupt(items, total, label):
        yield next(iter(items))
        assert not (tmp_path / "out").exists()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        prior_data.write_prior(tmp_path / "out", PriorConfig(image_size=(16, 16)), 30, interrupt)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("line", ["generate mine", "generate mine/a.png", "preview mine/a.png"])
def test_nothing_is_overwritten(geoentropy, tmp_path, line):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/a.png").write_text("mine")
    before = files(tmp_path)
    status, _, errors = geoentropy(f"prior {line}")
    assert status == 1
    assert "exists" in errors
    assert files(tmp_path) == before


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("generate out --episodes 0", "episodes"),
        ("generate out --seed -1", "seed"),
        ("generate out --ablation blue", "'no_hand'"),
        ("generate out --motion throw", "'push'"),
        ("generate out --image-size big", "480x640"),
        ("generate out --image-size 99999", "4096"),
        ("generate out --rate 0", "rate"),
        ("generate out --rate nan", "rate"),
        ("generate out --robot ur5", "ur5e"),
        ("generate out --like nowhere", "nowhere"),
        ("preview out.gif", ".png or .mp4"),
    ],
)
def test_a_mistake_is_named(geoentropy, tmp_path, line, cause):
    status, _, errors = geoentropy(f"prior {line}")
    assert status
    assert cause in errors
    assert not any(tmp_path.iterdir())


def test_scenes_follow_a_profile_and_then_a_data_set(geoentropy, tmp_path):
    (tmp_path / "arm.yaml").write_text("""
        extends: arx_x5
        cameras: {eye: {topic: /eye}, top: {topic: /top}}
        scene:
          cameras:
            eye: {mount: hand, size: [30, 40]}
            top: {position: [0.25, 0, 0.8], fov_deg: 40, size: [24, 32]}
    """)
    assert geoentropy("prior generate a --episodes 9 --robot arm.yaml --rate 15")[0] == 0
    assert geoentropy("prior generate b --episodes 1 --like a --ablation No-Hand")[0] == 0
    first, second = stored_config(tmp_path / "a"), stored_config(tmp_path / "b")
    assert [camera.on_hand for camera in first.cameras] == [True, False]
    assert first.cameras[1].position == (0.25, 0, 0.8)
    assert second.cameras == first.cameras
    assert (second.rate_hz, second.approach_axis, second.ablation) == (15, "x", "no_hand")
    assert second.workspace.low == pytest.approx(first.workspace.low, abs=0.08)
    assert second.workspace.high == pytest.approx(first.workspace.high, abs=0.08)


def test_a_preview_is_a_sheet_or_a_video(geoentropy, tmp_path):
    assert geoentropy("prior preview new/sheet.PNG --episodes 3")[0] == 0
    sheet = cv2.imread(str(tmp_path / "new/sheet.PNG"))
    assert sheet.shape == (3 * 152, 8 * 130, 3)
    assert (np.ptp(sheet, axis=-1) > 100).any()  # a coloured object

    assert geoentropy("prior preview video.mp4 --episodes 1 --image-size 33x47")[0] == 0
    with av.open(str(tmp_path / "video.mp4")) as video:
        assert video.streams.video[0].average_rate == 10
        assert len(list(video.decode())) == len(prior_episode(0, PriorConfig()).pose) + 5
