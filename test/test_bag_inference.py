"""Recognising formats, and reading bags that come with no profile."""

import json
import pickle
import re
from dataclasses import replace

import bags
import numpy as np
import pytest
import signals
from demos import write_urdf
from foreign_bags import JOINTS, POSE, START_NS, in_order, messages, write
from typer.testing import CliRunner

from geoentropy_ros.audit.scoreboard import score_dataset
from geoentropy_ros.cli.app import app
from geoentropy_ros.datasets.dataset import ReadOptions
from geoentropy_ros.datasets.formats import open_dataset
from geoentropy_ros.datasets.recorded_writer import add_episode
from geoentropy_ros.datasets.store import Store
from geoentropy_ros.episodes.encoding import standard_profile
from geoentropy_ros.episodes.episode import GripperTrack
from geoentropy_ros.episodes.profile import load_profile
from geoentropy_ros.episodes.settings import Settings
from geoentropy_ros.episodes.transits import segment
from geoentropy_ros.errors import UserError

EPISODE = signals.pick_place(0, rate_hz=30)
MESSAGES = messages(EPISODE)
POSES = [each for each in MESSAGES if each[1] == POSE]
STAMPS = [START_NS + round(t * 1e9) for t in EPISODE.pose.t]


def renamed(found, old, new):
    return [(t, new, message) for t, topic, message in found if topic == old]


def only_episode(path, **topics):
    (episode,) = open_dataset(path, ReadOptions(topics=topics))
    return episode


def events(episode):
    return segment(episode, Settings()).events


def test_a_folder_of_mixed_bags_scores_as_our_own_data_set_does(tmp_path):
    store = Store(tmp_path / "ours", standard_profile())
    (tmp_path / "theirs" / "day2").mkdir(parents=True)
    for seed, kind in enumerate(["sqlite", "mcap", "ros1"] * 2):
        episode = signals.pick_place(seed, rate_hz=30, grip=1.0)
        add_episode(store, episode)
        write(tmp_path / "theirs" / ("day2" * (seed > 3)) / f"t{seed + 8}", messages(episode), kind)
    store.close()
    theirs, ours = open_dataset(tmp_path / "theirs"), open_dataset(tmp_path / "ours")
    assert theirs.ids == ["day2/t12", "day2/t13", "t8", "t9", "t10", "t11"]
    assert score_dataset(theirs).report().h_g == pytest.approx(score_dataset(ours).report().h_g)

    assert open_dataset(tmp_path / "ours" / "episodes").ids == ours.ids
    one = open_dataset(tmp_path / "ours" / "episodes" / "000004")
    assert (one.ids, one.profile, one.count_streams()["/tool_pose"]) == (["4"], ours.profile, 121)
    with pytest.raises(UserError, match=r"holds one: .*ours"):
        open_dataset(tmp_path)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        (None, None, "is an empty folder"),
        ("folder/notes.txt", b"hello", "no data set of a known format, only notes.txt"),
        ("demos.pkl", pickle.dumps(np.zeros(3)), "is in no known format"),
        ("notes.md", b"# Notes\n", "is in no known format"),
        ("a.bag", b"", "truncated or damaged"),
        ("a.mcap", b"PK" * 40, "does not begin as an MCAP file does"),
        ("a.db3", b"PK" * 40, "does not begin as an SQLite file does"),
        ("a.db3.zstd", b"PK" * 40, "truncated or damaged"),
    ],
)
def test_what_is_no_data_set_is_refused_with_its_path_and_the_cause(tmp_path, name, data, cause):
    path = tmp_path / name.split("/")[0] if name else tmp_path
    if name:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    with pytest.raises(UserError, match=cause) as raised:
        open_dataset(path)
    assert str(path) in str(raised.value)


def test_info_says_how_a_bag_would_be_read(tmp_path):
    path = write(tmp_path / "bag", messages(EPISODE, frames=2))
    info = json.loads(CliRunner().invoke(app, ["info", str(path), "--json", "--mask", "a"]).stdout)
    assert info["format"] == "rosbag2 (SQLite, metadata version 9)"
    assert info["sources"] == {
        "pose": f"{POSE} (pose.position)",
        "gripper": f"{JOINTS} (jaw; open at 0.08, closed at 0.016)",
        "camera wrist": "/wrist/color/image_raw",
    }
    assert "taken to start open" in info["notes"][0]
    assert "--mask has no effect" in info["notes"][-1]
    assert f"Pose: {POSE}" in CliRunner().invoke(app, ["info", str(path)]).stdout


