import csv
import json
import resource
import signal
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import h5py
import numpy as np
import pytest
from demos import assert_turned, camera, demo, in_memory, numbered_camera, numbers_seen
from hypothesis import given
from hypothesis import strategies as st

from geoentropy_ros.audit.scoreboard import score_dataset
from geoentropy_ros.datasets.export.convert import FORMATS, convert_dataset
from geoentropy_ros.datasets.formats import open_dataset
from geoentropy_ros.datasets.table.columns import label_cell, parse_label
from geoentropy_ros.episodes.episode import Episode, GripperTrack, PoseTrack
from geoentropy_ros.episodes.profile import CameraView, load_profile
from geoentropy_ros.errors import UserError

WITH_IMAGES = ["bag", "lerobot", "robomimic"]
FOR_TRAINING = ["lerobot", "robomimic"]


@pytest.fixture
def through(tmp_path):
    def through(dataset, to, **options):
        result = convert_dataset(dataset, tmp_path / to, to, **options)
        return open_dataset(tmp_path / to), result

    return through


def scores(dataset):
    return [phase.h_g for phase in score_dataset(dataset).report().phases]


def short(name, rows=5, **fields):
    t = np.arange(rows) / 30
    return Episode(str(name), PoseTrack(t, np.outer(t, [1, 0, 0])), **fields)


def command(*arguments, **options):
    line = [sys.executable, "-m", "geoentropy_ros", "convert", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, timeout=300, **options)


@pytest.mark.parametrize("to", FORMATS)
def test_real_data_keeps_its_h_g(real_data, through, to):
    source = open_dataset(real_data / "lila_franka" / "banana_il.csv")
    tolerance = 0.03 if to in FOR_TRAINING else 1e-4  # its clock has gaps at the gripper events
    assert scores(through(source, to)[0]) == pytest.approx(scores(source), abs=tolerance)


@pytest.mark.parametrize("to", FORMATS)
def test_a_round_trip_keeps_labels_tracks_and_score(through, to):
    episodes = [demo(seed, success=seed != 5) for seed in (2, 3, 5, 8, 13, 21)]
    episodes = [
        replace(e, target=e.pose, commanded_pose=e.pose, commanded_gripper=e.gripper)
        for e in episodes
    ]
    source = in_memory(episodes, frame="target", waypoints=30)
    copy, _ = through(source, to, keep_failed=True)
    assert copy.settings == source.settings
    assert scores(copy) == pytest.approx(scores(source), abs=1e-4)
    for before, after in zip(episodes, copy, strict=True):
        for label in ("id", "success", "operator", "placement", "task", "recorded_at"):
            assert getattr(after, label) == getattr(before, label)
        for track in (after.pose, after.target, after.commanded_pose):
            assert_turned(track)
            np.testing.assert_allclose(track.positions, before.pose.positions, atol=1e-6)
        for track in (after.gripper, after.commanded_gripper):
            np.testing.assert_allclose(track.closure, before.gripper.closure, atol=1e-6)


@pytest.mark.parametrize("to", ["csv", *FOR_TRAINING])
def test_what_was_filled_in_does_not_come_back_as_recorded(through, to):
    copy, _ = through(in_memory([short("a", task="one"), demo(1, rate_hz=30)]), to)
    bare = copy.load("a")
    assert (bare.gripper, bare.commanded_pose, bare.pose.quaternions) == (None, None, None)
    assert [episode.task for episode in copy] == ["one", "stack"]


def test_bags_keep_mixed_tasks_and_say_what_an_episode_was_called(through):
    episodes = [short("demo_4", task="one"), short("demo_9", task="two")]
    copy, result = through(in_memory(episodes), "bag")
    assert "demo_4 is now 4, demo_9 is now 9" in result.notes[-1]
    assert [(e.id, e.task, e.notes[0]) for e in copy] == [
        ("4", "one", "was episode demo_4"),
        ("9", "two", "was episode demo_9"),
    ]


def test_bags_are_numbered_in_order_if_their_names_share_a_number(through):
    copy, _ = through(in_memory([short("a/7"), short("b/7"), short("c")]), "bag")
    assert {e.id: e.notes[0].split()[-1] for e in copy} == {"0": "a/7", "1": "b/7", "2": "c"}


