"""Long bags into episodes, and motion without a gripper into phases."""

from dataclasses import replace

import numpy as np
import pytest
import signals
from foreign_bags import START_NS, chained, messages, write

from geoentropy_ros.audit.scoreboard import Scoreboard, score_dataset
from geoentropy_ros.datasets.dataset import ReadOptions
from geoentropy_ros.datasets.formats import open_dataset
from geoentropy_ros.episodes.config import dump_config
from geoentropy_ros.episodes.episode import Episode, PoseTrack
from geoentropy_ros.episodes.settings import Settings, read_settings
from geoentropy_ros.episodes.splitting import excerpt, find_split
from geoentropy_ros.episodes.transits import segment
from geoentropy_ros.errors import UserError

EPISODES = [signals.pick_place(seed, rate_hz=30, rest_s=0.3, noise_m=2e-4) for seed in range(6)]
PAUSES = read_settings(events="pauses")


def report(episodes, settings=None):
    board = Scoreboard(settings or Settings())
    for episode in episodes:
        board.add(episode)
    return board.report()


def parts(recording, method="auto"):
    split = find_split(recording, method, Settings())
    return split.method, [excerpt(recording, span, str(k)) for k, span in enumerate(split.spans)]


@pytest.mark.parametrize(
    ("between", "method"),
    [
        ({"gap_s": 5}, "gaps"),
        ({}, "gaps"),  # a simulator's reset
        ({"return_s": 1.5}, "returns"),
        ({"return_s": 1.5, "rest_s": 4}, "returns"),
    ],
)
def test_a_long_recording_scores_as_its_episodes_do(between, method):
    recording = chained(EPISODES, **between)
    found, episodes = parts(recording)
    assert (found, len(episodes)) == (method, len(EPISODES))
    assert sum(len(episode.pose) for episode in episodes) == len(recording.pose)
    assert report(episodes).h_g == pytest.approx(report(EPISODES).h_g, abs=0.01)


def cycles(count, rest_s):
    """Picks and places one after another, with no way back to the start in between."""
    steps = []
    for k in range(count):
        steps += [(1, [[0.5, -0.2 + 0.02 * k, 0.05]], None), (0.3, None, 1.0)]
        steps += [(1, [[0.5, 0.2, 0.05]], None), (0.3, None, 0.0), (rest_s, None, None)]
    return signals.scripted(steps, rate_hz=30)


def test_long_rests_cut_where_nothing_else_does():
    method, episodes = parts(cycles(4, rest_s=3))
    assert method == "rests"
    assert [segment(e, Settings()).events for e in episodes] == [("close", "open")] * 4


@pytest.mark.parametrize("name", ["banana_il", "banana_lila", "basket_il", "cereal_il"])
def test_real_episodes_stay_whole_and_are_found_again_in_one_recording(real_data, name):
    episodes = list(open_dataset(real_data / "lila_franka" / f"{name}.csv"))
    assert max(find_split(e, "auto", Settings()).alike for e in episodes) <= 2
    found = parts(chained(episodes, gap_s=3))[1]
    assert len(found) == len(episodes)
    assert report(found).h_g == pytest.approx(report(episodes).h_g, abs=0.01)
    if name.endswith("_il"):  # the others hold trips to the start and back within an episode
        assert len(parts(chained(episodes, return_s=2))[1]) == len(episodes)


def test_a_long_bag_is_cut_with_its_images_and_can_be_kept_whole(tmp_path):
    recording = chained(EPISODES, return_s=1.5)
    path = write(tmp_path / "bag", messages(recording, frames=100), "mcap")
    dataset = open_dataset(path)
    assert dataset.ids == list("012345")
    assert "cut into episodes where the hand comes back" in dataset.notes[-1]
    assert score_dataset(dataset).report().h_g == pytest.approx(report(EPISODES).h_g, abs=0.01)
    cameras = [episode.cameras["wrist"] for episode in dataset]
    assert [image[0, 0, 0] for c in cameras for image in c.read(range(len(c)))] == [*range(100)]
    assert open_dataset(path, ReadOptions(split="none")).ids == ["bag"]
    with pytest.raises(UserError, match="Did you mean 'rests'"):
        open_dataset(path, ReadOptions(split="rest"))


