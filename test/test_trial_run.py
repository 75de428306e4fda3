"""`trials run` in a pseudo-terminal, over DDS, against act_policy and the stand-in arms."""

import fcntl
import json
import os
import pty
import select
import signal
import subprocess
import sys
import termios
from contextlib import contextmanager

import numpy as np
import pytest

pytest.importorskip("rclpy")

from policy_rig import HOME, policy_rig
from ros_helpers import spin_until
from stand_ins.commanded import CommandedArx, CommandedUr
from trial_folders import checkpoint, planned

from geoentropy_ros.datasets.formats import open_dataset
from geoentropy_ros.datasets.recorded import episode_folders
from geoentropy_ros.experiments.trials.log import Log, read_history
from geoentropy_ros.experiments.trials.plan import create_folder, make_plan

QUICK_KEYS = "from geoentropy_ros.nodes import trial_client; trial_client._QUIET_S = 0.25"
MAIN = f"{QUICK_KEYS}; from geoentropy_ros.cli import main; main()"
RUN = [sys.executable, "-c", MAIN, "trials", "run"]


class Operator:
    def __init__(self, rig, keyboard, process):
        self.rig, self.keyboard, self.process = rig, keyboard, process
        self.screen, self._read_to = b"", 0

    def read_screen(self):
        while not self.keyboard.closed and select.select([self.keyboard], [], [], 0)[0]:
            self.screen += os.read(self.keyboard.fileno(), 4096)
        return self.screen

    def press(self, key):
        def is_offered():
            assert self.process.poll() is None
            return f"[{key}]".encode() in self.read_screen()[self._read_to :]

        spin_until(self.rig.node, is_offered, 60)
        self._read_to = len(self.screen)
        self.keyboard.write(key.encode())

    def start_trial(self):
        """Returns the side to which the arm goes."""
        for key in "ohg":
            self.press(key)
        arm = self.rig.arm
        np.testing.assert_allclose(arm.hand.position, HOME.position, atol=1e-3)
        spin_until(self.rig.node, lambda: self.rig.statuses[-1].mode == "running")
        spin_until(self.rig.node, lambda: abs(arm.hand.position[1] - HOME.position[1]) > 0.01)
        return np.sign(arm.hand.position[1] - HOME.position[1])


@contextmanager
def operator_of(rig, folder):
    keyboard, terminal = pty.openpty()
    spin_until(rig.node, lambda: rig.statuses and not rig.statuses[-1].problems, 60)
    with os.fdopen(keyboard, "r+b", 0) as keyboard, os.fdopen(terminal, "r+b", 0) as terminal:
        process = subprocess.Popen(
            [*RUN, folder],
            **dict.fromkeys(("stdin", "stdout", "stderr"), terminal),
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(terminal, termios.TIOCSCTTY, 0),
        )
        operator = Operator(rig, keyboard, process)
        try:
            yield operator
            process.wait(60)
        finally:
            process.kill()
            print(operator.read_screen().decode())


def plan_one_round(rig, root, speeds):
    """Each checkpoint moves the arm sideways, at its own speed."""
    script = json.loads(rig.file.read_text())
    for name, speed in speeds.items():
        checkpoint(root / name, rig.robot, {"wrist": (48, 64)})
        (root / name / "script.json").write_text(json.dumps(script | {"velocity": [0, speed, 0]}))
    folders, robot = [root / name for name in speeds], str(root / "robot.yaml")
    create_folder(root / "trials", make_plan(folders, robot, 1, seed=0, phases=["reach"]))
    return root / "trials"


def test_a_blind_run_stops_the_arm_however_it_ends(ros_node, tmp_path):
    with policy_rig(ros_node, CommandedArx(), tmp_path) as rig:
        folder = plan_one_round(rig, tmp_path, {"alpha": 0.03, "beta": -0.03})
        with operator_of(rig, folder) as first:
            sides = [first.start_trial()]
            first.keyboard.write(b"s")  # stops the arm, and is no verdict
            assert "by the operator" in rig.disarmed()
            first.press("1")
            sides.append(first.start_trial())
            first.keyboard.close()  # the terminal is lost
            assert "by the operator" in rig.stopped()
        with operator_of(rig, folder) as second:
            sides.append(second.start_trial())
            second.process.send_signal(signal.SIGKILL)
            assert "fell silent" in rig.stopped()

    Log(folder).close()  # as the next run does
    history = read_history(folder)
    assert [(a.trial, a.outcome, a.phase, a.episode) for a in history.attempts] == [
        (1, "failure", "reach", "0"),
        *((2, "void", None, episode) for episode in "12"),
    ]
    assert sides == [(1, -1)[history.trials[index].checkpoint] for index in (0, 1, 1)]
    assert history.attempts[0].stop_reason == "stopped by the operator"
    (episode,) = open_dataset(folder / "rollouts")
    assert not episode.success
    for track in (episode.pose, episode.commanded_pose):
        assert sides[0] * (track.positions[-1, 1] - HOME.position[1]) > 0.009
    assert len(episode.cameras["wrist"].t) > 0
    files = [*folder.glob("rollouts/episodes/*/*"), *folder.glob("rollouts/*.yaml")]
    for seen in (first.screen, second.screen, *(path.read_bytes() for path in files)):
        assert b"alpha" not in seen
        assert b"beta" not in seen


def test_a_ur_carries_on_after_a_protective_stop_and_a_wrong_verdict(ros_node, tmp_path):
    with policy_rig(ros_node, CommandedUr(), tmp_path) as rig:
        folder = plan_one_round(rig, tmp_path, {"alpha": 0.03})
        with operator_of(rig, folder) as operator:
            operator.start_trial()
            rig.arm.report("safety_mode", mode=3)
            assert "protective" in rig.disarmed()
            rig.arm.report("safety_mode", mode=1)
            operator.press("v")
            operator.start_trial()
            operator.keyboard.write(b" ")
            for key in "fusq":
                operator.press(key)
        assert operator.process.returncode == 0

    stopped, changed = read_history(folder).attempts
    assert (stopped.outcome, "protective" in stopped.stop_reason) == ("void", True)
    assert (changed.outcome, changed.changed_from) == ("success", "failure")
    assert list(episode_folders(folder / "rollouts", "discarded")) == ["0"]
    (episode,) = open_dataset(folder / "rollouts")
    assert (episode.id, episode.success) == ("1", True)


def test_it_does_not_run_without_a_terminal(tmp_path):
    result = subprocess.run(
        [*RUN, planned(tmp_path)], capture_output=True, start_new_session=True, check=False
    )
    assert result.returncode == 1
    assert b"There is no terminal" in result.stderr
