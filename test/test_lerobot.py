"""Data sets laid out as LeRobot's own code writes them, with the names that real ones use."""

import json
import re
import shutil

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from demos import TURN, assert_turned, demo, numbered_image, numbers_seen, write_urdf

from geoentropy_ros.datasets.dataset import ReadOptions
from geoentropy_ros.datasets.export.convert import convert_dataset
from geoentropy_ros.datasets.lerobot.encoding import encode_videos
from geoentropy_ros.datasets.lerobot.reader import open_lerobot
from geoentropy_ros.episodes.episode import UnreadableEpisode
from geoentropy_ros.errors import UserError

SOURCE = demo(0, rate_hz=30)
XYZ, ROWS = SOURCE.pose.positions, len(SOURCE.pose)
CLOSURE = SOURCE.gripper.closure / SOURCE.gripper.closure.max()
STATE, VIDEO, IMAGE = "observation.state", "observation.images.top", "observation.images.wrist"


def feature(names, *parts):
    """Names, and the rows that columns and constants make."""
    columns = [np.tile(p, (ROWS, 1)) if len(p) != ROWS else p for p in parts]
    return names.split() if isinstance(names, str) else names, np.column_stack(columns)


def write(root, vectors, version="v3.0", cameras=False, **info):
    """Three equal episodes. In v3 they share one table and one video."""
    features = {
        key: {"dtype": "float32", "shape": [rows.shape[1]], "names": names}
        for key, (names, rows) in vectors.items()
    }
    is_v3 = version == "v3.0"
    file = "file-{file_index:03d}" if is_v3 else "episode_{episode_index:06d}"
    chunk = "chunk-{chunk_index:03d}" if is_v3 else "chunk-{episode_chunk:03d}"
    info |= {"data_path": f"data/{chunk}/{file}.parquet", "codebase_version": version, "fps": 30}
    info.setdefault("video_path", f"videos/{{video_key}}/{file}.mp4")
    for folder in ("meta/episodes/chunk-000", "data/chunk-000", f"videos/{VIDEO}"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    for episodes in [[0, 1, 2]] if is_v3 else [[0], [1], [2]]:
        name = file.format(file_index=0, episode_index=episodes[0])
        table = {k: np.vstack([v] * len(episodes)).tolist() for k, (_, v) in vectors.items()}
        table["episode_index"] = np.repeat(episodes, ROWS)
        if cameras:
            images = [numbered_image(e * ROWS + row) for e in episodes for row in range(ROWS)]
            encode_videos({root / f"videos/{VIDEO}/{name}.mp4": images}, 30)
            for image in images:
                image[0, 0] = [0, 0, 255]  # red, in OpenCV's order
            table[IMAGE] = [{"bytes": cv2.imencode(".png", i)[1].tobytes()} for i in images]
            features[VIDEO] = {"dtype": "video", "shape": [16, 96, 3]}
            features[IMAGE] = {"dtype": "image", "shape": [3, 16, 96]}
        pq.write_table(pa.table(table), root / f"data/chunk-000/{name}.parquet", row_group_size=100)
    entries = [
        {"episode_index": e, "length": ROWS, "tasks": [f"task {e}"]}
        | {f"{p}/{n}_index": 0 for p in ("data", f"videos/{VIDEO}") for n in ("chunk", "file")}
        | {f"videos/{VIDEO}/from_timestamp": e * ROWS / 30 + e * 2e-4}  # summed floats drift
        for e in range(3)
    ]
    pq.write_table(pa.Table.from_pylist(entries), root / "meta/episodes/chunk-000/file-000.parquet")
    (root / "meta/episodes.jsonl").write_text("\n".join(map(json.dumps, entries)))
    (root / "meta/info.json").write_text(json.dumps(info | {"features": features}))
    return root


def read(root, columns=None, **options):
    return open_lerobot(root, ReadOptions(columns=columns or {}, **options))


QUAT, ROTVEC, EULER = TURN.as_quat(), TURN.as_rotvec(), TURN.as_euler("xyz")
WXYZ, WIDTH = np.roll(QUAT, 1), 0.08 - 0.06 * CLOSURE
PLAIN = {STATE: feature("x y z qx qy qz qw gripper", XYZ, QUAT, CLOSURE)}
NAMINGS = {
    "plain": PLAIN,
    "scalar first": {STATE: feature("x y z qw qx qy qz gripper_width", XYZ, WXYZ, WIDTH)},
    "Open X": {STATE: feature("x y z rx ry rz rw gripper", XYZ, QUAT, 1 - CLOSURE)},
    "Euler": {STATE: feature("x y z roll pitch yaw pad gripper", XYZ, EULER, [0], 255 * CLOSURE)},
    "degrees": {STATE: feature("X Y Z Roll Pitch Yaw Gripper", XYZ, np.degrees(EULER), CLOSURE)},
    "LIBERO": {
        STATE: feature(
            {"motors": ["x", "y", "z", *(f"axis_angle{i}" for i in "123"), "gripper", "gripper"]},
            *(XYZ, ROTVEC, WIDTH / 2, -WIDTH / 2),
        )
    },
    "end effector": {
        STATE: feature("ee.x ee.y ee.z ee.wx ee.wy ee.wz ee.gripper_pos", XYZ, ROTVEC, WIDTH)
    },
    "a key each": {
        "observation.cube_pos": feature("x y z", XYZ + 1),
        "observation.eef_vel": feature("x y z", 0 * XYZ),
        "observation.eef_pos": feature(None, XYZ),
        "observation.eef_quat": feature("w x y z", WXYZ),
        "observation.gripper_position": feature(None, CLOSURE),
    },
    "ROS": {
        STATE: feature(
            [f"tcp.position.{a}" for a in "xyz"] + [f"tcp.orientation.{a}" for a in "xyzw"],
            *(XYZ, QUAT),
        ),
        "observation.fingers": feature("left_finger right_finger", WIDTH / 2, WIDTH / 2),
    },
}


def assert_is_source(episode):
    np.testing.assert_allclose(episode.pose.t, SOURCE.pose.t)
    np.testing.assert_allclose(episode.pose.positions, XYZ, atol=1e-9)
    np.testing.assert_allclose(episode.gripper.closure, CLOSURE, atol=1e-9)
    assert_turned(episode.pose)


@pytest.mark.parametrize("naming", NAMINGS)
def test_the_names_of_real_data_sets_give_one_episode(tmp_path, naming):
    assert_is_source(read(write(tmp_path, NAMINGS[naming])).load("1"))


@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
def test_videos_and_images_keep_to_their_rows(tmp_path, version):
    dataset = read(write(tmp_path, PLAIN, version, cameras=True))
    rows = [0, 0, 1, 70, ROWS - 1]
    for index, episode in enumerate(dataset):
        assert (episode.id, episode.task) == (str(index), f"task {index}")
        assert_is_source(episode)
        for name in ("top", "wrist"):
            assert numbers_seen(episode.cameras[name], rows) == [index * ROWS + r for r in rows]
    assert next(episode.cameras["wrist"].read([0]))[0, 0].tolist() == [255, 0, 0]


@pytest.mark.parametrize(
    ("state", "message", "columns"),
    [
        (
            feature("x y z rx ry rz gripper", XYZ, EULER, CLOSURE),
            r"'roll,pitch,yaw=observation.state\[3:6\]'",
            {"roll,pitch,yaw": f"{STATE}[3:6]"},
        ),
        (
            feature("x y z qx qy qz qw gripper", XYZ * 1000, QUAT, CLOSURE),
            "too far for metres",
            {"x,y,z": "x,y,z [mm]"},
        ),
        (
            feature(None, XYZ, WXYZ, WIDTH),
            r"observation.state \(8 unnamed\).*--urdf",
            {"x,y,z,qw,qx,qy,qz": f"{STATE}[:7]", "gripper_open": f"{STATE}[-1]"},
        ),
        (
            feature(
                [f"{arm}_{name}" for arm in ("left", "right") for name in PLAIN[STATE][0]],
                *(-XYZ, WXYZ, 1 - CLOSURE, XYZ, QUAT, CLOSURE),
            ),
            "arm=left",
            {"arm": "right"},
        ),
    ],
)
def test_what_is_ambiguous_is_refused_with_a_remedy_that_works(tmp_path, state, message, columns):
    with pytest.raises(UserError, match=message):
        read(write(tmp_path, {STATE: state}))
    assert_is_source(read(tmp_path, columns).load("0"))


def test_a_grippers_direction_is_said_or_asked_for(tmp_path):
    assert "took the gripper to start open" in read(write(tmp_path, PLAIN)).notes[0]
    halfway = np.where(np.arange(ROWS) < 30, 0.5, CLOSURE)
    with pytest.raises(UserError, match="which end of the gripper"):
        read(write(tmp_path, {STATE: feature("x y z gripper", XYZ, halfway)}))


@pytest.mark.parametrize("reading", [CLOSURE, 1 - CLOSURE])
def test_a_guessed_direction_is_not_converted_until_it_is_stated(tmp_path, reading):
    root = write(tmp_path / "in", {STATE: feature("x y z gripper", XYZ, reading)})
    with pytest.raises(UserError, match=r"start with it open.*start with it closed") as raised:
        convert_dataset(read(root), tmp_path / "out", "csv")
    remedies = re.findall(r"--column '(\w+)=(.+?)'", str(raised.value))
    for first_closure, remedy in zip((0, 1), remedies, strict=True):
        stated = read(root, dict([remedy]))
        assert stated.load("0").gripper.closure[0] == pytest.approx(first_closure, abs=0.01)
        assert convert_dataset(stated, tmp_path / str(first_closure), "csv").written


def test_noise_on_a_resting_gripper_is_not_scaled_into_events(tmp_path):
    noise = 0.08 + np.random.default_rng(0).normal(0, 2e-4, ROWS)
    assert (
        read(write(tmp_path, {STATE: feature("x y z gripper", XYZ, noise)})).load("0").gripper
        is None
    )


def test_actions_count_as_commands_only_if_they_are_poses(tmp_path):
    names, ahead = "x y z roll pitch yaw gripper", np.roll(XYZ, -1, axis=0)
    absolute = feature(names, ahead, EULER, 1 - 2 * CLOSURE)
    episode = read(write(tmp_path, PLAIN | {"action": absolute})).load("0")
    np.testing.assert_allclose(episode.commanded_pose.positions, ahead)
    np.testing.assert_allclose(episode.commanded_gripper.closure, CLOSURE, atol=1e-9)
    assert_turned(episode.commanded_pose)
    dataset = read(write(tmp_path, PLAIN | {"action": feature(names, ahead - XYZ, [0] * 4)}))
    assert dataset.load("0").commanded_pose is None
    assert "left out action[0:3]" in dataset.notes[0]


ARM = [
    ("shoulder_pan", "revolute", "0 0 0.1", "0 0 0", "0 0 1"),
    ("elbow", "revolute", "0.3 0 0", "0 0 0", "0 0 1"),
    ("mount", "fixed", "0.2 0 0", "0 0 0", "0 0 1"),
]
PAN, ELBOW = np.linspace(-1, 1, ROWS), np.linspace(0.2, 1.2, ROWS)
REACHED = np.c_[
    0.3 * np.cos(PAN) + 0.2 * np.cos(PAN + ELBOW),
    0.3 * np.sin(PAN) + 0.2 * np.sin(PAN + ELBOW),
    np.full(ROWS, 0.1),
]


@pytest.mark.parametrize(
    ("unit", "scale"), [("", 1), ("deg", 180 / np.pi), ("normalised", 100 / 3.8)]
)
def test_joints_are_matched_by_name_and_their_unit_is_not_guessed(tmp_path, unit, scale):
    rests_closed = 40 * CLOSURE
    joints = feature(
        "elbow.pos gripper.pos shoulder_pan.pos", ELBOW * scale, rests_closed, PAN * scale
    )
    write(tmp_path, {STATE: joints, "action": joints}, robot_type="so101_follower")
    urdf = write_urdf(tmp_path / "arm.urdf", ARM)
    if unit:
        with pytest.raises(UserError, match="may be degrees or LeRobot's range"):
            read(tmp_path, urdf=urdf)
    episode = read(tmp_path, {"joint_unit": unit} if unit else {}, urdf=urdf).load("0")
    np.testing.assert_allclose(episode.pose.positions, REACHED, atol=1e-9)
    np.testing.assert_allclose(episode.commanded_pose.positions, REACHED, atol=1e-9)
    np.testing.assert_allclose(episode.gripper.closure, 1 - CLOSURE, atol=1e-9)


def test_joints_that_count_from_zero_are_not_matched_one_off(tmp_path):
    write(tmp_path, {STATE: feature("joint_0 joint_1 joint_2", PAN, ELBOW, CLOSURE)})
    urdf = write_urdf(tmp_path / "a.urdf", [(f"joint{i}", *j[1:]) for i, j in enumerate(ARM, 1)])
    with pytest.raises(UserError, match=r"joints=KEY\[0:2\]"):
        read(tmp_path, urdf=urdf)
    episode = read(tmp_path, {"joints": f"{STATE}[0:2]"}, urdf=urdf).load("0")
    np.testing.assert_allclose(episode.pose.positions, REACHED, atol=1e-9)


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-100])


