import json
from dataclasses import replace

import numpy as np
import pytest
from audits import as_table, detours
from policies import tiny
from trial_folders import checkpoint, judge

from geoentropy_ros.datasets.recorded_writer import add_episode
from geoentropy_ros.datasets.store import Store
from geoentropy_ros.display.bands import parse_band
from geoentropy_ros.episodes.encoding import standard_profile
from geoentropy_ros.episodes.episode import CameraTrack
from geoentropy_ros.experiments.pilot import PILOT_FILE, Level, Pilot, read_pilot
from geoentropy_ros.experiments.trials.plan import create_folder, make_plan
from geoentropy_ros.policy.checkpoint import read_spec
from geoentropy_ros.policy.presets import PRESETS


@pytest.fixture
def tried(tmp_path, geoentropy):
    """Give levels at an H_G of 1, 2 and 4 so many successes in 20 rounds, and ask for the band."""

    def run(*successes, count=None):
        levels = [
            Level(name=f"level-{n}", h_g=h_g, phases={"pick": h_g - 0.5, "place": h_g + 0.5})
            for n, h_g in enumerate((1, 2, 4), 1)
        ]
        pilot = Pilot(dataset="demos", frame="base", keep=20, levels=levels)
        (tmp_path / PILOT_FILE).write_text(pilot.model_dump_json())
        folders = [checkpoint(tmp_path / level.name) for level in levels]
        create_folder(tmp_path / "trials", make_plan(folders, "sim_ur5e", 20, 0, phases=("reach",)))
        judge(tmp_path / "trials", lambda trial: trial.round < successes[trial.checkpoint], count)
        return geoentropy("pilot", "band", tmp_path)

    return run


@pytest.mark.parametrize(
    ("successes", "band", "note"),
    [
        ((4, 18, 6), "1.00..2.50/2.00..3.50", None),
        ((18, 17, 3), "0.00..2.50/1.00..3.50", "No lower H_G was tried"),
        ((2, 5, 19), "2.50..4.50/3.50..5.50", "No higher H_G was tried"),
        ((10, 14, 9), None, "more trials of each"),
        ((18, 3, 17), None, "luck in training"),
        ((0, 0, 0), None, "No trial succeeded"),
        ((20, 20, 20), None, "Every trial succeeded"),
        ((9, 9, 9), None, "did so alike"),
    ],
)
def test_the_band_holds_the_unbeaten_levels(tried, tmp_path, geoentropy, successes, band, note):
    status, text, _ = tried(*successes)
    proposal = json.loads(geoentropy("pilot", "band", tmp_path, "--json")[1])
    assert (status, proposal["band"]) == (0, band)
    assert (f"band:={band} frame:=base" if band else "cannot tell") in text
    assert note in text if note else not proposal["notes"]
    assert band is None or parse_band(band).bands_for(["pick", "place"], "base", 50)


def test_unfinished_trials_stay_blind(tried):
    status, text, error = tried(4, 18, 6, count=59)
    assert (status, text) == (1, "")
    assert "59 of 60 trials" in error


def test_subsets_are_equally_large_and_evenly_spaced(tmp_path, geoentropy):
    table = as_table(tmp_path / "my demos.csv", detours(np.linspace(0.01, 0.14, 30)))
    status, text, _ = geoentropy("pilot", "subsets", table, "--out", tmp_path / "p", "--levels", 4)
    assert status == 0
    assert f"train '{table}' --episodes {tmp_path}/p/level-4.json" in text
    audits = []
    for level in read_pilot(tmp_path / "p").levels:
        listing = level.episode_list(tmp_path / "p")
        audits.append(json.loads(geoentropy("audit", table, "--episodes", listing, "--json")[1]))
        assert audits[-1]["h_g_corrected"] == pytest.approx(level.h_g)
        assert audits[-1]["scored"] == 15
    steps = np.diff([audit["h_g"] for audit in audits])
    assert steps.min() > 0.2
    assert np.ptp(steps) < 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [(("--keep", 19), "no 3 levels"), (("--keep", 3), "needs 5"), (("--keep", 21), "Cannot keep")],
)
def test_a_pilot_that_could_show_nothing_is_refused(tmp_path, geoentropy, options, message):
    table = as_table(tmp_path / "demos.csv", detours([0.05] * 20))
    assert message in geoentropy("pilot", "subsets", table, "--out", tmp_path / "p", *options)[2]
    assert not (tmp_path / "p").exists()


def test_each_level_is_trained_on_its_subset_and_planned(tmp_path, geoentropy, monkeypatch):
    monkeypatch.setitem(PRESETS, "small", tiny())
    data, out, image = tmp_path / "demos", tmp_path / "pilot", np.zeros((32, 32, 3), np.uint8)
    store = Store(data, standard_profile(["hand"]).model_copy(update={"name": "sim_ur5e"}))
    for episode in detours(np.linspace(0.01, 0.14, 10)):
        t = np.arange(episode.pose.t[0], episode.pose.t[-1], 0.1)
        camera = CameraTrack(t, lambda rows: (image for _ in rows))
        add_episode(store, replace(episode, cameras={"hand": camera}))
    store.close()
    assert geoentropy("pilot", "subsets", data, "--out", out, "--levels", 2)[0] == 0
    plan = "pilot", "plan", out, "--robot", "sim_ur5e", "--trials", 7
    assert "is no checkpoint" in geoentropy(*plan)[2]

    assert geoentropy("pilot", "train", out)[0] == 0
    low, high = (read_spec(out / name).trained_on for name in ("level-1", "level-2"))
    assert len(low.episodes) == len(high.episodes) == 4
    assert low.h_g < high.h_g

    more = "train", data, "--episodes", out / "level-1.json", "--out", out / "level-1", "--steps", 5
    assert geoentropy(*more)[0] == 0
    assert "not trained alike" in geoentropy(*plan)[2]
    assert geoentropy("pilot", "train", out, "--steps", 5)[0] == 0
    assert "Trials planned: 14" in geoentropy(*plan)[1]
