"""Success of the scripted demonstrator, and of a still arm, at every task on every arm.

Usage: OMP_NUM_THREADS=1 ./run python benchmarks/sim_tasks.py [--trials 50] [--radius 0]
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product

from machine import hardware

from geoentropy_ros.experiments.evaluation import Still, run_trials, summarise
from geoentropy_ros.sim.arms import ARMS
from geoentropy_ros.sim.demonstrator import Demonstrator
from geoentropy_ros.sim.hand import Diversity
from geoentropy_ros.sim.simulation import Simulation
from geoentropy_ros.sim.tasks import TASKS

TARGET_RATE = 0.95


def measure(pair: tuple[str, str], options: argparse.Namespace) -> tuple[int, int, float, float]:
    """Both counts of successes, the demonstrator's mean time, and its speed over real time."""
    simulation, demonstrator = Simulation(*pair), Demonstrator(Diversity(options.radius))
    start = time.process_time()
    trials = list(run_trials(simulation, demonstrator, options.trials, options.seed))
    speed = sum(trial.duration_s for trial in trials) / (time.process_time() - start)
    still = run_trials(simulation, Still(), options.still_trials, options.seed)
    scripted = summarise(trials)
    mean_s = scripted["seconds_to_success"] or float("nan")
    return scripted["successes"], sum(trial.success for trial in still), mean_s, speed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=50)
    parser.add_argument("--still-trials", type=int, default=50)
    parser.add_argument("--radius", type=float, default=0.0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--processes", type=int, default=2)
    options = parser.parse_args()

    print(hardware())
    print("arm    task   scripted    still  time to success  speed on one core")
    pairs, met = list(product(ARMS, TASKS)), True
    with ProcessPoolExecutor(options.processes) as pool:
        results = pool.map(partial(measure, options=options), pairs)
        for (robot, task), (scripted, still, mean_s, speed) in zip(pairs, results, strict=True):
            counts = f"{scripted}/{options.trials}", f"{still}/{options.still_trials}"
            print(
                f"{robot:7}{task:6}{counts[0]:>9}{counts[1]:>9}{mean_s:15.1f} s"
                f"{speed:7.0f} x real time",
                flush=True,
            )
            met = met and scripted >= TARGET_RATE * options.trials and still == 0
    print(f"target (scripted {TARGET_RATE:.0%} or more, still never): {'met' if met else 'MISSED'}")


if __name__ == "__main__":
    main()