def linked_outside(path):
    path.symlink_to(path.rename(path.parents[3] / "elsewhere"))


@pytest.mark.parametrize("file", [f"videos/{VIDEO}/*1.mp4", "data/*/*1.parquet"])
@pytest.mark.parametrize("damage", [cut_short, linked_outside, lambda path: path.unlink()])
def test_a_damaged_file_excludes_its_episode_by_name(tmp_path, file, damage):
    [path] = write(tmp_path / "set", PLAIN, "v2.1", cameras=True).glob(file)
    damage(path)
    [lost] = [e for e in read(tmp_path / "set") if isinstance(e, UnreadableEpisode)]
    assert lost.id == "1"
    assert path.name in lost.reason


def test_a_download_without_videos_can_still_be_scored(tmp_path):
    shutil.rmtree(write(tmp_path, PLAIN, cameras=True) / "videos")
    dataset = read(tmp_path)
    assert list(dataset.load("0").cameras) == ["wrist"]
    assert "none of its videos" in dataset.notes[-1]


def test_the_links_of_hugging_faces_cache_are_followed(tmp_path):
    root = write(tmp_path / "snapshots" / "abc", PLAIN)
    (tmp_path / "blobs").mkdir()
    for index, path in enumerate([path for path in root.rglob("*") if path.is_file()]):
        path.symlink_to(path.rename(tmp_path / "blobs" / str(index)))
    assert_is_source(read(root).load("2"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("info.json", "{", "info.json is not LeRobot"),
        ("episodes.jsonl", '{"episode_index": "x"}', "list of episodes .* is damaged"),
        ("episodes.jsonl", "", "lists no episode"),
        ("geoentropy.json", '{"format_version": 2}', "upgrade"),
    ],
)
def test_damaged_metadata_is_named(tmp_path, name, content, message):
    (write(tmp_path, PLAIN, "v2.1") / "meta" / name).write_text(content)
    with pytest.raises(UserError, match=message):
        read(tmp_path)
