"""The prior's episodes and their pictures."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import binary_fill_holes
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from geoentropy_ros.episodes.profile import load_profile
from geoentropy_ros.errors import UserError
from geoentropy_ros.prior import render
from geoentropy_ros.prior.config import Camera, PriorConfig
from geoentropy_ros.prior.generate import prior_episode
from geoentropy_ros.prior.scene import draw_scene
from geoentropy_ros.prior.views import camera_views

SMALL = PriorConfig(image_size=(96, 128))


def changed(**changes):
    return SMALL.model_copy(update=changes)


def frames(episode, camera):
    return np.array(list(episode.cameras[camera].read(range(len(episode.pose)))))


def hue_mask(images, colour):
    """The pixels that are some tint of a colour."""
    pixels, colour = images.astype(float), np.divide(colour, np.linalg.norm(colour))
    return pixels @ colour > 0.999 * np.linalg.norm(pixels, axis=-1) + 1e-9


def test_a_seed_and_an_index_decide_everything():
    first = prior_episode(4, SMALL)
    again = prior_episode(4, PriorConfig.model_validate_json(SMALL.model_dump_json()))
    assert np.array_equal(first.pose.positions, again.pose.positions)
    assert np.array_equal(frames(first, "hand"), frames(again, "hand"))
    for other in (prior_episode(7, SMALL), prior_episode(4, changed(seed=1))):
        assert not np.allclose(first.pose.positions[0], other.pose.positions[0])


def test_one_frame_is_rendered_without_the_rest(monkeypatch):
    whole, calls, splat = frames(prior_episode(2, SMALL), "third_person"), [], render.splat
    monkeypatch.setattr(render, "splat", lambda *given: calls.append(1) or splat(*given))
    camera = prior_episode(2, SMALL).cameras["third_person"]
    assert not calls
    assert list(camera.read([])) == []
    (image,) = camera.read([5])
    assert len(calls) == 1
    assert (image.shape, image.dtype) == ((96, 128, 3), np.uint8)
    assert np.array_equal(image, whole[5])


@given(st.integers(0, 10_000), st.sampled_from(["hand", "third_person"]))
def test_the_object_is_drawn_where_a_pinhole_camera_sees_it(index, camera):
    config = changed(ablation="no_hand", image_size=(240, 320))
    scene, view = draw_scene(index, config), camera_views(config)[camera]
    optical = scene.steps.hand[-1] @ view.pose if view.on_hand else view.pose
    pose = np.linalg.solve(optical, scene.steps.solid[-1])
    x, y, depth = (scene.solid.cloud.points @ pose[:3, :3].T + pose[:3, 3]).T
    expected = np.column_stack([y, x]) / depth[:, None] * view.focal_px + [120, 160]
    (image,) = prior_episode(index, config).cameras[camera].read([len(scene.steps.hand) - 1])
    mask = hue_mask(image, scene.solid.colour)
    dot_px = max(1, scene.solid.cloud.dot_m * view.focal_px / depth.min())
    assert cKDTree(expected).query(np.argwhere(mask) + 0.5)[0].max() < dot_px
    inside = ((expected > 0) & (expected < [240, 320])).all(axis=1)
    assert cKDTree(np.argwhere(mask) + 0.5).query(expected[inside])[0].max() < 1.5 * dot_px
    assert mask.sum() >= 0.99 * binary_fill_holes(mask).sum()


def test_the_nearer_body_hides_the_farther():
    """The hand ends a pick on top of the object, so which of them shows depends on the side."""
    index = next(i for i in range(0, 90, 3) if draw_scene(i, SMALL).solid.form == "cylinder")
    scene = draw_scene(index, SMALL)
    hand, foot = scene.steps.hand[-1, :3, 3], scene.steps.solid[-1, :3, 3]
    assert hand[:2] == pytest.approx(foot[:2])
    above = Camera(name="top", position=(*hand[:2], 0.5), quaternion=(1, 0, 0, 0), fov_deg=20)
    below = Camera(name="under", position=(*hand[:2], -0.4), quaternion=(0, 0, 0, 1), fov_deg=20)
    episode = prior_episode(index, changed(cameras=(above, below)))
    top, under = (frames(episode, name)[-1, 48, 64] for name in ("top", "under"))
    assert top.tolist() == [225, 225, 225]
    assert hue_mask(under, scene.solid.colour)


@pytest.mark.parametrize("index", range(3))
def test_each_ablation_changes_only_its_own_part(index):
    plain, scene = prior_episode(index, SMALL), draw_scene(index, SMALL)
    black, no_hand, random = (
        prior_episode(index, changed(ablation=name))
        for name in ("black", "no_hand", "random_motion")
    )
    for episode in (black, no_hand):
        assert np.array_equal(episode.pose.positions, plain.pose.positions)
    assert frames(black, "hand").shape == frames(plain, "hand").shape
    assert not any(frames(black, camera).any() for camera in black.cameras)

    assert np.array_equal(frames(no_hand, "hand"), frames(plain, "hand"))
    assert frames(plain, "third_person").min(axis=-1).max() > 200
    assert frames(no_hand, "third_person").min(axis=-1).max() < 150

    wandering = draw_scene(index, changed(ablation="random_motion"))
    assert random.task == "random"
    assert wandering.solid.colour == scene.solid.colour
    assert np.allclose(wandering.steps.solid, scene.steps.solid[0])
    assert not np.allclose(random.pose.positions[-1], plain.pose.positions[-1], atol=0.01)

    ball = draw_scene(index, changed(ablation="spheres")).solid
    distances = np.linalg.norm(ball.cloud.points - [0, 0, ball.radius], axis=1)
    assert distances == pytest.approx(ball.radius, rel=0.01)


@pytest.mark.parametrize(("robot", "axis"), [("generic", 2), ("ur5e", 2), ("arx_x5", 0)])
def test_poses_are_in_the_robots_own_tool_frame(robot, axis):
    config = PriorConfig.for_robot(load_profile(robot))
    for index in range(0, 30, 3):
        pose, scene = prior_episode(index, config).pose, draw_scene(index, config)
        assert ((pose.quaternions[1:] * pose.quaternions[:-1]).sum(axis=1) > 0.99).all()
        assert (pose.positions > config.workspace.low).all()
        assert (pose.positions < config.workspace.high).all()
        to_object = (
            scene.steps.solid[0, :3, 3] + [0, 0, scene.solid.height / 2] - pose.positions[-1]
        )
        approach = Rotation.from_quat(pose.quaternions[-1]).as_matrix()[:, axis]
        assert approach @ to_object > 0.95 * np.linalg.norm(to_object)


@pytest.mark.parametrize("forward", [(1, 0), (-1, 0), (0, 1), (0, -1), (-1, -1), (-1, 1)])
@pytest.mark.parametrize("axis", ["z", "x"])
def test_episodes_agree_on_the_quaternions_sign(forward, axis):
    middle = np.r_[np.multiply(forward, 0.5), 0.1]
    config = PriorConfig.like(middle - 0.1, middle + 0.1, {}, 10, approach_axis=axis)
    starts = np.array([prior_episode(i, config).pose.quaternions[0] for i in range(0, 30, 3)])
    assert (starts @ starts[0] > 0.8).all()


def test_the_default_hand_rests_pointing_down():
    assert prior_episode(0, SMALL).pose.quaternions[0] == pytest.approx([1, 0, 0, 0], abs=0.25)


def test_like_follows_the_data():
    pitched = Rotation.from_euler("y", 0.9).as_quat()
    sizes = {"Wrist_left": (48, 64), "front": (60, 80), "side": (60, 80)}
    config = PriorConfig.like([0.1, -0.2, -0.1], [0.4, 0.2, 0.2], sizes, 30, pitched, seed=5)
    assert (config.approach_axis, config.seed) == ("x", 5)
    assert config.workspace.low == (0.05, -0.25, -0.12)
    assert [camera.on_hand for camera in config.cameras] == [True, False, False]
    episode = prior_episode(0, config)
    assert np.diff(episode.pose.t) == pytest.approx(1 / 30)
    assert episode.pose.quaternions[0] @ pitched > 0.97
    assert {name: frames(episode, name).shape[1:3] for name in episode.cameras} == sizes
    assert not np.array_equal(frames(episode, "front"), frames(episode, "side"))
    assert PriorConfig.like([0, 0, 0], [0.3, 0.3, 0.3], {}, 10, [1, 0, 0, 0]).approach_axis == "z"


def test_a_workspace_in_millimetres_is_refused():
    with pytest.raises(UserError, match="in metres"):
        PriorConfig.like([300, -250, 0], [650, 250, 350], {}, 10)
