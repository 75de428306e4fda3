import json

import h5py
import numpy as np
import pytest
from demos import TURN, assert_turned, demo, numbered_image, numbers_seen

from geoentropy_ros.datasets.dataset import ReadOptions
from geoentropy_ros.datasets.robomimic.reader import open_robomimic
from geoentropy_ros.episodes.episode import UnreadableEpisode
from geoentropy_ros.errors import UserError

SOURCE = demo(0)
XYZ, ROWS = SOURCE.pose.positions, len(SOURCE.pose)
CLOSURE = SOURCE.gripper.closure / SOURCE.gripper.closure.max()
FINGERS, XYZW = np.outer(0.04 - 0.02 * CLOSURE, [1, -1]), np.tile(TURN.as_quat(), (ROWS, 1))
CLOSING = np.c_[np.zeros((ROWS, 6)), np.where(CLOSURE > 0, 1, -1)]
IMAGES = np.array([numbered_image(row) for row in range(ROWS)])

ROBOSUITE = {
    "obs/robot0_eef_pos": XYZ,
    "obs/robot0_eef_quat": XYZW,
    "obs/robot0_gripper_qpos": FINGERS,
    "obs/robot0_eef_vel_lin": 0 * XYZ,
    "obs/agentview_image": IMAGES,
    "actions": CLOSING,
}
ROBOSUITE_ARGS = {"env_name": "Lift", "type": 1, "env_kwargs": {"control_freq": 25}}
ISAAC = {
    "obs/eef_pos": XYZ,
    "obs/eef_quat": np.roll(XYZW, 1, axis=1),
    "obs/gripper_pos": FINGERS,
    "obs/actions": -CLOSING,
    "obs/agentview": IMAGES,
    "actions": -CLOSING,
}
ISAAC_ARGS = {"env_name": "Lift", "type": 2, "sim_args": {"dt": 0.01, "decimation": 4}}
LIBERO = {
    "obs/ee_pos": XYZ,
    "obs/ee_ori": np.tile(TURN.as_rotvec(), (ROWS, 1)),
    "obs/gripper_states": FINGERS,
    "obs/agentview_rgb": IMAGES,
    "actions": CLOSING,
}


@pytest.fixture
def write(tmp_path):
    def write(arrays=ROBOSUITE, env_args=ROBOSUITE_ARGS, **attributes):
        with h5py.File(tmp_path / "demos.hdf5", "w") as file:
            for index in (0, 2, 10):
                for key, rows in arrays.items():
                    file.create_dataset(f"data/demo_{index}/{key}", data=rows, compression="gzip")
            file["data"].attrs["env_args"] = json.dumps(env_args)
            file["mask/valid"] = np.array(["demo_10", "demo_0"], "S")
            file.attrs.update(attributes)
        return tmp_path / "demos.hdf5"

    return write


@pytest.mark.parametrize(
    ("arrays", "env_args", "attributes"),
    [
        (ROBOSUITE, ROBOSUITE_ARGS, {}),
        (ROBOSUITE | {"obs/robot0_gripper_qpos": np.outer(CLOSURE, [0.4] * 6)}, ROBOSUITE_ARGS, {}),
        (LIBERO, ROBOSUITE_ARGS, {}),
        (ISAAC, ISAAC_ARGS, {}),
        (ISAAC | {"obs/eef_quat": XYZW}, ISAAC_ARGS, {"format_version": 1}),
    ],
    ids=["robosuite", "Robotiq", "LIBERO", "Isaac Lab", "Isaac Lab with a version"],
)
def test_each_programs_conventions_give_one_episode(write, arrays, env_args, attributes):
    dataset = open_robomimic(write(arrays, env_args, **attributes))
    assert dataset.ids == ["demo_0", "demo_2", "demo_10"]
    episode = dataset.load("demo_2")
    assert (episode.task, episode.pose.t[1], episode.commanded_pose) == ("Lift", 1 / 25, None)
    np.testing.assert_array_equal(episode.pose.positions, XYZ)
    assert_turned(episode.pose)
    np.testing.assert_allclose(episode.gripper.closure, CLOSURE, atol=1e-9)
    np.testing.assert_array_equal(episode.commanded_gripper.closure, CLOSURE > 0)
    assert numbers_seen(episode.cameras["agentview"], [0, 0, 51, 90]) == [0, 0, 51, 90]


