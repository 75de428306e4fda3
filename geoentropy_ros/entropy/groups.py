"""One phase's score split by operator or by day, and whether a group takes another route."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from geoentropy_ros.entropy.jackknife import Estimate
from geoentropy_ros.entropy.measure import GeometricEntropy

MIN_TRANSITS = 5  # in a group, and outside it, to tell routes apart
_MAX_COMPARED = 200  # transits per group
_MIN_GAP_RATIO = 2.0
_MIN_GAP = 0.03  # root mean square along the path, as a share of the reach
_SHUFFLES = 999
_SIGNIFICANCE = 0.01


@dataclass(frozen=True, eq=False)
class Group:
    label: str
    n: int
    estimate: Estimate  # H_G of the group's own transits
    other_route: bool


def split(shapes: np.ndarray, labels: Sequence[str]) -> list[Group]:
    """Score (M, T, 3) aligned shapes by their labels, in the order in which those first appear."""
    members: dict[str, list[int]] = {}
    for row, label in enumerate(labels):
        members.setdefault(label, []).append(row)
    compared = [rows[:: -(-len(rows) // _MAX_COMPARED)] for rows in members.values()]
    apart = _other_routes([shapes[rows] for rows in compared])
    if apart and all(apart):  # someone's route has to be the usual one
        apart[int(np.argmax([len(rows) for rows in members.values()]))] = False
    return [
        Group(label, len(rows), GeometricEntropy(shapes[rows]).estimate, other_route)
        for (label, rows), other_route in zip(members.items(), apart, strict=True)
    ]


def _other_routes(groups: list[np.ndarray]) -> list[bool]:
    if len(groups) < 2:
        return [False] * len(groups)
    shapes = np.concatenate(groups)
    # What is left beside the straight line is the operator's doing, and not the placement's.
    ramp = np.linspace(1, 0, shapes.shape[1])[:, None]
    routes = (shapes - ramp * shapes[:, :1]).reshape(len(shapes), -1) / np.sqrt(len(ramp))
    squares = (routes**2).sum(axis=1)
    distances = np.sqrt((squares[:, None] + squares - 2 * routes @ routes.T).clip(min=0))
    np.fill_diagonal(distances, np.inf)
    owners = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    return [_keeps_apart(distances, owners == index) for index in range(len(groups))]


def _keeps_apart(distances: np.ndarray, inside: np.ndarray) -> bool:
    """Whether a group lies far from all other transits, and more so than chance would have it.

    Nearest neighbours, unlike means, also tell a middle route from a left and a right one. The gap
    is set against the looser side, so that being steadier or less steady is no other route.
    """
    if min(inside.sum(), (~inside).sum()) < MIN_TRANSITS:
        return False

    def spacing(rows: np.ndarray, columns: np.ndarray) -> float:
        return float(np.median(distances[np.ix_(rows, columns)].min(axis=1)))

    gap = spacing(inside, ~inside)
    if gap < _MIN_GAP or any(
        gap < _MIN_GAP_RATIO * spacing(side, side) for side in (inside, ~inside)
    ):
        return False
    # A permutation test on how many transits have their two nearest on their own side.
    nearest = np.argpartition(distances, 2, axis=1)[:, :2]
    shuffled = np.random.default_rng(0).permuted(np.tile(inside, (_SHUFFLES, 1)), axis=1)
    sides = np.vstack([inside, shuffled])
    alike = (sides[:, nearest] == sides[:, :, None]).sum(axis=(1, 2))
    return bool(np.mean(alike >= alike[0]) <= _SIGNIFICANCE)
