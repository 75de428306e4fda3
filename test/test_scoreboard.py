import json
import math
import pickle
import weakref
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.image import imread
from scipy.spatial.transform import Rotation

from geoentropy_ros import geometric_entropy
from geoentropy_ros.audit import scoreboard
from geoentropy_ros.audit.charts import save_summary_picture
from geoentropy_ros.audit.report import report_json
from geoentropy_ros.audit.scoreboard import Scoreboard
from geoentropy_ros.audit.summary import summarise
from geoentropy_ros.episodes.episode import Episode, GripperTrack, PoseTrack, UnreadableEpisode
from geoentropy_ros.episodes.settings import Settings
from geoentropy_ros.episodes.transits import segment

STOPS = np.array(
    [[0.3, 0, 0.5], [0.5, -0.2, 0.1], [0.4, 0.2, 0.1], [0.7, 0, 0.1], [0.3, -0.1, 0.2]]
)


def demonstration(seed, events=2, *, yaw=None, loop=None, bow_m=0.04, **fields):
    """Bowed legs of 2 s, with a gripper event after each but the last. Leg `loop` comes back."""
    rng = np.random.default_rng(seed)
    stops = STOPS[np.arange(events + 2) % 5] + rng.normal(0, 0.02, (events + 2, 3))
    bows = rng.normal(0, bow_m, (events + 1, 3))
    if loop is not None:
        stops[loop + 1], bows[loop] = stops[loop], [0, 0, 0.2]
    t = np.arange(40 * (events + 1)) / 20
    leg, s = (t // 2).astype(int), (t % 2 / 1.5).clip(max=1)[:, None]
    positions = stops[leg] * (1 - s) + stops[leg + 1] * s + bows[leg] * np.sin(np.pi * s)
    target = None
    if yaw is not None:
        quaternion = Rotation.from_euler("z", yaw).as_quat()
        target = PoseTrack(t[:1], stops[1:2], quaternion[None])
    gripper = GripperTrack(t, (leg % 2).astype(float))
    return Episode(str(seed), PoseTrack(t, positions), gripper, target, **fields)


def board_of(episodes, **settings):
    board = Scoreboard(Settings(**settings))
    for episode in episodes:
        board.add(episode)
    return board


def numbers(score):
    return [
        *(score.h_g, score.h_g_corrected, *score.interval),
        *(score.straight_line_h_g, score.operator_share, *score.operator_share_interval),
    ]


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)


def test_phases_are_the_measure_of_the_transits_in_the_targets_frame():
    yaws = np.linspace(-1, 1, 9)
    episodes = [demonstration(i, yaw=yaw) for i, yaw in enumerate(yaws)]
    report = board_of(episodes).report()
    rotations = [Rotation.from_euler("z", yaw).as_matrix() for yaw in yaws]
    assert (report.settings.frame, report.settings.events) == ("target", ("close", "open"))
    for phase in report.phases:
        paths = [segment(episode, Settings()).transits[phase.index].path for episode in episodes]
        expected = geometric_entropy(paths, rotations)
        assert_close([phase.h_g, *phase.interval], [expected.h_g, *expected.interval])
    assert_close(report.h_g, np.mean([phase.h_g for phase in report.phases]))


def test_order_of_adding_and_detours_through_removal_change_nothing():
    episodes = [demonstration(i, events=[2, 4, 1][i % 3], yaw=i or None) for i in range(18)]
    first = board_of(episodes).report()
    board = Scoreboard(Settings())
    for i in np.random.default_rng(0).permutation(18):
        board.add(demonstration(99))
        board.add(episodes[i])
        board.report()
        board.remove("99")
    board.add(episodes[1])
    second = board.report()
    assert [phase.name for phase in second.phases] == ["pick", "place", "pick 2", "place 2"]
    assert_close(numbers(first), numbers(second))
    influences = {episode.id: episode.influence for episode in second.episodes}
    assert_close([influences[e.id] for e in first.episodes], [e.influence for e in first.episodes])


def test_excluded_episodes_have_reasons_and_no_effect():
    good = [demonstration(i) for i in range(5)]
    nowhere = replace(good[0].pose, positions=good[0].pose.positions * np.nan)
    bad = {
        "marked as failed": demonstration(5, success=False),
        "no gripper events": demonstration(6, events=0),
        "events close, and": demonstration(7, events=1),
        "events close-open-close-open, and": demonstration(8, events=4),
        "cannot be read: cut short": UnreadableEpisode("9", "cut short"),
        "no valid pose": Episode("10", nowhere),
    }
    report = board_of([*good, *bad.values()]).report()
    assert (report.scored, report.excluded) == (5, 6)
    assert_close(numbers(report), numbers(board_of(good).report()))
    for reason, episode in zip(bad, report.episodes[5:], strict=True):
        assert episode.status == "excluded"
        assert reason in episode.reason
        assert math.isnan(episode.influence)


def test_a_transit_without_scale_leaves_its_phase_only():
    episodes = [demonstration(i, loop=1 if i == 2 else None) for i in range(7)]
    board = board_of(episodes)
    report = board.report()
    assert [phase.n for phase in report.phases] == [7, 6]
    assert "left out the place transit" in report.episodes[2].notes[-1]
    assert board.phases()[1].episodes == ("0", "1", "3", "4", "5", "6")
    without = [board_of(episodes[:i] + episodes[i + 1 :]).report().h_g for i in range(7)]
    assert_close([e.influence for e in report.episodes], report.h_g - np.array(without))


def test_an_episode_without_a_usable_transit_is_excluded():
    report = board_of([demonstration(0, events=1, loop=0)]).report()
    assert "too near its start" in report.episodes[0].reason


