import bags
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from geoentropy_ros.episodes.cdr import Batch
from geoentropy_ros.episodes.decoding import GripperDecoder, PoseDecoder
from geoentropy_ros.episodes.images import compress, decode_rgb
from geoentropy_ros.episodes.profile import GripperSource, PoseSource
from geoentropy_ros.episodes.standard_types import COMPRESSED_IMAGE, standard_type
from geoentropy_ros.errors import UserError

bags.register(
    "lab_msgs/msg/Odd",
    "bool flag\nstring[] words\nint16[] counts\nfloat32[6] pose\nuint8 mode\nfloat64 width",
)
NAMES = st.text("abc_", max_size=9)
FINGER = GripperSource(topic="/j", joint="finger", open=0.08, closed=0.0)


def odd(words, counts, pose, width=0.0):
    arrays = np.array(counts, np.int16), np.array(pose, np.float32)
    return bags.make("lab_msgs/Odd", True, words, *arrays, 3, width)


def decode_poses(messages, **source):
    return PoseDecoder(PoseSource(topic="/p", **source)).decode({"/p": bags.batch(messages)}, 0)


@given(st.lists(st.tuples(NAMES, st.booleans()), min_size=1, max_size=20), st.integers(0, 99))
def test_poses_are_read_whatever_their_frame_names_and_byte_order(variants, seed):
    values = np.random.default_rng(seed).normal(size=(len(variants), 7))
    messages = [bags.pose(row, frame=frame) for row, (frame, _) in zip(values, variants)]
    data = [bags.serialise(m, little) for m, (_, little) in zip(messages, variants)]
    batches = {"/p": (bags.type_of(messages[0]), Batch.of(range(len(data)), data))}
    track = PoseDecoder(PoseSource(topic="/p")).decode(batches, 0)
    np.testing.assert_array_equal(np.hstack([track.positions, track.quaternions]), values)


@given(
    st.lists(st.tuples(st.lists(NAMES, max_size=3), st.lists(st.just(7), max_size=5)), min_size=1)
)
def test_fields_are_found_behind_strings_and_sequences(variants):
    messages = [odd(*variant, [0] * 6, width=i) for i, variant in enumerate(variants)]
    source = GripperSource(topic="/g", field="width", open=0, closed=1)
    track = GripperDecoder(source).decode({"/g": bags.batch(messages)}, 0)
    np.testing.assert_array_equal(track.closure, np.arange(len(variants)))


@given(st.binary(max_size=120))
def test_any_bytes_beside_a_good_message_harm_nothing(junk):
    good = bags.joints({"finger": 0.02})
    data = [b"\0\1\0\0" + junk, junk, bags.serialise(good)[:-9], bags.serialise(good)]
    track = GripperDecoder(FINGER).decode({"/j": (bags.type_of(good), Batch.of(range(4), data))}, 0)
    assert track.closure[-1] == pytest.approx(0.75)
    assert np.isnan(track.closure[:-1]).all()


def test_units_and_conventions_give_one_rotation():
    rotation = Rotation.from_euler("xyz", [30, -20, 90], degrees=True)
    x, y, z, w = rotation.as_quat()
    in_degrees = {
        "position": "pose[0:3]",
        "rpy": "pose[3:6]",
        "length_unit": "mm",
        "angle_unit": "deg",
    }
    for track in (
        decode_poses([odd([], [], [100, 200, 300, 30, -20, 90])], **in_degrees),
        decode_poses([bags.pose([0.1, 0.2, 0.3, x, y, z, w])]),
        decode_poses([bags.pose([0.1, 0.2, 0.3, w, x, y, z])], quaternion_order="wxyz"),
    ):
        np.testing.assert_allclose(track.positions, [[0.1, 0.2, 0.3]])
        np.testing.assert_allclose(
            Rotation.from_quat(track.quaternions[0]).as_matrix(), rotation.as_matrix(), atol=1e-12
        )


@given(st.randoms(use_true_random=False))
def test_joints_are_matched_by_name_in_every_message(random):
    messages = []
    for i in range(20):
        joints = [("elbow", 1.0), ("wrist", 2.0), ("left_finger", 0.004 * i)]
        messages += [bags.joints(dict(random.sample(joints, 3))), bags.joints({"elbow": 1.0})]
    track = GripperDecoder(FINGER).decode({"/j": bags.batch(messages)}, 0)
    np.testing.assert_allclose(track.closure, 1 - np.arange(20) / 20)
    np.testing.assert_array_equal(track.t, np.arange(0, 40, 2))