def test_a_guessed_direction_is_not_converted_until_it_is_stated(geoentropy, tmp_path):
    path = write(tmp_path / "bag", MESSAGES)
    status, _, err = geoentropy("convert", path, tmp_path / "out", "--to", "csv")
    assert status == 1
    for first_closure, remedy in zip((0, 1), re.findall("--topic '(.+?)'", err), strict=True):
        out = tmp_path / f"{first_closure}.csv"
        assert geoentropy("convert", path, out, "--to", "csv", "--topic", remedy)[0] == 0
        (episode,) = open_dataset(out)
        assert episode.gripper.closure[0] == pytest.approx(first_closure, abs=0.01)


def test_a_bag_of_joint_states_gives_the_pose_through_a_urdf(tmp_path):
    angles = np.linspace(0, 1.5, 40)
    stamps = (START_NS + 10**8 * np.arange(40)).tolist()
    found = [
        (t, JOINTS, bags.joints({"lift": 0.2, "left_pan": a}, t)) for t, a in zip(stamps, angles)
    ]
    found += [
        (t + 1, JOINTS, bags.joints({"jaw_width": 0.08 * (t < stamps[20])}, t)) for t in stamps
    ]
    path = write(tmp_path / "bag", in_order(found))
    with pytest.raises(UserError, match="--urdf FILE"):
        open_dataset(path)

    def read(first_joint):
        joints = [
            (first_joint, "revolute", "0 0 0", "0 0 0", "0 0 1"),
            ("lift", "prismatic", "0.5 0 0", "0 0 0", "0 0 1"),
        ]
        return open_dataset(path, ReadOptions(urdf=write_urdf(tmp_path / "arm.urdf", joints)))

    (episode,) = read("pan")
    circle = np.column_stack([0.5 * np.cos(angles), 0.5 * np.sin(angles), np.full(40, 0.2)])
    np.testing.assert_allclose(episode.pose.positions, circle, atol=1e-9)
    np.testing.assert_allclose(episode.pose.t, np.arange(40) / 10)
    np.testing.assert_array_equal(episode.gripper.closure, np.arange(40) >= 20)
    with pytest.raises(UserError, match=r"joint 'waist'. Joints seen: jaw_width, left_pan, lift"):
        read("waist")


def test_several_poses_are_listed_and_can_be_named(tmp_path):
    other = renamed(messages(signals.pick_place(1, rate_hz=30)), POSE, "/left/pose")
    path = write(tmp_path / "bag", in_order(MESSAGES + other))
    with pytest.raises(UserError, match=f"{POSE}, /left/pose. Name .* --topic pose="):
        open_dataset(path)
    episode = only_episode(path, pose=POSE, target="left/pose")
    np.testing.assert_array_equal(episode.pose.positions, EPISODE.pose.positions)
    assert len(episode.target) == len(other)
    with pytest.raises(UserError, match=f"no message on /tool_pose.*These hold poses: {POSE}"):
        open_dataset(path, ReadOptions(robot=load_profile("generic")))


def test_a_command_is_never_taken_for_the_pose(tmp_path):
    commands = renamed(MESSAGES, POSE, "/target_pose")
    dataset = open_dataset(write(tmp_path / "both", in_order(MESSAGES + commands)))
    assert dataset.profile.pose.topic == POSE
    assert "not from /target_pose" in dataset.notes[0]
    with pytest.raises(UserError, match="These hold poses: /target_pose"):
        open_dataset(write(tmp_path / "command", commands))


@pytest.mark.parametrize("kind", ["sqlite-humble", "ros1"])
def test_a_pose_is_read_from_named_transforms(tmp_path, kind):
    found = [
        (t, "/tf", bags.transforms([("base", "tool", [*xyz, 0, 0, 0, 1])], t))
        for t, xyz in zip(STAMPS, EPISODE.pose.positions)
    ]
    path = write(tmp_path / "bag", in_order(found), kind)
    with pytest.raises(UserError, match="pose=/tf:BASE:TOOL"):
        open_dataset(path)
    episode = only_episode(path, pose="/tf:base:tool")
    np.testing.assert_allclose(episode.pose.positions, EPISODE.pose.positions)


