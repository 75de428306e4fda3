"""Runs the real act_policy node on a policy that a JSON file describes, in place of a network.

The file is the node's `checkpoint`. It is read at each inference, so a test can change it.
"""

import json
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from geoentropy_ros.nodes import act_policy

RATE_HZ, CHUNK = 10, 20


def load(file, _engine):
    file = Path(file, "script.json") if Path(file).is_dir() else Path(file)

    def script():
        return json.loads(file.read_text())

    def predict(images, state):
        now = script()
        time.sleep(now.get("delay_s", 0))
        if now.get("raises"):
            raise ZeroDivisionError("in the network")
        assert images["wrist"][0, 0].tolist() == [255, 0, 0]
        ahead = np.arange(CHUNK)[:, None] / RATE_HZ + 0.02
        chunk = np.tile(np.r_[state[:7], now.get("closure", 1.0)], (CHUNK, 1))
        chunk[:, :3] += ahead * now.get("velocity", [0.0, 0.03, 0.0])
        return chunk

    spec = SimpleNamespace(
        robot=script()["robot"],
        frame=None,
        cameras={"wrist": tuple(script().get("size", (48, 64)))},
        rate_hz=RATE_HZ,
        start_pose=script().get("start_pose"),
        workspace=SimpleNamespace(low=(0, 0, 0), high=(1, 1, 1)),
    )
    return SimpleNamespace(spec=spec, predict=predict)


if __name__ == "__main__":
    act_policy.load_policy = load
    act_policy.main()