def test_a_missing_joint_is_named_beside_those_that_exist():
    decoder = GripperDecoder(FINGER)
    assert not decoder.decode({"/j": bags.batch([bags.joints({"elbow": 1.0})])}, 0)
    assert "'finger'. Joints seen: elbow" in decoder.missing()


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("pose.positon", "Did you mean 'position'"),
        ("pose", "holds 7 numbers, not 3"),
        ("pose.position[4]", "outside its field"),
        ("pose/position", "no field path"),
    ],
)
def test_a_wrong_field_path_is_explained(path, message):
    with pytest.raises(UserError, match=message):
        decode_poses([bags.pose([0, 0, 0, 0, 0, 0, 1])], position=path)


@given(st.integers(0, 99), st.integers(1, 6))
def test_a_pose_is_composed_along_static_and_moving_transforms(seed, piece):
    rng = np.random.default_rng(seed)

    def random_link():
        return np.r_[rng.normal(size=3), Rotation.from_rotvec(rng.normal(size=3)).as_quat()]

    def matrix(link):
        return np.vstack([np.c_[Rotation.from_quat(link[3:]).as_matrix(), link[:3]], [0, 0, 0, 1]])

    base, tool, moving = (
        random_link(),
        random_link(),
        [(random_link(), random_link()) for _ in range(6)],
    )
    static = bags.transforms([("world", "base", base), ("wrist", "tool", tool)])
    messages = [bags.transforms([("world", "arm", a), ("arm", "wrist", b)]) for a, b in moving]
    messages.insert(2, bags.transforms([("world", "camera", random_link())]))
    decoder = PoseDecoder(PoseSource(topic="/tf", tf={"base": "base", "tool": "tool"}))
    decoder.decode({"/tf_static": bags.batch([static])}, 0)
    tracks = [
        decoder.decode({"/tf": bags.batch(messages[i : i + piece])}, 0) for i in range(0, 7, piece)
    ]
    found = [matrix(row) for t in tracks for row in np.hstack([t.positions, t.quaternions])]
    expected = [
        np.linalg.inv(matrix(base)) @ matrix(a) @ matrix(b) @ matrix(tool) for a, b in moving
    ]
    np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("encoding", "tile"),
    [
        ("rgb8", [[[255, 0, 0]]]),
        ("bgr8", [[[0, 0, 255]]]),
        ("rgba8", [[[255, 0, 0, 255]]]),
        ("bgra8", [[[0, 0, 255, 255]]]),
        ("yuv422_yuy2", [[[81, 90], [81, 240]]]),
        ("yuv422", [[[90, 81], [240, 81]]]),
        ("bayer_rggb8", [[[255], [0]], [[0], [0]]]),
        ("bayer_grbg8", [[[0], [255]], [[0], [0]]]),
    ],
)
def test_red_stays_red_raw_and_compressed(encoding, tile):
    message = bags.image(np.tile(np.uint8(tile), (16, 16, 1)), encoding, stamp_ns=123, padding=3)
    raw = bags.type_of(message), bags.serialise(message)
    compressed = standard_type(COMPRESSED_IMAGE), compress(*raw)
    for message_type, data in (raw, compressed):
        assert message_type.stamp_ns(data) == 123
        np.testing.assert_allclose(decode_rgb(message_type, data)[8, 8], [255, 0, 0], atol=4)


def test_depth_is_compressed_without_loss():
    cv2 = pytest.importorskip("cv2")
    depth = np.random.default_rng(0).integers(0, 5000, (12, 20), np.uint16)
    message = bags.image(depth, "16UC1")
    stored = bags.STORE.deserialize_cdr(
        compress(bags.type_of(message), bags.serialise(message)), COMPRESSED_IMAGE
    )
    np.testing.assert_array_equal(cv2.imdecode(stored.data, cv2.IMREAD_UNCHANGED), depth)


def test_an_unknown_encoding_is_refused_by_name():
    message = bags.image(np.zeros((2, 2, 3), np.uint8), "nv24")
    with pytest.raises(UserError, match="'nv24' is not supported"):
        decode_rgb(bags.type_of(message), bags.serialise(message))