@pytest.mark.parametrize("to", FORMATS)
def test_an_export_keeps_its_robots_name_frame_and_scene(through, to):
    robot = load_profile("ur5e")
    views = {name: CameraView(fov_deg=70, size=(16, 96)) for name in ("top_", "absent")}
    robot = robot.model_copy(update={"scene": robot.scene.model_copy(update={"cameras": views})})
    episode = short(0, cameras={"top_": numbered_camera(np.arange(5) / 30)})
    kept = through(replace(in_memory([episode]), profile=robot), to, image_size=(8, 48))[0].profile
    assert (kept.name, kept.frame, kept.scene.workspace) == ("ur5e", "base", robot.scene.workspace)
    expected = {} if to == "csv" else {"top": CameraView(fov_deg=70, size=(8, 48))}
    assert kept.scene.cameras == expected


def test_options_are_used_or_said_to_have_no_effect(geoentropy, tmp_path):
    convert_dataset(in_memory([short(0)]), table := tmp_path / "a.csv", "csv")
    assert open_dataset(table).profile is None
    assert geoentropy("convert", table, tmp_path / "b", "--to", "bag", "--robot", "ur5e")[0] == 0
    _, out, _ = geoentropy("info", tmp_path / "b", "--robot", "arx_x5", "--urdf", "arm.urdf")
    assert "--robot has no effect: the data names its robot, ur5e" in out
    assert "--urdf has no effect" in out
    assert "Add --urdf" in geoentropy("info", table, "--tool-link", "hand")[2]


@pytest.mark.parametrize("to", WITH_IMAGES)
def test_images_keep_their_rows_and_colours(through, to):
    episode, t = demo(0, rate_hz=300), np.arange(120) / 30
    red = camera(t, lambda _: np.full((15, 21, 3), [255, 0, 0], np.uint8))
    episode = replace(episode, cameras={"../hand": numbered_camera(t), "red": red})
    copy = through(in_memory([episode]), to)[0].load("0")
    track = copy.cameras["hand"]
    assert numbers_seen(track)[:120] == list(range(120))
    assert numbers_seen(track, [3, 3, 4, 77, 119]) == [3, 3, 4, 77, 119]
    at_frame_50 = np.interp(track.t[50], copy.pose.t, copy.pose.positions[:, 0])
    assert at_frame_50 == pytest.approx(episode.pose.positions[500, 0], abs=1e-6)
    np.testing.assert_allclose(next(copy.cameras["red"].read([9]))[7, 10], [255, 0, 0], atol=6)


def test_a_hundred_episodes_less_the_seventh_keep_their_frames(tmp_path):
    t = np.arange(7) / 30
    episodes = [short(i, 7, cameras={"top": numbered_camera(t, 7 * i)}) for i in range(100)]
    convert_dataset(in_memory(episodes), tmp_path / "all", "lerobot")
    source = open_dataset(tmp_path / "all")
    convert_dataset(
        replace(source, ids=source.ids[:7] + source.ids[8:]), tmp_path / "99", "lerobot"
    )
    seen = {e.id: numbers_seen(e.cameras["top"], [0, 6]) for e in open_dataset(tmp_path / "99")}
    assert seen == {str(i): [7 * i, 7 * i + 6] for i in range(100) if i != 7}


@pytest.mark.parametrize("to", WITH_IMAGES)
def test_memory_does_not_grow_with_the_images(tmp_path, to):
    t, used = np.arange(4) / 30, []
    cameras = dict.fromkeys("ab", camera(t, lambda i: np.full((120, 160, 3), i, np.uint8)))

    def progress(items, total, label):
        for index, item in enumerate(items):
            if label == "Writing" and index == 5:
                tracemalloc.start()
            yield item
        used.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()

    episodes = in_memory([short(i, 4, cameras=cameras) for i in range(25)])
    convert_dataset(episodes, tmp_path / "out", to, progress=progress)
    assert 0 < used[-1] < 0.15 * (20 * 2 * 4 * 120 * 160 * 3)


