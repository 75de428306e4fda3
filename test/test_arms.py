"""The shipped profiles, with the real collector and stand-ins for the drivers, over DDS."""

import re
from dataclasses import replace

import numpy as np
import pytest
from feeding import audit
from scipy.spatial.transform import Rotation
from signals import HOME, scripted

pytest.importorskip("rclpy")

from ros_helpers import call, latest, spin_until, start_node
from stand_ins.arx import Arx
from stand_ins.driver import hands_of
from stand_ins.others import Camera, TfArm
from stand_ins.ur import Ur

from geoentropy_ros.datasets.formats import open_dataset
from geoentropy_ros.episodes.cleaning import clean_episode
from geoentropy_ros.episodes.profile import load_profile, shipped_profiles
from geoentropy_ros.nodes import topics

TILT = Rotation.from_euler("xyz", [30, -20, 90], degrees=True)
GRIP = 0.3  # a wide object
STAND_INS = {
    "arx_x5": lambda: Arx(),
    "arx_x5_2025": lambda: Arx(end_type=2),
    "arx_x5_hand_guided": lambda: Arx("remote_master"),
    "arx_x5_2025_hand_guided": lambda: Arx("remote_master", end_type=2),
    "ur5e": lambda: Ur(prefix="left_"),
    "ur5e_2f140": lambda: Ur("2f140"),
}


def reach(seed):
    """A short episode of one transit, with a tool that is turned about every axis."""
    rng = np.random.default_rng(seed)
    path = [rng.normal([0.5, -0.1, 0.35], 0.1), rng.normal([0.5, -0.15, 0.05], 0.03)]
    rest = (0.15, None, None)
    episode = scripted([rest, (0.7, path, None), rest, (0.15, None, GRIP), (0.3, None, None)])
    quaternions = np.tile(TILT.as_quat(), (len(episode.pose), 1))
    return replace(episode, pose=replace(episode.pose, quaternions=quaternions))


def record(node, arm, episode):
    arm.hand, since = hands_of(episode, 1)[0], arm.cycle
    spin_until(node, lambda: arm.cycle > since + 60)  # until a follower has caught up
    if leader := getattr(arm, "leader", None):  # it is optional, so no start waits for it
        spin_until(node, leader.get_subscription_count, 60)
    spin_until(node, lambda: call(node, "start").success, 60)
    arm.play(episode, speed=1.5)
    assert call(node, "save").success


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Records `count` episodes of `reach` under a profile, unless a test before has done so."""
    folders = {}

    def folder_of(node, robot, count=1):
        if robot not in folders or len(open_dataset(folders[robot])) < count:
            folder = tmp_path_factory.mktemp(robot)
            with (
                STAND_INS[robot]() as arm,
                start_node("collector", dataset=str(folder), robot=robot),
            ):
                for seed in range(count):
                    record(node, arm, reach(seed))
            folders[robot] = folder
        return folders[robot]

    return folder_of


def assert_same_motion(pose, gripper, expected):
    ends = [0, -1]
    assert pose.positions[ends] == pytest.approx(expected.pose.positions[ends], abs=1e-3)
    assert (Rotation.from_quat(pose.quaternions) * TILT.inv()).magnitude().max() < 1e-6
    assert gripper.closure[ends] == pytest.approx([0, GRIP], abs=0.005)
    assert np.diff(gripper.closure).min() >= 0  # no other joint has slipped in


def test_the_same_motion_as_an_arx_and_as_a_ur_has_the_same_h_g(ros_node, recorded):
    arx, ur = (audit(recorded(ros_node, robot, 4)) for robot in ("arx_x5", "ur5e"))
    assert arx.scored == ur.scored == 4
    assert arx.h_g == pytest.approx(ur.h_g, abs=0.01)


@pytest.mark.parametrize("robot", STAND_INS)
def test_a_profile_gives_back_the_motion_of_its_arm(ros_node, recorded, robot):
    episode = clean_episode(open_dataset(recorded(ros_node, robot)).load("0"))
    assert_same_motion(episode.pose, episode.gripper, reach(0))
    if robot in ("arx_x5", "arx_x5_2025"):
        assert_same_motion(episode.commanded_pose, episode.commanded_gripper, reach(0))
    else:
        assert episode.commanded_pose is episode.commanded_gripper is None


@pytest.mark.parametrize(
    "robot", [n for n in shipped_profiles() if n.startswith(("arx", "ur")) and n not in STAND_INS]
)
def test_every_other_profile_differs_from_a_tested_one_in_name_only(robot):
    tested = re.sub(r"ur\d+e", "ur5e", robot.replace("arx_r5", "arx_x5"))
    assert tested in STAND_INS
    assert load_profile(robot) == load_profile(tested).model_copy(update={"name": robot})


def test_a_joint_that_is_not_published_is_named(ros_node, tmp_path):
    with Ur("2f140"), start_node("collector", dataset=str(tmp_path), robot="ur5e"):
        latest(ros_node, topics.STATUS, lambda status: "finger_joint" in "".join(status.problems))
        refusal = call(ros_node, "start")
    assert not refusal.success
    assert "'robotiq_85_left_knuckle_joint'" in refusal.message


def test_transforms_latched_before_and_a_best_effort_camera_started_after_both_arrive(
    ros_node, tmp_path
):
    (tmp_path / "tf.yaml").write_text(
        "name: tf\nframe: world\npose: {topic: /tf, tf: {base: world, tool: tool}}\n"
        "gripper: {topic: /joint_states, joint: finger, open: 0, closed: 1}\n"
        "cameras: {wrist: {topic: /wrist/color/image_raw}}"
    )
    dataset, robot = str(tmp_path / "data"), str(tmp_path / "tf.yaml")
    with TfArm() as arm, start_node("collector", dataset=dataset, robot=robot):
        latest(ros_node, topics.STATUS, lambda status: len(status.problems) == 1)
        refusal = call(ros_node, "start")
        with Camera():
            record(ros_node, arm, reach(0))
    assert not refusal.success
    assert "wrist (/wrist/color/image_raw): nothing publishes it" in refusal.message

    episode = open_dataset(tmp_path / "data").load("0")
    offset = TfArm.MOUNT + TILT.apply(TfArm.TOOL)
    assert episode.pose.positions[0] == pytest.approx(HOME + offset)
    assert episode.pose.positions[-1] == pytest.approx(reach(0).pose.positions[-1] + offset)
    camera = episode.cameras["wrist"]
    assert len(camera) > 1
    assert next(camera.read([0]))[0, 0] == pytest.approx([255, 0, 0], abs=3)
