"""What holds for every scene of the geometric prior, checked on the point clouds themselves."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull, cKDTree
from scipy.spatial.transform import Rotation

from geoentropy_ros.episodes.profile import load_profile
from geoentropy_ros.prior import poses
from geoentropy_ros.prior.config import PriorConfig
from geoentropy_ros.prior.motions import grasp_pose
from geoentropy_ros.prior.scene import draw_scene
from geoentropy_ros.prior.solids import FORMS, HAND_EDGE_M, Solid, draw_solid, hand_cube
from geoentropy_ros.prior.views import camera_views

SETTINGS = [
    PriorConfig(),
    PriorConfig.for_robot(load_profile("ur5e")),
    PriorConfig.for_robot(load_profile("arx_x5")),
    PriorConfig(approach_axis="x", rest_quaternion=(0, 0, 0, 1), image_size=(96, 48), rate_hz=30),
    PriorConfig.like([0, 0.5, 0.8], [0, 0.5, 0.8], {}, 5),  # the smallest workspace, on a bench
]
seeds = st.integers(0, 2**32)


@st.composite
def scenes(draw, motions=("pick", "place", "push"), ablations=(None, "spheres")):
    changes = {"seed": draw(seeds), "motions": motions}
    changes["ablation"] = draw(st.sampled_from(ablations))
    config = draw(st.sampled_from(SETTINGS)).model_copy(update=changes)
    return draw_scene(draw(st.integers(0, 1000)), config), config


def moved(points, pose):
    return points @ pose[:3, :3].T + pose[:3, 3]


@given(seeds)
def test_a_cloud_covers_its_convex_surface_with_outward_normals(seed):
    solid = draw_solid(np.random.default_rng(seed))
    points, normals = solid.cloud.points, solid.cloud.normals
    assert points[:, 2].min() == pytest.approx(0, abs=5e-4)
    assert np.linalg.norm(normals, axis=1) == pytest.approx(1)
    # No point lies beyond the tangent plane of another.
    beyond = (points @ normals[::7].T).max(axis=0) - (points * normals).sum(axis=1)[::7]
    assert beyond.max() < 1e-9
    assert ConvexHull(points).area / len(points) < 0.0032**2


def test_every_form_comes_whole_and_truncated():
    solids = [draw_scene(index, PriorConfig()).solid for index in range(90)]
    assert {(s.form, s.truncated) for s in solids} == set(product(FORMS, [False, True]))
    assert len({s.height for s in solids}) == len(solids)


@given(scenes(ablations=(None, "spheres", "random_motion")))
def test_the_cube_enters_neither_object_nor_floor(drawn):
    scene, config = drawn
    floor, points = config.workspace.low[2], scene.solid.cloud.points
    faces = ConvexHull(points).equations
    for hand, solid in zip(scene.steps.hand, scene.steps.solid):
        cube = moved(hand_cube().points, hand)
        assert cube[:, 2].min() >= floor
        assert moved(points, solid)[:, 2].min() >= floor - 1e-9
        in_hand = moved(points, np.linalg.solve(hand, solid))
        assert np.abs(in_hand).max(axis=1).min() > HAND_EDGE_M / 2
        middle = np.linalg.solve(solid, hand[:, 3])
        assert (faces @ middle).max() > 0  # nor is the cube wholly inside


@given(scenes(ablations=(None, "random_motion")))
def test_the_hand_moves_smoothly(drawn):
    scene, config = drawn
    hand = scene.steps.hand
    speeds = np.linalg.norm(np.diff(hand[:, :3, 3], axis=0), axis=1) * config.rate_hz
    rotations = Rotation.from_matrix(hand[:, :3, :3])
    assert rotations.as_matrix() == pytest.approx(hand[:, :3, :3])
    assert speeds.max() <= 0.15 + 1e-9
    assert (rotations[1:] * rotations[:-1].inv()).magnitude().max() * config.rate_hz <= 1.2 + 1e-9


@given(scenes(motions=("pick",)))
def test_pick_goes_straight_to_a_grasp_across_the_least_width(drawn):
    scene, _ = drawn
    hand, solid, closure = scene.steps
    assert scene.marker is None
    assert (solid == solid[0]).all()
    assert closure.tolist() == [0] * (len(hand) - 1) + [1]
    assert hand[:, :3, 3] == pytest.approx(np.linspace(hand[0, :3, 3], hand[-1, :3, 3], len(hand)))
    rotations = Rotation.from_matrix(hand[:, :3, :3])
    turns = (rotations[1:] * rotations[:-1].inv()).as_rotvec()
    assert np.ptp(turns, axis=0).max() < 1e-9

    points = moved(scene.solid.cloud.points, solid[0])
    angles = np.radians(np.arange(180))
    widths = np.ptp(points[:, :2] @ [np.cos(angles), np.sin(angles)], axis=0)
    in_hand = moved(points, np.linalg.inv(hand[-1]))
    assert np.ptp(in_hand[:, 1]) < widths.min() + 0.002
    assert np.abs(in_hand.max(axis=0) + in_hand.min(axis=0))[:2].max() / 2 < 0.005  # centred
    assert 0 < in_hand[:, 2].min() - HAND_EDGE_M / 2 < 0.02  # just ahead of the cube


def test_grasps_come_mostly_from_above_and_else_from_the_arms_side():
    config = PriorConfig(motions=("pick",))
    approaches = np.array([draw_scene(i, config).steps.hand[-1, :3, 2] for i in range(300)])
    level = approaches[np.abs(approaches[:, 2]) < 1e-9]
    assert (approaches[:, 2] < -0.999).sum() + len(level) == 300
    assert 0 < len(level) < 60
    assert level[:, 0].min() >= 0.5


@pytest.mark.parametrize(
    ("start", "approach"),
    [((0.45, 0, 0.3), (0, 0, -1)), ((0.3, 0, 0.1), (1, 0, 0)), ((0.7, 0, 0.1), (0, 0, -1))],
)
def test_the_grasp_is_off_the_nearest_slender_face_that_the_arm_can_reach(start, approach):
    outline = np.array([[0.04, 0.015], [-0.04, 0.015], [-0.04, -0.015], [0.04, -0.015]])
    profile = np.array([[0, 0], [1, 0], [1, 0.08], [0, 0.08]])
    brick = Solid("prism", False, outline, profile, 0.0, (1, 0, 0))
    hand = poses.pose(np.array(start), np.diag([1, -1, -1]))
    grasp = grasp_pose(brick, poses.pose(np.array([0.5, 0, 0]), np.eye(3)), hand, np.eye(3)[0])
    assert grasp[:3, 2] == pytest.approx(approach)
    assert grasp[:3, 1] == pytest.approx([0, -1, 0])


@given(scenes(motions=("place",)))
def test_place_lifts_with_a_rigid_hold_and_then_releases(drawn):
    scene, config = drawn
    hand, solid, closure = scene.steps
    assert np.ptp(np.linalg.solve(hand, solid), axis=0).max() < 1e-9
    assert closure.tolist() == [0] + [1] * (len(hand) - 2) + [0]
    assert solid[:, 2, 3].max() > config.workspace.low[2] + 0.08
    assert solid[:, 2, 2] == pytest.approx(1)  # upright throughout
    # The object moves only between two steps with the gripper closed.
    assert solid[0] == pytest.approx(solid[1])
    assert solid[-1] == pytest.approx(solid[-2])


@given(scenes(motions=("push",)))
def test_push_slides_the_object_ahead_of_an_open_hand(drawn):
    scene, _ = drawn
    hand, solid, closure = scene.steps
    contact = np.flatnonzero(np.abs(solid - solid[0]).max(axis=(1, 2)))[0] - 1
    assert contact > 0
    assert not closure.any()
    assert np.ptp(np.linalg.solve(hand, solid)[contact:], axis=0).max() < 1e-9
    assert np.ptp(solid[:, :3, :3], axis=0).max() == 0
    ahead, shift = (solid[0] - hand[contact])[:2, 3], (solid[-1] - solid[0])[:2, 3]
    assert ahead / np.linalg.norm(ahead) == pytest.approx(shift / np.linalg.norm(shift))


@given(scenes(motions=("place", "push")))
def test_the_object_ends_on_its_marker_and_starts_off_it(drawn):
    scene, config = drawn
    marker = moved(scene.solid.shadow().points, scene.marker)
    first, last = (moved(scene.solid.cloud.points, pose) for pose in scene.steps.solid[[0, -1]])
    assert marker[:, 2] == pytest.approx(config.workspace.low[2])
    assert last[:, 2].min() == pytest.approx(config.workspace.low[2], abs=5e-4)
    assert cKDTree(marker[:, :2]).query(last[:, :2])[0].max() < 0.005
    assert cKDTree(last[:, :2]).query(marker[:, :2])[0].max() < 1e-9
    assert cKDTree(marker[:, :2]).query(first[:, :2])[0].min() > 0


def test_the_smallest_workspace_has_room_for_object_and_marker():
    config = SETTINGS[-1].model_copy(update={"rate_hz": 1})
    for index in range(1, 500, 3):
        scene = draw_scene(index, config)
        assert np.linalg.norm((scene.marker - scene.steps.solid[0])[:3, 3]) > 2 * scene.solid.radius


def share_in_view(points, optical, view):
    x, y, depth = moved(points, np.linalg.inv(optical)).T
    across, down = np.abs([x, y]) * view.focal_px
    return np.mean((across < view.width / 2 * depth) & (down < view.height / 2 * depth))


@given(scenes())
def test_the_object_is_in_view(drawn):
    scene, config = drawn
    wrist, fixed = camera_views(config).values()
    for hand, solid in zip(scene.steps.hand, scene.steps.solid):
        assert share_in_view(moved(scene.solid.cloud.points, solid), fixed.pose, fixed) == 1
        assert share_in_view(moved(hand_cube().points, hand), fixed.pose, fixed) == 1
    points = moved(scene.solid.cloud.points, solid)
    assert share_in_view(points, hand @ wrist.pose, wrist) > 0.3


def test_the_motions_take_turns():
    motions = Counter(draw_scene(index, PriorConfig()).motion for index in range(30))
    assert motions == {"pick": 10, "place": 10, "push": 10}
