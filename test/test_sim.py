# ruff: noqa: E402
import gc
from functools import cache, reduce
from math import pi

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

mujoco = pytest.importorskip("mujoco", reason="needs the sim extra")

from geoentropy_ros import geometric_entropy
from geoentropy_ros.episodes.settings import Settings
from geoentropy_ros.episodes.transits import segment
from geoentropy_ros.experiments.evaluation import Still, run_trials
from geoentropy_ros.sim.arms import ARMS
from geoentropy_ros.sim.demonstrator import Demonstrator, demonstrate
from geoentropy_ros.sim.hand import MAX_RADIUS_M, Diversity
from geoentropy_ros.sim.profile import sim_profile
from geoentropy_ros.sim.scene import Spot
from geoentropy_ros.sim.simulation import START_POSITION, WORKSPACE, Simulation
from geoentropy_ros.sim.tasks import TASKS

DOWN = (1, 0, 0, 0)

# The makers' classical Denavit-Hartenberg tables, which the simulator is not built from: a fixed
# first row, then (angle offset, d, a, alpha) per joint. Sources: Universal Robots' "DH parameters
# for calculations of kinematics and dynamics", UFACTORY's "Kinematic and Dynamic Parameters of
# xArm 7", and Kinova's Gen3 user guide, which rounds, and leaves out two offsets of 0.2 mm.
DH_TABLES = {
    "ur5e": [
        (pi, 0, 0, 0),  # ROS's base_link faces the other way
        (0, 0.1625, 0, pi / 2),
        (0, 0, -0.425, 0),
        (0, 0, -0.3922, 0),
        (0, 0.1333, 0, pi / 2),
        (0, 0.0997, 0, -pi / 2),
        (0, 0.0996, 0, 0),
    ],
    "xarm7": [
        (0, 0, 0, 0),
        (0, 0.267, 0, -pi / 2),
        (0, 0, 0, pi / 2),
        (0, 0.293, 0.0525, pi / 2),
        (0, 0, 0.0775, pi / 2),
        (0, 0.3425, 0, pi / 2),
        (0, 0, 0.076, -pi / 2),
        (0, 0.097, 0, 0),
    ],
    "gen3": [
        (0, 0, 0, pi),
        (0, -(0.1564 + 0.1284), 0, pi / 2),
        (pi, -(0.0054 + 0.0064), 0, pi / 2),
        (pi, -(0.2104 + 0.2104), 0, pi / 2),
        (pi, -(0.0064 + 0.0064), 0, pi / 2),
        (pi, -(0.2084 + 0.1059), 0, pi / 2),
        (pi, 0, 0, pi / 2),
        (pi, -(0.1059 + 0.0615), 0, pi),
    ],
}


@cache
def shared(robot="ur5e", task="pick"):
    return Simulation(robot, task)


def fresh(robot="ur5e", task="pick", seed=0):
    shared(robot, task).reset(seed)
    return shared(robot, task)


def dh_transform(angle, row):
    offset, d, a, alpha = row
    turn = angle + offset
    transform = np.eye(4)
    transform[:3, :3] = Rotation.from_euler("ZX", [turn, alpha]).as_matrix()
    transform[:3, 3] = a * np.cos(turn), a * np.sin(turn), d
    return transform


def go(simulation, position, closure, seconds=1.0, quaternion=DOWN):
    for between in np.linspace(simulation.pose()[0], position, round(seconds * 50)):
        simulation.command(between, quaternion, closure)
        simulation.advance(0.02)
    simulation.advance(0.4)


def grasp(simulation, spot):
    simulation.scene.put("cube", spot)
    go(simulation, spot.at(0.1), 0)
    go(simulation, spot.at(0.02), 0)
    go(simulation, spot.at(0.02), 1, 0.2)


def red_pixel(image):
    rows, columns = np.nonzero(image[..., 0] > 3 * image[..., 1:].max(axis=2).astype(int))
    return np.array([rows.mean(), columns.mean()]) + 0.5


@pytest.mark.parametrize("robot", ARMS)
@given(angles=st.lists(st.floats(-pi, pi), min_size=7, max_size=7))
def test_the_flange_is_where_the_makers_dh_table_puts_it(robot, angles):
    simulation, table = shared(robot), DH_TABLES[robot]
    simulation.data.qpos[: len(table) - 1] = angles[: len(table) - 1]
    mujoco.mj_kinematics(simulation.model, simulation.data)
    expected = reduce(np.matmul, map(dh_transform, [0, *angles], table))
    flange = simulation.data.body("flange")
    assert flange.xpos == pytest.approx(expected[:3, 3], abs=1e-3 if robot == "gen3" else 1e-9)
    assert flange.xmat == pytest.approx(expected[:3, :3].ravel(), abs=1e-9)


