"""Other people's bags give what was written into them, or say what is lost."""

import json
import shutil
import sqlite3
import tracemalloc
from contextlib import closing

import bags
import foreign_bags
import numpy as np
import pytest
import signals
import yaml
from foreign_bags import CAMERA, JOINTS, POSE, START_NS, messages, storage_file, write, write_mcap
from mcap.writer import CompressionType, IndexType
from typer.testing import CliRunner

from geoentropy_ros.cli.app import app
from geoentropy_ros.datasets.bags import rosbag
from geoentropy_ros.datasets.dataset import ReadOptions
from geoentropy_ros.datasets.formats import inspect_dataset, open_dataset
from geoentropy_ros.episodes.episode import UnreadableEpisode
from geoentropy_ros.episodes.profile import Profile
from geoentropy_ros.errors import UserError

EPISODE = signals.pick_place(0, rate_hz=50)
MESSAGES = messages(EPISODE, frames=9, size=40)
COUNTS = {POSE: len(EPISODE.pose), JOINTS: len(EPISODE.gripper), CAMERA: 9}
KINDS = [
    *("sqlite", "sqlite-humble", "sqlite-file", "sqlite-message"),
    *("mcap", "mcap-storage", "mcap-file", "mcap-message"),
    *("ros1", "ros1-bz2", "ros1-lz4"),
]
PUBLIC_COUNTS = {
    "talker_sqlite3": 20,
    "talker_mcap": 20,
    "cdr_test_v1_sqlite3": 7,
    "cdr_test_mcap": 7,
    "split_sqlite3": 6074,
    "split_mcap": 6074,
    "services_sqlite3": 10,
    "services_mcap": 10,
    "zstd_file_sqlite3": 775,
    "zstd_message_sqlite3": 1127,
    "empty_sqlite3": 0,
}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_holds_the_episode(path):
    dataset = open_dataset(path)
    (episode,) = dataset
    assert dataset.count_streams() == COUNTS
    np.testing.assert_array_equal(episode.pose.positions, EPISODE.pose.positions)
    np.testing.assert_allclose(episode.pose.t, EPISODE.pose.t, atol=1e-8)
    np.testing.assert_allclose(episode.gripper.t, EPISODE.gripper.t, atol=1e-8)
    np.testing.assert_allclose(episode.gripper.closure, EPISODE.gripper.closure / 0.8, atol=1e-9)
    camera = episode.cameras["wrist"]
    np.testing.assert_allclose(camera.t, np.linspace(0, EPISODE.pose.t[-1], 9), atol=1e-8)
    assert [image[0, 0, 0] for image in camera.read([0, 4, 4, 8])] == [0, 4, 4, 8]
    return dataset


@pytest.mark.parametrize(("name", "count"), PUBLIC_COUNTS.items())
def test_info_gives_the_true_count_of_each_public_bag(real_data, name, count):
    path = real_data / "rosbag2_resources" / name
    before = contents(path)
    info = json.loads(CliRunner().invoke(app, ["info", str(path), "--json"]).stdout)
    declared = yaml.safe_load(before[path / "metadata.yaml"])["rosbag2_bagfile_information"]
    assert sum(stream["count"] for stream in info["streams"]) == count
    assert {s["name"]: s["count"] for s in info["streams"] if s["count"]} == {
        topic["topic_metadata"]["name"]: topic["message_count"]
        for topic in declared["topics_with_message_count"]
        if topic["message_count"]
    }
    assert (info["episodes"], len(info["notes"])) == (0, name == "cdr_test_v1_sqlite3")
    with pytest.raises(UserError, match="No topic is known to be the tool's pose"):
        open_dataset(path)
    assert contents(path) == before


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_bag_gives_its_episode_on_the_stamps_and_is_not_touched(tmp_path, kind):
    path = write(tmp_path / "bag", MESSAGES, kind)
    path = path.rename(tmp_path / f"odd name?#%{path.suffix}")
    before = contents(tmp_path)
    assert not assert_holds_the_episode(path).find_damage()
    assert_holds_the_episode(storage_file(path))
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "settings",
    [
        {"compression": CompressionType.LZ4},
        {"compression": CompressionType.NONE, "enable_crcs": False},
        {"use_chunking": False},
        {"index_types": IndexType.CHUNK},
        {"index_types": IndexType.NONE, "use_statistics": False, "repeat_channels": False},
    ],
)
def test_mcap_files_with_other_layouts_are_whole(tmp_path, settings):
    path = write_mcap(tmp_path / "a.mcap", MESSAGES, **settings)
    assert not assert_holds_the_episode(path).find_damage()


