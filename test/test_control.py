from concurrent.futures import Future
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.transform import Rotation

from geoentropy_ros.control import readiness
from geoentropy_ros.control.loop import ControlLoop, Reading
from geoentropy_ros.control.operator import Operator
from geoentropy_ros.control.runner import Observation, PolicyRunner
from geoentropy_ros.episodes.deployment import Limits
from geoentropy_ros.episodes.fields import Box
from geoentropy_ros.episodes.profile import load_profile, shipped_profiles
from geoentropy_ros.errors import UserError

BOX = Box(low=(0.2, -0.3, 0.0), high=(0.7, 0.3, 0.4))
START = np.array([0.25, 0.0, 0.02, 1.0, 0, 0, 0, 0])
PERIOD_S = 0.02


class SlowWorker:
    """Answers after a delay on the test's own clock."""

    def __init__(self, delay_s):
        self.delay_s, self.now, self.jobs = delay_s, 0.0, []

    def submit(self, job):
        self.jobs.append((self.now + self.delay_s, job(), Future()))
        return self.jobs[-1][2]

    def advance_to(self, now):
        self.now = now
        while self.jobs and self.jobs[0][0] <= now:
            _, result, future = self.jobs.pop(0)
            future.set_result(result)


def drive(predict, periods, *, worker=None, lag=1.0, limits=None):
    """Run a policy on an arm that closes `lag` of the gap to its command in each period."""
    loop, runner = ControlLoop(BOX, limits or Limits(), 50), PolicyRunner(predict, 10, worker)
    pose, now, commands = START, 0.0, [START]

    def reading():
        return Reading(pose, observation=Observation(now, pose, dict))

    loop.run(now, reading(), runner)
    for period in periods:
        now += period
        if worker:
            worker.advance_to(now)
        if (command := loop.step(now, reading())) is not None:
            commands.append(command)
            pose = np.r_[pose[:3] + lag * (command[:3] - pose[:3]), command[3:]]
    return np.array(commands), loop, runner


def line(speed):
    return lambda _, state: state + np.outer(np.arange(1, 21) / 10, [speed, 0, 0, 0, 0, 0, 0, 0])


ANY_NUMBER = st.floats() | st.floats(-2, 2)
CHUNKS = arrays(float, st.sampled_from([(1, 8), (3, 8)]), elements=st.floats(-1, 1)) | arrays(
    float, st.sampled_from([(2, 8), (0, 8), (8,), (2, 7)]), elements=ANY_NUMBER
)