@pytest.mark.parametrize(("events", "settings"), [(0, {}), (2, {"events": ()})])
def test_without_events_each_whole_motion_is_one_phase(events, settings):
    report = board_of([demonstration(i, events) for i in range(4)], **settings).report()
    assert [(phase.name, phase.n) for phase in report.phases] == [("motion", 4)]
    assert "whole motion" in report.note


def test_settings_give_the_events_and_names():
    episodes = [demonstration(i, events=1 if i < 3 else 2) for i in range(8)]
    report = board_of(episodes, events=("close",), phase_names=("reach",)).report()
    assert [(phase.name, phase.n) for phase in report.phases] == [("reach", 3)]


@pytest.mark.parametrize(("targets", "frame", "scored"), [(5, "target", 5), (3, "base", 6)])
def test_mixed_data_take_the_frame_of_the_majority(targets, frame, scored):
    report = board_of([demonstration(i, yaw=i if i < targets else None) for i in range(6)]).report()
    assert (report.settings.frame, report.scored) == (frame, scored)
    assert f"{targets} of 6" in report.note


@pytest.mark.parametrize(
    ("seeds", "cause", "has_h_g"),
    [
        ([], "no episodes", False),
        ([0], "Too few transits (1)", False),
        ([0, 1], "Too few transits (2)", True),
        ([0, 0, 0], "are identical", False),
        ([0, 0, 0, 1], "but one are identical", True),
    ],
)
def test_undefined_numbers_are_null_with_their_cause(seeds, cause, has_h_g, tmp_path):
    board = board_of(replace(demonstration(seed), id=str(i)) for i, seed in enumerate(seeds))
    document = json.loads(json.dumps(report_json(board.report(baselines=True)), allow_nan=False))
    assert cause in document["note"]
    assert (document["h_g"] is not None, document["interval"]) == (has_h_g, [None, None])
    save_summary_picture(board, tmp_path / "picture.png")
    assert imread(tmp_path / "picture.png").std() > 0


def test_a_missing_orientation_is_named_before_commoner_reasons():
    episodes = [demonstration(i, events=2 if i == 0 else 0) for i in range(4)]
    assert "no tool orientation" in board_of(episodes, frame="tool").report().note
    assert "(3 of 3): it has no gripper" in board_of(episodes[1:], events=("close",)).report().note


def test_a_wild_episode_stands_out():
    report = board_of(demonstration(i, bow_m=0.4 if i == 4 else 0.04) for i in range(20)).report()
    assert [episode.id for episode in report.episodes if episode.stands_out] == ["4"]


@pytest.mark.parametrize("stored", [0, 1, 6])
@pytest.mark.parametrize("yaw", [None, 0.5])
def test_preview_foretells_the_report_and_changes_nothing(stored, yaw):
    board = board_of(demonstration(i, yaw=yaw and i) for i in range(stored))
    episode, before = demonstration(50, yaw=yaw), report_json(board.report())
    cut = segment(episode, board.settings)
    previews = [board.preview(cut.events[: i + 1], cut.transits[i]) for i in range(2)]
    assert report_json(board.report()) == before
    board.add(episode)
    for preview, phase in zip(previews, board.report().phases, strict=True):
        assert (preview.index, preview.name, preview.n) == (phase.index, phase.name, phase.n)
        assert_close(preview.h_g, phase.h_g)
        assert_close(preview.influence, board.phases()[phase.index].influences[-1])


def test_no_preview_of_what_cannot_count():
    board = board_of(demonstration(i, yaw=i) for i in range(3))
    transit = segment(demonstration(9, yaw=0), board.settings).transits[0]
    assert board.preview(("close",), transit)
    for events in [(), ("open",), ("close", "open", "close")]:
        assert board.preview(events, transit) is None
    assert board.preview(("close",), replace(transit, left_out="too short")) is None
    assert board.preview(("close",), replace(transit, target_quaternion=None)) is None
    assert board_of([], events=()).preview(("close",), transit) is None


def test_curve_is_the_score_of_each_prefix_after_any_change():
    episodes = [demonstration(i, yaw=i if i > 2 else None, success=i != 5) for i in range(10)]
    board = Scoreboard(Settings())
    for episode in episodes:  # the frame changes on the way
        board.add(episode)
        board.curve()
    board.remove("6")
    scored = [episodes[i] for i in (3, 4, 7, 8, 9)]
    assert [point.episodes for point in board.curve()] == [2, 3, 4, 5]
    for point in board.curve():
        report = board_of(scored[: point.episodes]).report()
        assert_close([point.h_g, point.low, point.high], [report.h_g, *report.interval])


def test_a_long_curve_is_thinned_and_grows_by_one_score(monkeypatch):
    board = board_of((demonstration(i) for i in range(120)), waypoints=5)
    assert len(board.curve()) < 80
    counts, score = [], scoreboard._curve_point
    monkeypatch.setattr(scoreboard, "_curve_point", lambda p, n: counts.append(n) or score(p, n))
    board.add(demonstration(120))
    assert board.curve()[-1].h_g == board.report().h_g
    assert counts == [121]


def test_summaries_are_small_and_can_cross_processes():
    episode = demonstration(0)
    positions = weakref.ref(episode.pose.positions)
    summary = summarise(episode, Settings())
    del episode
    assert positions() is None
    board = Scoreboard(Settings())
    board.add_summary(pickle.loads(pickle.dumps(summary)))
    assert board.report().scored == 1


def test_picture_takes_phase_names_as_text(tmp_path):
    board = board_of(map(demonstration, range(8)), phase_names=(r"$\nonsense$", "place"))
    save_summary_picture(board, tmp_path / "picture.png")
    picture = imread(tmp_path / "picture.png")
    assert (picture[:, :, 0] - picture[:, :, 2] > 0.3).sum() > 1000  # the colour of raising H_G