def test_a_task_in_steps_stays_whole_unless_a_cut_is_asked_for(tmp_path):
    assert len(open_dataset(write(tmp_path / "a", messages(cycles(5, rest_s=0.5))))) == 1
    path = write(tmp_path / "b", messages(chained(EPISODES[:2], return_s=1.5)))
    assert len(open_dataset(path)) == 1
    assert "--split returns would cut it into 2" in open_dataset(path).notes[-1]
    assert len(open_dataset(path, ReadOptions(split="returns"))) == 2


def test_each_long_bag_of_a_folder_is_cut(tmp_path):
    for day, episodes in enumerate([EPISODES, EPISODES[:2], EPISODES[:1]]):
        found = messages(chained(episodes, gap_s=3), start_ns=START_NS + day * 10**14)
        write(tmp_path / f"day{day}", found)
    assert open_dataset(tmp_path).ids[5:] == ["day0/5", "day1/0", "day1/1", "day2"]


def push(seed, *, pause_s, turn, **sampling):
    """Down to an object, and then on along the table: in much the same direction, or back."""
    rng = np.random.default_rng(seed)
    contact = rng.normal([0.55, 0.0, 0.25], 0.01)
    goal = contact + rng.normal([-0.2, 0.1, 0.0] if turn else [0.2, 0.0, -0.05], 0.01)
    rest = [(pause_s, None, None)] if pause_s else []
    steps = [(1, None, None), (1.5, [contact], None), *rest, (1.5, [goal], None), (2, None, None)]
    return replace(
        signals.scripted(steps, seed=seed, name=str(seed), **sampling), gripper=None
    ), contact


@pytest.mark.parametrize(("pause_s", "turn"), [(0.5, False), (0, True), (3, True)])
@pytest.mark.parametrize(("rate_hz", "noise_m"), [(15, 0), (100, 2e-4), (500, 5e-4)])
def test_a_motion_is_cut_at_its_pause_or_its_turn(pause_s, turn, rate_hz, noise_m):
    for seed in range(3):
        episode, contact = push(seed, pause_s=pause_s, turn=turn, rate_hz=rate_hz, noise_m=noise_m)
        first, _ = segment(episode, PAUSES).transits
        assert np.linalg.norm(first.path[-1] - contact) < 0.01
        assert len(segment(episode, Settings()).transits) == 1


def test_parts_are_matched_by_order_and_the_commonest_count():
    episodes = [push(seed, pause_s=0.5, turn=False)[0] for seed in range(4)]
    smooth = signals.scripted([(2, [[0.5, 0.1, 0.3], [0.6, 0, 0.1]], None)], name="smooth")
    found = report([*episodes, smooth], PAUSES)
    assert [phase.n for phase in found.phases] == [4, 4]
    assert found.episodes[-1].status == "excluded"
    assert "pauses" in found.note


def test_the_setting_survives_storing_and_gives_way_to_gripper_events(tmp_path):
    for settings in (PAUSES, Settings(events="pause,pause"), Settings(events="close")):
        (tmp_path / "s.yaml").write_text(dump_config(settings))
        assert read_settings(tmp_path / "s.yaml").model_dump() == settings.model_dump()
    assert PAUSES.overridden_by(read_settings(events="close,open")).cut_at == "gripper"
    stored = Settings(events="close,open").overridden_by(read_settings(events=" Pauses"))
    assert (stored.cut_at, stored.events) == ("pauses", None)
    with pytest.raises(UserError, match="cannot be mixed"):
        read_settings(events="close,pause")


@pytest.mark.parametrize(
    ("task", "h_g"),
    [
        ("bottle2shelf", -0.969112),
        ("openbox", -1.942654),
        ("platestandingtolying", -0.629811),
        ("pouring", -0.796696),
    ],
)
def test_real_motions_without_a_gripper(real_data, task, h_g):
    rows = np.load(real_data / "robottasks_franka" / f"{task}.npy", allow_pickle=False)
    t = np.arange(rows.shape[1]) / 60
    episodes = [
        Episode(str(k), PoseTrack(t, row[:, :3] / 100, np.roll(row[:, 3:], -1, axis=1)))
        for k, row in enumerate(rows)
    ]
    assert report(episodes).h_g == pytest.approx(h_g, abs=0.03)
    # Each is one fluent stroke. Played there and back, it has a place to cut.
    assert report(episodes, PAUSES).h_g == report(episodes).h_g
    for episode in episodes:
        way = episode.pose.positions
        both = PoseTrack(np.arange(2 * len(t)) / 60, np.vstack([way, way[::-1]]))
        there, _ = segment(Episode("", both), PAUSES).transits
        assert np.linalg.norm(there.path[-1] - way[-1]) < 0.06
