"""H_G with its interval and every influence, against one SVD per left-out transit.

Usage: OMP_NUM_THREADS=1 ./run python benchmarks/influence.py [--transits 1000]
"""

import argparse
import time
import timeit

import numpy as np

from geoentropy_ros.entropy.measure import GeometricEntropy
from geoentropy_ros.entropy.shapes import align

TARGET_RATIO = 100


def noisy_bezier_shapes(count: int, rng: np.random.Generator) -> np.ndarray:
    s = np.linspace(0, 1, 50)[:, None]
    basis = np.hstack([(1 - s) ** 3, 3 * s * (1 - s) ** 2, 3 * s**2 * (1 - s), s**3])
    controls = np.linspace([0.4, 0, 0.2], [0, 0, 0], 4) + rng.normal(0, 0.05, (count, 4, 3))
    return align(basis @ controls + rng.normal(0, 2e-4, (count, 50, 3)))


def h_g_by_svd(descriptors: np.ndarray) -> float:
    singular = np.linalg.svd(descriptors - descriptors.mean(axis=0), compute_uv=False)
    variances = singular[singular > 0] ** 2 / (len(descriptors) - 1)
    shares = variances / variances.sum()
    return float(np.log(variances.sum()) - shares @ np.log(shares))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transits", type=int, default=1000)
    count = parser.parse_args().transits
    shapes = noisy_bezier_shapes(count, np.random.default_rng(0))
    descriptors = shapes.reshape(count, -1)

    # Processor time, so that other work on the machine favours neither side.
    runs = timeit.repeat(lambda: GeometricEntropy(shapes), timer=time.process_time, number=5)
    ours_s = float(np.median(runs)) / 5
    start = time.process_time()
    left_out = [h_g_by_svd(np.delete(descriptors, i, axis=0)) for i in range(count)]
    svd_s = time.process_time() - start

    difference = np.abs(GeometricEntropy(shapes).leave_one_out - left_out).max()
    print(f"{count} transits")
    print(f"one SVD per left-out transit  {svd_s * 1000:10.1f} ms")
    print(f"geoentropy_ros                {ours_s * 1000:10.1f} ms")
    print(f"ratio                         {svd_s / ours_s:10.0f} x (target {TARGET_RATIO} at 1000)")
    print(f"largest difference            {difference:10.0e}")


if __name__ == "__main__":
    main()
