"""Whether the fast inference path acts as plain torch does, for a policy of the simulated UR5e.

Both run the same trials, and their actions are compared on what the fast path saw in its own.
Usage: ./run python benchmarks/act_precision.py CHECKPOINT [--task pick] [--trials 50]
"""

import argparse

import numpy as np
from machine import hardware

from geoentropy_ros.experiments.evaluation import run_trials
from geoentropy_ros.experiments.policy_controller import PolicyController
from geoentropy_ros.policy.inference import Policy, load_policy
from geoentropy_ros.sim.simulation import Simulation

SEED = 100
COMPARED_EVERY = 10  # observations


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("checkpoint")
    options.add_argument("--task", default="pick")
    options.add_argument("--trials", type=int, default=50)
    given = options.parse_args()
    fast, plain = load_policy(given.checkpoint), load_policy(given.checkpoint, "torch")
    seen = []

    def remembering(*inputs: np.ndarray) -> np.ndarray:
        seen.append(inputs)
        return fast.network(*inputs)

    print(hardware())
    outcomes, simulation = [], Simulation("ur5e", given.task)
    for policy in (Policy(fast.spec, remembering, fast.engine), plain):
        trials = run_trials(simulation, PolicyController(policy), given.trials, SEED)
        outcomes.append([trial.success for trial in trials])
        print(f"{policy.engine}: {sum(outcomes[-1])} of {given.trials} succeeded", flush=True)
    print(f"Trials that ended differently: {np.not_equal(*outcomes).sum()}")

    errors = np.abs([fast.network(*x) - plain.network(*x) for x in seen[::COMPARED_EVERY]])
    millimetres = 1000 * np.linalg.norm(
        (errors * fast.spec.statistics.action_std)[..., :3], axis=-1
    )
    print(
        f"Over {len(errors)} chunks, the largest error is {errors.max():.1e} standard deviations; "
        f"in position it is {millimetres.max():.2f} mm, and {millimetres.mean():.2f} mm on average."
    )


if __name__ == "__main__":
    main()
