"""`trials run` in a pseudo-terminal, over DDS, against act_policy and the stand-in ARX."""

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
from stand_ins.commanded import CommandedArx
from trial_folders import checkpoint, planned

from geoentropy_ros.datasets.formats import open_dataset
from geoentropy_ros.datasets.recorded import episode_folders
from geoentropy_ros.experiments.trials.log import read_history
from geoentropy_ros.experiments.trials.plan import create_folder, make_plan

RUN = [sys.executable, "-c", "from geoentropy_ros.cli import main; main()", "trials", "run"]


class Operator:
    def __init__(self, rig, keyboard, process):
        self.rig, self.keyboard, self.process = rig, keyboard, process
        self.screen, self._read_to = b"", 0

    def press(self, key):
        def is_offered():
            while select.select([self.keyboard], [], [], 0)[0]:
                self.screen += os.read(self.keyboard.fileno(), 4096)
            assert self.process.poll() is None
            return f"[{key}]".encode() in self.screen[self._read_to :]

        spin_until(self.rig.node, is_offered, 60)
        self._read_to = len(self.screen)
        self.keyboard.write(key.encode())

    def start_trial(self):
        for key in "ohg":
            self.press(key)
        arm = self.rig.arm
        np.testing.assert_allclose(arm.hand.position, HOME.position, atol=1e-3)
        spin_until(self.rig.node, lambda: self.rig.statuses[-1].mode == "running")
        spin_until(self.rig.node, lambda: abs(arm.hand.position[1] - HOME.position[1]) > 0.01)


@contextmanager
def operator_of(rig, folder):
    keyboard, terminal = pty.openpty()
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
            print(operator.screen.decode())


def test_a_whole_run_with_each_way_of_ending_it(ros_node, tmp_path):
    folder = tmp_path / "trials"
    with policy_rig(ros_node, CommandedArx(), tmp_path) as rig:
        speeds, script = {"alpha": 0.03, "beta": -0.03}, json.loads(rig.file.read_text())
        for name, speed in speeds.items():
            checkpoint(tmp_path / name, rig.robot, {"wrist": (48, 64)})
            changed = script | {"velocity": [0, speed, 0]}
            (tmp_path / name / "script.json").write_text(json.dumps(changed))
        folders, robot = [tmp_path / name for name in speeds], str(tmp_path / "robot.yaml")
        create_folder(folder, make_plan(folders, robot, 1, seed=0, phases=["reach"]))
        spin_until(ros_node, lambda: rig.statuses and not rig.statuses[-1].problems, 60)

        with operator_of(rig, folder) as operator:
            operator.start_trial()
            operator.keyboard.write(b"s")  # stops the arm, and is no verdict
            assert "by the operator" in rig.stopped()
            operator.press("1")
            operator.start_trial()
            operator.keyboard.close()  # the terminal is lost
            assert "by the operator" in rig.stopped()
        screens = operator.screen
        with operator_of(rig, folder) as operator:
            operator.start_trial()
            operator.process.send_signal(signal.SIGKILL)
            assert "fell silent" in rig.stopped()
        with operator_of(rig, folder) as operator:
            for verdict in "vs":
                operator.start_trial()
                operator.keyboard.write(b" ")
                operator.press(verdict)
        assert operator.process.returncode == 0

    history = read_history(folder)
    assert [(a.trial, a.outcome, a.phase, a.episode) for a in history.attempts] == [
        (1, "failure", "reach", "0"),
        *((2, "void", None, episode) for episode in "123"),
        (2, "success", None, "4"),
    ]
    assert history.attempts[0].stop_reason == "stopped by the operator"
    assert list(episode_folders(folder / "rollouts", "discarded")) == ["3"]
    episodes = list(open_dataset(folder / "rollouts"))
    assert [episode.success for episode in episodes] == [False, True]
    for episode, trial in zip(episodes, history.trials, strict=True):
        side = np.sign(list(speeds.values())[trial.checkpoint])
        for track in (episode.pose, episode.commanded_pose):
            assert side * (track.positions[-1, 1] - HOME.position[1]) > 0.009
        assert len(episode.cameras["wrist"].t) > 0
    files = [path for path in (folder / "rollouts").rglob("*") if path.is_file()]
    for seen in (screens, operator.screen, *(path.read_bytes() for path in files)):
        assert b"alpha" not in seen
        assert b"beta" not in seen


def test_it_does_not_run_without_a_terminal(tmp_path):
    result = subprocess.run(
        [*RUN, planned(tmp_path)], capture_output=True, start_new_session=True, check=False
    )
    assert result.returncode == 1
    assert b"There is no terminal" in result.stderr
