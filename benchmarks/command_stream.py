"""act_policy's command stream when inference takes five control periods.

    ./run python benchmarks/command_stream.py

The real node drives the tests' stand-in ARX along a straight line, with the default limits.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import private_node
from machine import hardware

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

from policy_rig import policy_rig
from ros_helpers import spin_until
from stand_ins.commanded import CommandedArx

PERIOD_S, SPEED_M_S, LIMIT_M_S, SECONDS = 0.02, 0.03, 0.25, 15


def main():
    node = private_node()
    with (
        tempfile.TemporaryDirectory() as folder,
        policy_rig(node, CommandedArx(), Path(folder), limits={}) as rig,
    ):
        rig.script(delay_s=5 * PERIOD_S, velocity=[0, SPEED_M_S, 0])
        rig.start()
        end = time.monotonic() + SECONDS
        spin_until(node, lambda: time.monotonic() > end)
        targets, status = list(rig.arm.targets)[10:], rig.statuses[-1]
    gaps_ms = np.diff([target.at for target in targets]) * 1000
    steps_mm = np.diff([target.position[1] for target in targets]) * 1000
    print(hardware())
    print(f"{len(targets)} commands, still {status.mode}, {status.underruns} underruns")
    print(f"interval: median {np.median(gaps_ms):.1f} ms, longest {gaps_ms.max():.1f} ms")
    print(
        f"step: {steps_mm.min():.2f} to {steps_mm.max():.2f} mm, {steps_mm.mean():.2f} on average; "
        f"the policy's own is "
        f"{SPEED_M_S * PERIOD_S * 1000:.2f} and the limit {LIMIT_M_S * PERIOD_S * 1000:.0f}"
    )


if __name__ == "__main__":
    main()
