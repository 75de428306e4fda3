"""Predicted against actual episodes to the band, for simulated operators.

    ./run python benchmarks/guidance.py [SEEDS]

Each operator records some episodes their own way. Then a band of ±0.2 is set, away from their
score. One follows the suggested paths with a wandering error, which is not of the form that the
forecast assumes; another carries on as before, for twice the predicted number of episodes.
"Revised" is the forecast after 8 episodes, which knows by how much those missed their paths.
Last comes how often the second of two operators is said to take another route.
"""

import sys
import time
from pathlib import Path

import numpy as np
from machine import hardware

sys.path.append(str(Path(__file__).parents[1] / "test"))

from operators import Operator, in_base_frame, transits

from geoentropy_ros.entropy.groups import split
from geoentropy_ros.entropy.guidance.band import Band
from geoentropy_ros.entropy.guidance.forecast import episodes_to_go
from geoentropy_ros.entropy.shapes import align

SEEDS = int(sys.argv[1]) if sys.argv[1:] else 4
REVISED_AFTER, PAIRS = 8, 1000
# Episodes so far, the operator's variety [m], the band's distance, and the hand's error [m].
CASES = [
    (30, 0.01, +1.2, 0.015),
    (100, 0.01, +1.2, 0.015),
    (30, 0.10, -0.9, 0.015),
    (100, 0.10, -0.9, 0.015),
    (200, 0.10, -0.4, 0.015),
    (30, 0.10, -0.9, 0.005),
    (30, 0.10, -0.9, 0.025),
]


def trial(seed, count, variety_m, distance, error_m):
    rng = np.random.default_rng(seed)
    past = in_base_frame(transits(rng, count, variety_m, error_m=error_m))
    middle = past.entropy.h_g_corrected + distance
    band, started = Band(middle - 0.2, middle + 0.2), time.process_time()
    predicted = episodes_to_go(past, band)
    cpu_s, most = time.process_time() - started, int(2 * min(predicted, 300))
    follower = Operator(rng, past, band, error_m)
    for _ in range(REVISED_AFTER):
        follower.record()
    revised = REVISED_AFTER + episodes_to_go(follower.past, band, follower.misses_m)
    ignoring = Operator(rng, past, band, error_m, habit_m=variety_m).episodes_to_band(most)
    return predicted, revised, follower.episodes_to_band(2 * most), ignoring, cpu_s


def ratios(values):
    return "{1:.2f} ({0:.2f}-{2:.2f})".format(*np.percentile(values, [0, 50, 100]))


def alarms(side_m, varieties_m):
    rng = np.random.default_rng(0)
    first = align(transits(rng, 1000, varieties_m[0]))
    second = align(transits(rng, 1000, varieties_m[1], side_m))
    count = 0
    for sizes in rng.integers(5, 40, (PAIRS, 2)):
        drawn = [
            rng.choice(s, n, replace=False) for s, n in zip((first, second), sizes, strict=True)
        ]
        groups = split(np.concatenate(drawn), ["a"] * sizes[0] + ["b"] * sizes[1])
        count += any(group.other_route for group in groups)
    return count


def main():
    print(hardware())
    print("so far  band  error | predicted actual | actual/predicted | actual/revised   | ignoring")
    for case in CASES:
        predicted, revised, actual, ignoring, cpu_s = np.transpose(
            [trial(s, *case) for s in range(SEEDS)]
        )
        print(
            f"{case[0]:6} {case[2]:+5.1f} {case[3] * 1000:3.0f} mm | {np.median(predicted):9.0f} "
            f"{np.median(actual):6.0f} | {ratios(actual / predicted)} | "
            f"{ratios(actual / revised)} | "
            f"{np.isfinite(ignoring).sum()} of {SEEDS} (forecast: {np.median(cpu_s):.1f} s)",
            flush=True,
        )
    for what, side_m, varieties_m in [
        ("the same route", 0, (0.02, 0.02)),
        ("the same route, 5 times as loosely", 0, (0.02, 0.1)),
        ("a route 10 cm aside", 0.1, (0.02, 0.02)),
        ("a route 15 cm aside", 0.15, (0.02, 0.02)),
    ]:
        print(f"{what}: named in {alarms(side_m, varieties_m)} of {PAIRS} pairs")


if __name__ == "__main__":
    main()