@pytest.mark.parametrize("kind", ["sqlite", "mcap", "ros1"])
def test_the_files_of_a_split_bag_are_joined_without_metadata(tmp_path, kind):
    (folder := tmp_path / "renamed").mkdir()
    for number in range(11):
        part = MESSAGES[number * len(MESSAGES) // 11 : (number + 1) * len(MESSAGES) // 11]
        file = storage_file(write(tmp_path / f"part{number}", part, kind))
        file.rename(folder / f"run_{number}{file.suffix}")
    assert "11 files" in assert_holds_the_episode(folder).format


def test_numbered_files_with_breaks_between_them_are_episodes(tmp_path):
    for number in range(3):
        found = messages(EPISODE, start_ns=START_NS + number * 10**10)
        write_mcap(tmp_path / f"run_{number}.mcap", found)
    assert open_dataset(tmp_path).ids == ["run_0", "run_1", "run_2"]


@pytest.mark.parametrize(
    "text", [None, "", "rosbag2_bagfile_information: [", "- 1", "[" * 10**5], ids=range(5)
)
def test_a_bag_without_usable_metadata_is_read_and_says_so(tmp_path, text):
    path = write(tmp_path / "bag", MESSAGES, "sqlite-message")
    (path / "metadata.yaml").unlink() if text is None else (path / "metadata.yaml").write_text(text)
    assert "metadata.yaml" in " ".join(assert_holds_the_episode(path).notes)


def test_messages_that_a_crash_left_in_the_write_ahead_log_are_read(tmp_path):
    source = storage_file(write(tmp_path / "bag", MESSAGES))
    (crashed := tmp_path / "crashed").mkdir()
    with closing(sqlite3.connect(source)) as database:
        rows = database.execute("SELECT * FROM messages WHERE id > 20").fetchall()
        database.executescript("DELETE FROM messages WHERE id > 20; PRAGMA journal_mode = WAL")
        with database:
            database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        for file in source.parent.glob("*.db3*"):
            shutil.copy(file, crashed)
    before = contents(crashed)
    assert "unfinished" in " ".join(assert_holds_the_episode(crashed).notes)
    assert contents(crashed) == before


def test_a_ros1_bag_that_was_never_closed_is_read_to_its_last_message(tmp_path):
    data = bytearray(write(tmp_path / "a", MESSAGES, "ros1").read_bytes())
    at = data.index(b"index_pos=") + 10
    data[at : at + 8] = bytes(8)
    chunk = data.rindex(b"compression=none") + 16
    size_at = data.index(b"size=", chunk - 40) + 5
    start = max(chunk, size_at + 4) + 4
    size = int.from_bytes(data[size_at : size_at + 4], "little")
    data[size_at : size_at + 4] = data[start - 4 : start] = bytes(4)
    (path := tmp_path / "b.bag.active").write_bytes(data[: start + size])
    assert "unfinished" in " ".join(assert_holds_the_episode(path).notes)


def test_idl_definitions_are_read(tmp_path):
    def idl(package, name, fields):
        text = f"module {package} {{ module msg {{ struct {name} {{ {fields} }}; }}; }};\n"
        return f"{'=' * 80}\nIDL: {package}/msg/{name}\n{text}"

    fields = "geometry_msgs::msg::Point position; geometry_msgs::msg::Quaternion orientation;"
    text = idl("geometry_msgs", "Pose", fields)
    text += idl("geometry_msgs", "Point", "double x; double y; double z;")
    text += idl("geometry_msgs", "Quaternion", "double x; double y; double z; double w;")
    found = [(t, topic, message.pose) for t, topic, message in MESSAGES if topic == POSE]
    (episode,) = open_dataset(write_mcap(tmp_path / "a.mcap", found, lambda _: ("ros2idl", text)))
    np.testing.assert_array_equal(episode.pose.positions, EPISODE.pose.positions)
    assert episode.notes == (f"{POSE} is timed by its receipt: its type has no stamp",)


@pytest.mark.parametrize(
    ("restamp", "cause"),
    [
        (lambda t: 0, "are zero"),
        (lambda t: t - 3600 * 10**9, "another clock"),
        (lambda t: 5 * 10**9, "stand still"),
        (lambda t: START_NS + t % (2 * 10**9), "jump back"),
    ],
)
def test_unusable_stamps_give_way_to_the_time_of_receipt(tmp_path, restamp, cause):
    found = [each for each in MESSAGES if each[1] == POSE]
    for t, closure in zip(EPISODE.gripper.t, EPISODE.gripper.closure):
        stamp = START_NS + round(t * 1e9)
        message = bags.joints({"jaw": closure}, restamp(stamp))
        found.append((stamp + foreign_bags.DELAYS_NS[POSE], JOINTS, message))
    # The recorder's own clock is a day ahead of the arm's.
    found = [(t + 86400 * 10**9, *rest) for t, *rest in foreign_bags.in_order(found)]
    dataset = open_dataset(write(tmp_path / "bag", found))
    (episode,) = dataset
    np.testing.assert_allclose(episode.gripper.t, EPISODE.gripper.t, atol=1e-8)
    assert cause in " ".join(episode.notes)
    assert cause in " ".join(dataset.notes)


def test_a_damaged_bag_in_a_folder_is_excluded_by_name(tmp_path):
    for number, kind in enumerate(["sqlite", "mcap", "ros1"] * 2 + ["mcap"]):
        file = storage_file(write(tmp_path / f"take{number}", MESSAGES, kind))
        if number < 3:
            file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    file.unlink()
    dataset = open_dataset(tmp_path)
    excluded = {e.id: e.reason for e in dataset if isinstance(e, UnreadableEpisode)}
    assert (len(dataset), list(excluded)) == (7, ["take0", "take1", "take2", "take6"])
    for name, reason in excluded.items():
        assert name in reason
        assert name in " ".join(dataset.find_damage())


def test_a_bad_checksum_in_a_bag_that_is_sampled_costs_only_that_bag(tmp_path):
    first = write_mcap(tmp_path / "a.mcap", MESSAGES, compression=CompressionType.NONE)
    write_mcap(tmp_path / "b.mcap", MESSAGES)
    first.write_bytes(first.read_bytes().replace(b"base\0", b"case\0", 1))
    damaged, whole = open_dataset(tmp_path)
    assert "a.mcap is truncated or damaged: a chunk fails its checksum" in damaged.reason
    assert len(whole.gripper) == len(EPISODE.gripper)


def test_a_type_that_the_bag_does_not_define_is_named(tmp_path):
    bags.register("lab_msgs/msg/Hand", "geometry_msgs/Pose pose")
    found = [
        (t, topic, bags.make("lab_msgs/Hand", m.pose)) for t, topic, m in MESSAGES if topic == POSE
    ]
    options = ReadOptions(robot=Profile(name="lab", pose={"topic": POSE}))
    (episode,) = open_dataset(write(tmp_path / "jazzy", found), options)
    np.testing.assert_array_equal(episode.pose.positions, EPISODE.pose.positions)
    with pytest.raises(UserError, match="does not define lab_msgs/msg/Hand"):
        open_dataset(write(tmp_path / "humble", found, "sqlite-humble"), options)


def damaged_copies(tmp_path, kind, damage):
    if kind == "chunks":
        file = write_mcap(tmp_path / "a.mcap", MESSAGES)
    else:
        file = storage_file(write(tmp_path / "bag", MESSAGES, kind))
    data, rng = file.read_bytes(), np.random.default_rng(0)
    for _ in range(30):
        file.write_bytes(damage(data, rng))
        try:
            yield file, inspect_dataset(file)
        except UserError as error:
            assert file.name in str(error)  # noqa: PT017


DAMAGED_KINDS = ["sqlite", "sqlite-file", "mcap", "chunks", "ros1", "ros1-lz4"]


@pytest.mark.parametrize("kind", DAMAGED_KINDS)
def test_a_bag_cut_anywhere_gives_its_beginning_and_says_so(tmp_path, kind):
    salvaged = 0
    for file, dataset in damaged_copies(tmp_path, kind, lambda d, rng: d[: rng.integers(len(d))]):
        if dataset.count_streams() != COUNTS:
            assert file.name in " ".join(dataset.find_damage())
        for episode in dataset:
            count, salvaged = dataset.count_streams()[POSE], salvaged + 1
            np.testing.assert_array_equal(episode.pose.positions, EPISODE.pose.positions[:count])
    assert salvaged >= (0 if kind == "sqlite-file" else 10)


@pytest.mark.parametrize("kind", [*DAMAGED_KINDS, "sqlite-message", "ros1-bz2"])
def test_damaged_bytes_give_no_traceback_and_no_silently_short_read(tmp_path, kind):
    def damage(data, rng):
        at, size = int(rng.integers(len(data))), int(rng.choice([1, 8, 300]))
        return data[:at] + rng.bytes(len(data[at : at + size])) + data[at + size :]

    for _, dataset in damaged_copies(tmp_path, kind, damage):
        if sum(dataset.count_streams().values()) < len(MESSAGES):
            assert dataset.find_damage()
        for episode in dataset:
            if not isinstance(episode, UnreadableEpisode):
                assert len(episode.pose) == dataset.count_streams()[POSE]


@pytest.mark.parametrize("kind", ["sqlite", "sqlite-message", "mcap", "mcap-storage", "ros1"])
def test_images_stay_on_disk(tmp_path, kind):
    path = write(tmp_path / "bag", messages(EPISODE, frames=60, size=400), kind)  # 29 MB
    open_dataset(path)
    tracemalloc.start()
    (episode,) = open_dataset(path)
    assert sum(1 for _ in episode.cameras["wrist"].read(range(60))) == 60
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8e6


def test_too_many_messages_are_refused_and_still_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(rosbag, "MAX_MESSAGES", 100)
    dataset = inspect_dataset(write(tmp_path / "bag", MESSAGES))
    assert "the limit is 100" in dataset.problem
    assert dataset.count_streams() == COUNTS