@pytest.mark.parametrize("to", FOR_TRAINING)
def test_quaternions_have_one_sign_across_episodes(through, to):
    tilts = [[0.7072, -0.707, 0, 0], [0.707, -0.7072, 0, 0], [-0.7072, 0.707, 0, 0]]
    episodes = [
        replace(e := short(i), pose=replace(e.pose, quaternions=np.tile(q, (5, 1))))
        for i, q in enumerate(tilts)
    ]
    copy, _ = through(in_memory(episodes), to)
    assert np.ptp([episode.pose.quaternions[0] for episode in copy], axis=0).max() < 1e-3


@pytest.mark.parametrize("to", FOR_TRAINING)
def test_a_failed_episode_is_left_out_of_a_training_export_by_name(through, to):
    copy, result = through(in_memory([short(0), short(1, success=False)]), to)
    assert copy.ids == ["0"]
    assert "--keep-failed" in result.left_out["1"]


@pytest.mark.parametrize("to", WITH_IMAGES)
def test_a_frame_that_cannot_be_read_costs_only_its_episode(through, tmp_path, to):
    def damaged(index):
        if index == 3:
            raise UserError("Frame 3 is damaged.")
        return np.zeros((16, 96, 3), np.uint8)

    t = np.arange(5) / 30
    tracks = [numbered_camera(t), camera(t, damaged), numbered_camera(t, 10), camera(t, damaged)]
    copy, result = through(
        in_memory([short(i, cameras={"c": c}) for i, c in enumerate(tracks)]), to
    )
    assert result.left_out == dict.fromkeys("13", "Frame 3 is damaged.")
    assert [numbers_seen(e.cameras["c"], [0, 4]) for e in copy] == [[0, 4], [10, 14]]
    assert len(list(tmp_path.rglob("*.mp4")) + list(tmp_path.rglob("*.mcap"))) <= 2


def test_cameras_must_agree_in_size_unless_they_are_scaled(tmp_path):
    t = np.arange(5) / 30
    large = camera(t, lambda _: np.zeros((32, 192, 3), np.uint8))
    cameras = [{"c": numbered_camera(t)}, {"c": large}, {}]
    source = in_memory([short(i, cameras=c) for i, c in enumerate(cameras)])
    left_out = convert_dataset(source, tmp_path / "a", "robomimic").left_out
    assert "--image-size" in left_out["1"]
    assert "lacks the camera c" in left_out["2"]
    convert_dataset(source, tmp_path / "b", "robomimic", image_size=(8, 48))
    shapes = [next(e.cameras["c"].read([0])).shape for e in open_dataset(tmp_path / "b")]
    assert shapes == [(8, 48, 3)] * 2
    with pytest.raises(UserError, match="width first: --image-size 48x8"):
        convert_dataset(source, tmp_path / "c", "robomimic", image_size=(48, 8))


def test_robomimic_actions_lie_within_one_and_can_be_scaled_back(tmp_path):
    episode = demo(0, cameras={"top": numbered_camera(np.arange(100) / 20)})
    far = replace(episode, pose=replace(episode.pose, positions=episode.pose.positions + 2))
    convert_dataset(in_memory([far]), tmp_path / "out.hdf5", "robomimic")
    with h5py.File(tmp_path / "out.hdf5") as file:
        data, first = file["data"].attrs, file["data/demo_0"]
        assert np.abs(first["actions"]).max() <= 1
        restored = first["actions"][()] * data["action_scale"] + data["action_offset"]
        np.testing.assert_allclose(restored[:-1, :3], far.pose.positions[1:])
        np.testing.assert_array_equal(first["next_obs/top_image"][:-1], first["obs/top_image"][1:])
        assert "xyzw" in json.loads(data["geoentropy"])["conventions"]["quaternion"]


def test_lerobot_statistics_describe_the_rows_and_never_divide_by_zero(tmp_path):
    episodes = [demo(seed) for seed in range(3)]
    convert_dataset(in_memory(episodes), tmp_path / "out", "lerobot")
    found = json.loads((tmp_path / "out/meta/stats.json").read_text())["observation.state"]
    positions = np.vstack([episode.pose.positions for episode in episodes])
    np.testing.assert_allclose(found["mean"][:3], positions.mean(axis=0))
    np.testing.assert_allclose(found["std"][:7], [*positions.std(axis=0), *[1e-3] * 4])
    np.testing.assert_allclose(found["q90"][:3], np.quantile(positions, 0.9, axis=0))