def test_fingers_that_start_half_closed_make_no_release(write):
    fingers = FINGERS.copy()
    fingers[:8] = np.outer(np.linspace(0.02, 0.04, 8), [1, -1])
    episode = open_robomimic(write(ROBOSUITE | {"obs/robot0_gripper_qpos": fingers})).load("demo_0")
    np.testing.assert_allclose(episode.gripper.closure, CLOSURE, atol=1e-9)


def test_a_mask_picks_demonstrations(write):
    assert open_robomimic(write(), ReadOptions(mask="valid")).ids == ["demo_0", "demo_10"]
    with pytest.raises(UserError, match="Did you mean 'valid'"):
        open_robomimic(write(), ReadOptions(mask="vaild"))


def test_failure_shows_in_an_attribute_or_a_sparse_reward(write):
    with h5py.File(path := write(ROBOSUITE | {"rewards": np.arange(ROWS) > 80}), "r+") as file:
        file["data/demo_0"].attrs["success"] = False
        file["data/demo_2/rewards"][:] = 0
    assert [episode.success for episode in open_robomimic(path)] == [False, False, True]


def test_an_unknown_writers_quaternion_order_and_rate_are_asked_for(write):
    path = write(ISAAC, {})
    with pytest.raises(UserError, match="scalar last or first"):
        open_robomimic(path)
    columns = {"qw,qx,qy,qz": "obs/eef_quat"}
    assert "20 Hz is assumed" in " ".join(open_robomimic(path, ReadOptions(columns=columns)).notes)
    episode = open_robomimic(path, ReadOptions(columns=columns | {"rate": "50"})).load("demo_0")
    assert episode.pose.t[1] == 0.02
    assert_turned(episode.pose)


def test_one_of_two_arms_must_be_picked(write):
    path = write(ROBOSUITE | {"obs/robot1_eef_pos": -XYZ})
    with pytest.raises(UserError, match="arm=robot1"):
        open_robomimic(path)
    episode = open_robomimic(path, ReadOptions(columns={"arm": "robot1"})).load("demo_0")
    np.testing.assert_array_equal(episode.pose.positions, -XYZ)


@pytest.mark.parametrize("damage", ["missing", "short", "link", "raw file", "virtual"])
def test_a_damaged_demonstration_is_excluded_and_no_link_is_followed(write, tmp_path, damage):
    key, other = "data/demo_0/obs/robot0_eef_pos", tmp_path / "other"
    with h5py.File(other, "w") as file:
        file["xyz"] = XYZ
    with h5py.File(path := write(), "r+") as file:
        del file[key]
        if damage == "short":
            file[key] = XYZ[:9]
        elif damage == "link":
            file[key] = h5py.ExternalLink(other, "xyz")
        elif damage == "raw file":
            file.create_dataset(key, XYZ.shape, "f8", external=[(other, 0, XYZ.nbytes)])
        elif damage == "virtual":
            layout = h5py.VirtualLayout(XYZ.shape, "f8")
            layout[:] = h5py.VirtualSource(other, "xyz", XYZ.shape)
            file.create_virtual_dataset(key, layout)
    [lost] = [e for e in open_robomimic(path) if isinstance(e, UnreadableEpisode)]
    assert lost.id == "demo_0"
    assert "robot0_eef_pos" in lost.reason


def test_files_without_observations_or_cut_short_name_the_cause(write):
    with pytest.raises(UserError, match="dataset_states_to_obs"):
        open_robomimic(path := write({"actions": CLOSING, "states": XYZ}))
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(UserError, match=r"demos\.hdf5 is damaged"):
        open_robomimic(path)