@settings(max_examples=150)
@given(
    st.lists(CHUNKS, min_size=1, max_size=6), st.lists(st.floats(0, 0.3), min_size=5, max_size=40)
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_no_policy_output_whatever_gets_past_the_limits(chunks, periods):
    outputs = iter(chunks * len(periods))
    commands, _, _ = drive(lambda *_: next(outputs), periods)
    seconds = np.minimum(periods[: len(commands) - 1], PERIOD_S)
    assert np.isfinite(commands).all()
    assert (commands[:, :3] >= BOX.low).all()
    assert (commands[:, :3] <= BOX.high).all()
    assert ((commands[:, 7] >= 0) & (commands[:, 7] <= 1)).all()
    np.testing.assert_allclose(np.linalg.norm(commands[:, 3:7], axis=1), 1)
    if len(commands) > 1:
        turns = Rotation.from_quat(commands[1:, 3:7]) * Rotation.from_quat(commands[:-1, 3:7]).inv()
        assert (turns.magnitude() <= 1.0 * seconds + 1e-7).all()
        assert (
            np.linalg.norm(np.diff(commands[:, :3], axis=0), axis=1) <= 0.25 * seconds + 1e-9
        ).all()


@pytest.mark.parametrize("delay_s", [0.1, 0.15, 0.2])
def test_slow_inference_on_a_lagging_arm_gives_no_gap_and_never_pulls_back(delay_s):
    commands, loop, runner = drive(line(0.1), [PERIOD_S] * 150, worker=SlowWorker(delay_s), lag=0.3)
    steps = np.diff(commands[:, 0])
    assert (loop.mode, runner.underruns, len(steps)) == ("running", 0, 150)
    assert steps[30:].min() > 0.5 * steps[30:].mean()
    assert steps[30:].mean() == pytest.approx(0.1 * PERIOD_S, rel=0.25)


def test_an_underrun_is_counted_and_a_long_one_disarms():
    _, loop, runner = drive(line(0.01), [PERIOD_S] * 250, worker=SlowWorker(1.1))
    assert loop.mode == "running"
    assert runner.underruns > 0
    _, loop, _ = drive(line(0.01), [PERIOD_S] * 300, worker=SlowWorker(3.0))
    assert "inference takes longer" in loop.reason


def test_chunks_that_alternate_between_q_and_minus_q_do_not_turn_the_tool():
    signs = iter([1, -1] * 50)
    commands, _, _ = drive(
        lambda *_: np.tile(START * np.r_[1, 1, 1, [next(signs)] * 4, 1], (9, 1)), [PERIOD_S] * 100
    )
    np.testing.assert_allclose(commands, np.tile(START, (101, 1)), atol=1e-12)


def test_a_policy_that_waits_for_ever_or_never_ends_is_stopped():
    assert "stalled" in drive(line(0.0), [PERIOD_S] * 500)[1].reason
    assert (
        "time limit" in drive(line(0.05), [PERIOD_S] * 100, limits=Limits(duration_s=1))[1].reason
    )


def test_the_hold_pose_is_taken_once_and_never_from_an_old_reading():
    for age_s, expected_x in ((0.0, 0.26), (0.3, None)):
        commands, loop, _ = drive(line(0.1), [PERIOD_S] * 20)
        loop.stop(0.4, Reading(np.r_[0.26, START[1:]], age_s), "test")
        holds = [loop.step(0.4 + i / 50, Reading(START + i / 100)) for i in range(1, 20)]
        assert {hold[0] for hold in holds[:9]} == {expected_x or commands[-1, 0]}
        assert holds[-1] is None


def test_a_checkpoint_for_other_cameras_or_another_frame_is_named():
    spec = SimpleNamespace(robot="ur5e", frame="base_link", cameras={"wrist": (4, 4)})
    frame, cameras = readiness.mismatches(spec, load_profile("ur5e"))
    assert "'base_link', not 'base'" in frame
    assert "cameras wrist, and the profile has none" in cameras


@pytest.mark.parametrize("name", [name for name in shipped_profiles() if "sim" not in name])
def test_no_real_arm_ships_with_a_confirmed_workspace(name):
    deploy = load_profile(name).deploy
    assert deploy is None or (deploy.workspace, deploy.tool_offset) == (None, None)


def test_hitting_the_keyboard_stops_the_arm_and_never_starts_it():
    typed = {0.0: ["g"], 0.06: ["g"], 0.5: ["o"], 2.0: ["h", "g"], 4.0: ["g"]}
    presses = iter(typed.values())
    operator = Operator(SimpleNamespace(read=lambda repeating: next(presses)))
    requests = [operator.request(now, is_moving=now == 0) for now in typed]
    assert requests == ["stop", None, None, None, "start"]


def test_a_program_that_was_frozen_does_not_carry_on():
    assert "stood still for 1.0 s" in drive(line(0.1), [PERIOD_S] * 5 + [1.0])[1].reason


def test_the_tool_stays_in_the_arms_range_of_angles():
    tilted = np.r_[START[:3], Rotation.from_euler("y", 1.6).as_quat(), 0]
    loop, level = ControlLoop(BOX, Limits(rpy_rad=1.3), 50), np.r_[START[:3], 0, 0, 0, 1, 0]
    loop.return_to(0, Reading(level), tilted)
    for step in range(1, 400):
        loop.step(step * PERIOD_S, Reading(loop.command))
    assert "would turn past 1.3 rad" in loop.reason
    assert Rotation.from_quat(loop.command[3:7]).magnitude() == pytest.approx(1.3, abs=0.01)


@pytest.mark.parametrize(
    ("commanded", "measured", "kept"),
    [(1.0, 0.4, 1.0), (1.0, 0.0, 0.0), (None, 0.95, 1.0), (None, 0.4, None), (0.0, 0.6, None)],
)
def test_arming_never_drops_what_the_gripper_holds(commanded, measured, kept):
    loop, reading = ControlLoop(BOX, Limits(), 50), Reading(np.r_[START[:7], measured])
    loop.command = None if commanded is None else np.r_[START[:7], commanded]
    if kept is None:
        with pytest.raises(UserError, match="may be holding"):
            loop.return_to(0, reading, START)
        loop.release(0, reading)
        for step in range(1, 250):
            loop.step(step * PERIOD_S, reading)
        assert "does not move as told" in loop.reason
    else:
        loop.return_to(0, reading, START)
        assert loop.step(PERIOD_S, reading)[7] == kept