@pytest.mark.parametrize(
    ("joint", "ends"),
    [("robotiq_85_left_knuckle_joint", (0.0, 0.79)), ("panda_finger_joint1", (0.04, 0.0))],
)
def test_a_known_gripper_that_starts_closed_opens_first(tmp_path, joint, ends):
    steps = [(1, [[0.5, 0, 0.1]], None), (0.3, None, 0.0), (0.5, [[0.5, 0, 0.3]], None)]
    place = signals.scripted(steps, closure=0.6, rate_hz=30)
    path = write(tmp_path / "bag", messages(place, joint=joint, ends=ends))
    assert events(only_episode(path)) == ("open",)


def test_noise_on_an_idle_gripper_is_not_stretched_into_events(tmp_path):
    noise = np.random.default_rng(0).normal(0.5, 0.02, len(EPISODE.pose))
    idle = replace(EPISODE, gripper=GripperTrack(EPISODE.pose.t, noise))
    dataset = open_dataset(write(tmp_path / "bag", messages(idle)))
    assert dataset.profile.gripper is None
    assert f"{JOINTS}:jaw never moves" in dataset.notes[0]


def test_joints_that_move_together_are_one_gripper_and_others_must_be_named(tmp_path):
    def bag(name, second):
        found = [
            (t, JOINTS, bags.joints({"a_finger": a, "b_finger": b}, t))
            for t, a, b in zip(STAMPS, EPISODE.gripper.closure, second)
        ]
        return write(tmp_path / name, in_order(POSES + found))

    assert events(only_episode(bag("one", -EPISODE.gripper.closure))) == ("close", "open")
    two = bag("two", EPISODE.pose.t > 1.6 + EPISODE.pose.t[-1] / 3)
    with pytest.raises(UserError, match=f"{JOINTS}:a_finger, {JOINTS}:b_finger. Name one"):
        open_dataset(two)
    assert events(only_episode(two, gripper=f"{JOINTS}:b_finger")) == ("close",)
    assert only_episode(two, gripper="none").gripper is None


@pytest.mark.parametrize("kind", ["mcap", "ros1"])
def test_a_switch_that_is_sent_on_change_is_a_gripper(tmp_path, kind):
    found = [
        (START_NS + round(t * 1e9), "/gripper_open", bags.make("std_msgs/Bool", state))
        for t, state in [(0, True), (1.5, False), (3.2, True)]
    ]
    assert events(only_episode(write(tmp_path / "a", in_order(POSES + found), kind))) == (
        "close",
        "open",
    )


@pytest.mark.parametrize("robot", [None, "arx_x5_2025"])
def test_an_arx_bag_needs_no_definitions(tmp_path, robot):
    fields = "".join(f"\nfloat64[7] joint_{name}" for name in ("pos", "vel", "cur"))
    bags.register(
        "arx5_arm_msg/msg/RobotStatus", f"std_msgs/Header header\nfloat64[6] end_pos{fields}"
    )
    follower = load_profile("arx_x5_2025").pose.topic
    found = []
    for t, xyz, closure in zip(STAMPS, EPISODE.pose.positions, EPISODE.gripper.closure):
        joints = np.r_[np.zeros(6), -3.4 * (1 - closure)]
        parts = bags.header(t), np.r_[xyz, 0, 0, 0], joints, np.zeros(7), np.zeros(7)
        status = bags.make("arx5_arm_msg/RobotStatus", *parts)
        found += [(t, follower, status), (t, "/arm_master_l_status", status)]
    path = write(tmp_path / "bag", found, "sqlite-humble")
    dataset = open_dataset(path, ReadOptions(robot=robot and load_profile(robot)))
    (episode,) = dataset
    assert (dataset.profile.pose.topic, events(episode)) == (follower, ("close", "open"))
    np.testing.assert_array_equal(episode.pose.positions, EPISODE.pose.positions)