@pytest.mark.parametrize("robot", ARMS)
def test_the_arm_starts_at_the_start_pose_and_reaches_a_tilted_one(robot):
    simulation = fresh(robot)
    assert np.hstack(simulation.pose()) == pytest.approx([*START_POSITION, *DOWN], abs=1e-4)
    wanted = Rotation.from_rotvec([0.3, -0.4, 0.8]) * Rotation.from_quat(DOWN)
    simulation.command((0.5, -0.2, 0.15), -3 * wanted.as_quat(), 1)
    simulation.advance(1.5)
    position, quaternion = simulation.pose()
    assert position == pytest.approx((0.5, -0.2, 0.15), abs=5e-4)
    assert (wanted * Rotation.from_quat(quaternion).inv()).magnitude() < 2e-3
    assert simulation.closure() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("robot", ARMS)
@pytest.mark.parametrize("target", [(1.5, 0.3, 0.3), (0.45, 0, -0.3), (1e300, 0, 0)])
def test_an_unreachable_target_leaves_the_arm_calm_and_able_to_return(robot, target):
    simulation = fresh(robot)
    lower, upper = np.transpose([joint.limits for joint in ARMS[robot].joints])
    simulation.command(target, DOWN, 0)
    simulation.advance(4)
    before = simulation.pose()[0]
    simulation.advance(0.1)
    assert simulation.pose()[0] == pytest.approx(before, abs=0.005)
    assert before[2] > -0.01
    assert (
        np.abs(simulation.joint_angles() - (lower + upper) / 2) < (upper - lower) / 2 + 0.02
    ).all()
    simulation.command(START_POSITION, DOWN, 0)
    simulation.advance(3)
    assert simulation.pose()[0] == pytest.approx(START_POSITION, abs=2e-3)


@pytest.mark.parametrize(
    "command",
    [((np.nan, 0, 0), DOWN, 0), (START_POSITION, (0, 0, 0, 0), 0), (START_POSITION, DOWN, np.inf)],
)
def test_a_command_that_is_no_pose_is_refused(command):
    with pytest.raises(ValueError, match="Not a pose"):
        fresh().command(*command)


def test_time_keeps_up_with_steps_of_any_length():
    simulation = fresh()
    for _ in range(90):
        simulation.advance(1 / 30)
    assert simulation.time == 3


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("robot", ARMS)
def test_the_demonstrator_succeeds_and_a_still_arm_does_not(robot, task):
    simulation = shared(robot, task)
    assert all(trial.success for trial in run_trials(simulation, Demonstrator(), 3, seed=1))
    (still,) = run_trials(simulation, Still(), 1, seed=1)
    assert (still.success, still.duration_s) == (False, simulation.task.time_limit_s)


@pytest.mark.parametrize("task", TASKS)
def test_a_motion_for_another_layout_seldom_succeeds(task):
    class Blind(Demonstrator):
        def start(self, simulation):
            super().start(fresh("gen3", task, seed=simulation.rng.integers(1000)))

    trials = run_trials(shared("ur5e", task), Blind(), 8, seed=0)
    assert sum(trial.success for trial in trials) <= 2


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("radius_m", [0, MAX_RADIUS_M])
def test_plans_are_gentle_brisk_and_inside_the_workspace(task, radius_m):
    demonstrator = Demonstrator(Diversity(radius_m))
    for seed in range(25):
        demonstrator.start(fresh(task=task, seed=seed))
        pose, turns = demonstrator.pose, Rotation.from_quat(demonstrator.pose.quaternions)
        speeds = np.linalg.norm(np.diff(pose.positions, axis=0), axis=1) * 50
        assert speeds.max() < 0.23
        assert (turns[1:] * turns[:-1].inv()).magnitude().max() * 50 < 0.95
        assert ((WORKSPACE[0] <= pose.positions) & (pose.positions <= WORKSPACE[1])).all()
        assert pose.t[-1] < 0.75 * TASKS[task].time_limit_s
        idle = (speeds < 0.005) & (np.abs(np.diff(demonstrator.gripper.closure)) < 1e-3)
        assert not (idle[2:] & idle[1:-1] & idle[:-2]).any()


@pytest.mark.parametrize("task", TASKS)
def test_a_demonstration_is_cut_into_its_phases(task):
    episode = demonstrate(shared(task=task), 0, Diversity(0.05), with_images=False)
    cut = segment(episode, Settings())
    assert episode.success
    assert cut.events == ("close", "open")[: len(TASKS[task].phases)]
    assert not cut.notes
    assert not any(transit.left_out for transit in cut.transits)


