"""The search for a subset of episodes with a wanted H_G. A subset is a mask over the episodes."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from geoentropy_ros.entropy.jackknife import Estimate, weighted_average
from geoentropy_ros.entropy.spectrum import Scatter, spectrum

CLOSE_ENOUGH = 0.002

_MAX_STEPS = 150  # of one descent
_MIN_GAIN = 1e-5
_CENTRES = 200  # that are tried for the tightest cluster
# A small pool has few swaps to choose from and each is cheap, so it is searched harder.
_EFFORT, _MIN_TRIES, _MAX_TRIES = 1000, 3, 24


class Pool:
    """The episodes to choose from: per phase, (n, D) descriptors and their episodes' indices."""

    def __init__(
        self, descriptors: Sequence[np.ndarray], members: Sequence[np.ndarray], episodes: int
    ) -> None:
        self._phases = [
            (_in_own_span(points), rows)
            for points, rows in zip(descriptors, members, strict=True)
            if len(rows) > 1
        ]
        self._episodes = episodes
        self._tries = int(np.clip(_EFFORT // episodes, _MIN_TRIES, _MAX_TRIES))

    def estimate(self, chosen: np.ndarray) -> Estimate:
        """The subset's H_G, and each episode's influence on it: 0 for those outside."""
        spectra = [spectrum(points[chosen[rows]]) for points, rows in self._phases]
        return weighted_average(
            [Estimate(found.h_g, found.influences) for found in spectra],
            [rows[chosen[rows]] for _, rows in self._phases],
            self._episodes,
        )

    def with_each(self, chosen: np.ndarray) -> np.ndarray:
        """Per episode outside the subset: the H_G that it would have with that one."""
        sums, counts = np.zeros(self._episodes), np.zeros(self._episodes)
        for points, rows in self._phases:
            inside, outside = points[chosen[rows]], ~chosen[rows]
            values, sizes = np.zeros(self._episodes), np.zeros(self._episodes)
            if len(inside) > 1 and len(rows) < self._episodes:  # some lack this phase
                values[:], sizes[:] = spectrum(inside).h_g, len(inside)
            if len(inside):
                values[rows[outside]] = Scatter(inside).with_each(points[outside])
                sizes[rows[outside]] = len(inside) + 1
            sums += sizes * values
            counts += sizes
        return np.divide(sums, counts, out=np.full(self._episodes, np.nan), where=counts > 0)

    def nearest(self, keep: int, target: float, *also_from: np.ndarray) -> np.ndarray:
        """The best subset found of `keep` episodes. An infinite target asks for an extreme."""
        best, least = self._first(np.arange(self._episodes), keep), math.inf
        for start in (*also_from, *islice(self._starts(keep, target), self._tries)):
            chosen, miss = self._descend(start, target)
            if miss < least:
                best, least = chosen, miss
            if _arrived(least, target) or keep == self._episodes:
                break
        return best

    def _first(self, order: np.ndarray, count: int) -> np.ndarray:
        chosen = np.zeros(self._episodes, dtype=bool)
        chosen[order[:count]] = True
        return chosen

    def _starts(self, keep: int, target: float) -> Iterator[np.ndarray]:
        """A fair sample first, so that a target near the whole's H_G keeps the whole's mix."""
        rng = np.random.default_rng(0)
        clusters = self._clusters(keep, rng.permutation(self._episodes)[:_CENTRES])
        while True:
            yield (sample := self._first(rng.permutation(self._episodes), keep))
            if target < math.inf and not self.estimate(sample).value < target:
                yield from islice(clusters, 2)

    def _clusters(self, keep: int, centres: np.ndarray) -> Iterator[np.ndarray]:
        """The episodes nearest to each centre, the tightest cluster first."""
        distances = np.zeros((len(centres), self._episodes))
        for points, rows in self._phases:
            filled = np.zeros((self._episodes, points.shape[1]))  # 0 is the mean shape
            filled[rows] = points
            norms = np.einsum("ij,ij->i", filled, filled)
            squares = norms[centres, None] + norms - 2 * filled[centres] @ filled.T
            distances += squares / (norms.mean() or 1.0)
        spreads = np.partition(distances, keep - 1)[:, :keep].sum(axis=1)
        for centre in np.argsort(spreads):
            yield self._first(np.argsort(distances[centre]), keep)

    def _descend(self, chosen: np.ndarray, target: float) -> tuple[np.ndarray, float]:
        """Swap episodes in and out while that helps: many at a time, and at last one by one."""
        now = self.estimate(chosen)
        miss, batch = float(_miss(now.value, target)), min(chosen.sum(), (~chosen).sum())
        for _ in range(_MAX_STEPS if batch else 0):
            if _arrived(miss, target):
                break
            for swapped in self._swaps(chosen, now, target, batch):
                then = self.estimate(swapped)
                if (smaller := float(_miss(then.value, target))) < miss - _MIN_GAIN:
                    batch = 2 * int((swapped & ~chosen).sum())
                    chosen, now, miss = swapped, then, smaller
                    break
            else:
                break
        return chosen, miss

    def _swaps(
        self, chosen: np.ndarray, now: Estimate, target: float, batch: int
    ) -> Iterator[np.ndarray]:
        direction = -1 if now.value > target else 1
        inside, outside = np.flatnonzero(chosen), np.flatnonzero(~chosen)
        leaving = inside[np.argsort(direction * now.influences[inside])]
        joining = outside[np.argsort(-direction * self.with_each(chosen)[outside])]
        batch = min(batch, len(leaving), len(joining))
        while batch > 1:
            swapped = chosen.copy()
            swapped[leaving[:batch]], swapped[joining[:batch]] = False, True
            yield swapped
            batch //= 2
        # Near a target the smallest steps are the useful ones, and they come last in the ranking.
        ranked = np.r_[leaving[: self._tries], leaving[self._tries :: len(leaving) // 8 + 1]]
        for index in ranked:
            swapped = chosen.copy()
            swapped[index] = False
            swapped[outside[_miss(self.with_each(swapped)[outside], target).argmin()]] = True
            yield swapped


def _miss(h_g: float | np.ndarray, target: float) -> np.ndarray:
    """Smaller is better. A subset without an H_G is the worst."""
    with np.errstate(invalid="ignore"):
        miss = np.abs(h_g - target) if math.isfinite(target) else -np.sign(target) * h_g
    return np.where(np.isfinite(h_g), miss, np.inf)


def _arrived(miss: float, target: float) -> bool:
    return math.isfinite(target) and miss <= CLOSE_ENOUGH


def _in_own_span(points: np.ndarray) -> np.ndarray:
    """The same points, centred, in no more dimensions than there are points."""
    centred = points - points.mean(axis=0)
    return np.linalg.qr(centred.T)[1].T if len(points) < points.shape[1] else centred
