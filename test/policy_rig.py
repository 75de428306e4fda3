"""act_policy in a process of its own, against a stand-in arm and camera."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import yaml
from ros_helpers import call, spin_until
from scipy.spatial.transform import Rotation
from stand_ins.commanded import TOOL_M, CommandedArx
from stand_ins.driver import Hand
from stand_ins.others import Camera

from geoentropy_ros.nodes import topics

HOME = Hand((0.3, -0.1, 0.2), tuple(Rotation.from_euler("xyz", [0.2, 0.9, -0.3]).as_quat()))
BOX = {"low": [0.1, -0.3, 0.05], "high": [0.5, 0.6, 0.4]}
# Ages that a busy test machine keeps to; a fault that is injected lasts longer.
PATIENT = {"pose_age_s": 1.5, "image_age_s": 2.0, "stall_s": 60}


class PolicyRig:
    def __init__(self, node, arm, folder):
        self.node, self.arm, self.file = node, arm, folder / "policy.json"
        self.is_arx = isinstance(arm, CommandedArx)
        self.robot = "arx_x5_2025" if self.is_arx else "ur5e"
        self.statuses = []
        topics.POLICY_STATUS.subscribe(node, self.statuses.append)
        self.script()

    def script(self, **fields):
        script = {
            "robot": self.robot,
            "start_pose": [*HOME.position, *HOME.quaternion, 0],
            **fields,
        }
        self.file.with_suffix(".new").write_text(json.dumps(script))
        self.file.with_suffix(".new").replace(self.file)

    def call(self, action):
        return call(self.node, f"policy/{action}")

    def refusal(self, words):
        spin_until(self.node, lambda: words in self.call("start").message, 60)

    def start(self):
        """Start a run, and wait until the arm moves."""
        spin_until(self.node, lambda: self.call("start").success, 60)
        self.arm.targets.clear()
        self.statuses.clear()
        spin_until(self.node, lambda: len(self.arm.targets) > 15 and self.arm.grips[-1:] == [1])

    def disarmed(self):
        """Wait for the node to disarm, and return its reason."""
        spin_until(self.node, lambda: self.statuses and self.statuses[-1].mode == "disarmed")
        return self.statuses[-1].reason

    def stopped(self):
        """The same, once it has also sent nothing for a second."""
        self.disarmed()
        spin_until(self.node, self.arm.is_silent)
        return self.disarmed()

    def steps(self):
        """The distances between successive targets."""
        return np.linalg.norm(np.diff([t.position for t in self.arm.targets], axis=0), axis=1)


@contextmanager
def policy_rig(
    node,
    arm,
    folder,
    *parameters,
    confirmed=True,
    popen=None,
    limits=PATIENT,
    tool_m=TOOL_M,
    hand=HOME,
):
    rig = PolicyRig(node, arm, folder)
    offset = {} if rig.is_arx else {"position": [0, 0, tool_m]}
    deploy = {"limits": limits, **({"workspace": BOX, "tool_offset": offset} if confirmed else {})}
    profile = {"extends": rig.robot, "cameras": {"wrist": {"topic": "/wrist/color/image_raw"}}}
    (folder / "robot.yaml").write_text(yaml.safe_dump({**profile, "deploy": deploy}))
    arm.hand = hand
    command = [sys.executable, Path(__file__).with_name("scripted_policy.py"), "--ros-args"]
    for parameter in (f"robot:={folder}/robot.yaml", f"checkpoint:={rig.file}", *parameters):
        command += ["-p", parameter]
    with arm, Camera() as rig.camera:
        rig.process = subprocess.Popen(command, start_new_session=True, **(popen or {}))
        try:
            yield rig
        finally:
            rig.process.send_signal(signal.SIGINT)
            rig.process.wait(30)