def test_a_table_keeps_each_streams_own_clock(through):
    narrow = GripperTrack(np.array([0.01, 0.05, 0.1]), np.array([0, 0.06, 0.12]))
    copy = through(in_memory([short(0, gripper=narrow)]), "csv")[0].load("0")
    np.testing.assert_array_equal(copy.pose.t, np.arange(5) / 30)
    np.testing.assert_array_equal(
        [copy.gripper.t, copy.gripper.closure], [narrow.t, narrow.closure]
    )


def test_names_are_no_formulas_in_a_table_and_come_back(through, tmp_path):
    names = ["=1+1", "+x", "-", "@a", "'=b", "NA", "3.0", "# c", 'a,"b";=c', "'tis", "Zoë"]
    copy, _ = through(in_memory([short(n, operator=n, placement=n, task=n) for n in names]), "csv")
    assert [(e.id, e.operator, e.placement, e.task) for e in copy] == [(n,) * 4 for n in names]
    with (tmp_path / "csv").open(encoding="utf-8") as file:
        labels = "episode", "operator", "placement", "task"
        cells = [row[k] for row in csv.DictReader(file) for k in labels]
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)


@given(st.text("'=-# \t3.0NA", max_size=5), st.sampled_from(["episode", "task"]))
def test_any_label_comes_back(text, column):
    assert parse_label(column, label_cell(text)) == " ".join(text.split())


@pytest.mark.parametrize("to", FORMATS)
def test_an_interruption_leaves_nothing(tmp_path, to):
    def progress(items, total, label):
        yield from items
        if label == "Writing":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        convert_dataset(in_memory([demo(0)]), tmp_path / "out", to, progress=progress)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("to", FORMATS)
def test_a_write_that_fails_leaves_nothing(tmp_path, to):
    def little_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    cameras = {"top": numbered_camera(np.arange(100) / 20)}
    convert_dataset(in_memory([demo(0, cameras=cameras)]), tmp_path / "in", "robomimic")
    done = command(tmp_path / "in", tmp_path / "out", "--to", to, preexec_fn=little_room)
    assert done.returncode == 1
    assert done.stderr.endswith("File too large. Nothing was written.\n")
    assert "Traceback" not in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_nothing_is_overwritten_and_the_input_is_not_entered(tmp_path):
    convert_dataset(in_memory([short(0)]), tmp_path / "in", "lerobot")
    source = open_dataset(tmp_path / "in")
    (tmp_path / "taken").write_text("mine")
    for out, message in (("taken", "exists"), ("in", "the input"), ("in/new", "the input")):
        with pytest.raises(UserError, match=message):
            convert_dataset(source, tmp_path / out, "csv")
    assert (tmp_path / "taken").read_text() == "mine"


@pytest.mark.parametrize(
    ("to", "options", "message"),
    [
        ("zarr", {}, "Choose one of bag"),
        ("csv", {"rate_hz": float("nan")}, "above 0"),
        ("lerobot", {"rate_hz": 7.5}, "whole number"),
        ("bag", {"image_size": (0, 9)}, "pixels"),
    ],
)
def test_wrong_options_are_named(tmp_path, to, options, message):
    with pytest.raises(UserError, match=message):
        convert_dataset(in_memory([short(0)]), tmp_path / "out", to, **options)


def test_the_command_says_what_it_wrote(tmp_path):
    convert_dataset(in_memory([demo(0), demo(1, success=False)]), tmp_path / "in.csv", "csv")
    done = command(tmp_path / "in.csv", tmp_path / "out", "--to", "LeRobot", "--rate", "10")
    assert "Left out episode 1: It is marked as failed" in done.stdout
    assert done.stdout.endswith(f"Wrote 1 of 2 episodes at 10 Hz to {tmp_path / 'out'}\n")