def test_the_detour_passes_where_r_and_k_say_and_leaves_the_layout_alone():
    simulation = fresh(seed=5)
    layout = simulation.layout
    episode = demonstrate(simulation, 5, Diversity(0.1, directions=1), with_images=False)
    assert simulation.layout == layout
    waypoint = layout["cube"].at(0.14) + np.array([0.1, 0, 0])
    assert np.linalg.norm(episode.pose.positions - waypoint, axis=1).min() < 0.01


def test_wider_detours_raise_the_geometric_entropy():
    def h_g(diversity):
        episodes = (demonstrate(shared(), seed, diversity, with_images=False) for seed in range(15))
        return geometric_entropy([segment(e, Settings()).transits[0].path for e in episodes]).h_g

    assert h_g(Diversity(0.0)) < h_g(Diversity(0.05)) < h_g(Diversity(0.12))


def test_a_seed_gives_the_same_demonstration_whatever_came_before():
    first, _, again = (
        demonstrate(shared("gen3", "pile"), seed, Diversity(0.05), with_images=False)
        for seed in (1, 2, 1)
    )
    assert np.array_equal(first.pose.positions, again.pose.positions)


def test_only_friction_holds_the_cube():
    simulation, spot = fresh(), Spot(0.45, 0.1)
    grasp(simulation, spot)
    assert simulation.closure() == pytest.approx(1 - 40 / 85, abs=0.02)
    assert not simulation.succeeded()
    go(simulation, spot.at(0.15), 1)
    assert simulation.succeeded()
    go(simulation, spot.at(0.15), 0)
    assert simulation.scene.rests_on("cube", "world")
    assert not simulation.succeeded()


@pytest.mark.parametrize(
    ("task", "goal", "height_m", "counts"),
    [
        ("push", "area", 0.022, False),
        ("place", "enclosure", 0.022, True),
        ("stack", "base_cube", 0.062, True),
    ],
)
def test_a_carried_cube_counts_once_let_go_and_never_as_pushed(task, goal, height_m, counts):
    simulation, start, end = fresh(task=task), Spot(0.4, -0.1), Spot(0.5, 0.1)
    simulation.scene.put(goal, end)
    grasp(simulation, start)
    for position in (start.at(0.12), end.at(0.12), end.at(height_m - 0.003)):
        go(simulation, position, 1)
    assert not simulation.succeeded()
    go(simulation, end.at(height_m), 0)
    assert np.abs(simulation.scene.offset("cube", goal)).max() < 0.01
    assert simulation.succeeded() == counts


def test_the_hand_camera_looks_along_the_approach_with_the_tools_x_axis_up():
    simulation = fresh()
    simulation.scene.put("cube", Spot(0.58, -0.15))
    simulation.advance(0.02)
    images = simulation.images(200)
    forward, left, depth = np.array([0.58, -0.15, 0.02]) - START_POSITION - (0.05, 0, 0.1)
    assert red_pixel(images["hand"]) == pytest.approx(
        100 + 100 * np.r_[forward, left] / depth, abs=2
    )
    row, column = red_pixel(images["third_person"])
    assert column < 100 < row  # it faces the arm


def test_the_profile_says_where_each_camera_sees_things():
    simulation = Simulation(image_size=200)
    spot = Spot(0.55, 0.1)
    simulation.scene.put("cube", spot)
    go(simulation, (0.45, 0.05, 0.2), 0, quaternion=(0.95, 0.3, 0.1, 0))
    position, quaternion = simulation.pose()
    in_base = spot.at(0.02)
    in_tool = Rotation.from_quat(quaternion).inv().apply(in_base - position)
    for name, view in sim_profile(simulation).scene.cameras.items():
        cube = in_tool if view.mount == "hand" else in_base
        x, y, z = Rotation.from_quat(view.quaternion).inv().apply(cube - view.position)
        expected = 100 + 100 * np.array([y, x]) / z / np.tan(np.radians(view.fov_deg) / 2)
        assert red_pixel(simulation.images()[name]) == pytest.approx(expected, abs=2)


@pytest.mark.parametrize("task", ["pick", "place", "push", "pile", "stack"])
def test_both_cameras_see_the_red_object_at_the_start(task):
    for seed in range(20):
        for image in fresh(task=task, seed=seed).images().values():
            assert image.shape == (96, 96, 3)
            assert (image[..., 0] > 3 * image[..., 1:].max(axis=2).astype(int)).sum() > 5


def test_simulations_do_not_disturb_each_others_pictures():
    other, simulation = Simulation("gen3", "door", 32), fresh()
    other.images()
    before = simulation.images()
    del other
    gc.collect()
    assert all(np.array_equal(before[name], image) for name, image in simulation.images().items())
