"""Simulated people who move a hand from a start to a target, for the tests and the benchmark."""

import numpy as np

from geoentropy_ros.entropy.guidance.corridor import Placement, Transits, corridor
from geoentropy_ros.entropy.guidance.forecast import miss_m
from geoentropy_ros.entropy.guidance.steering import suggest
from geoentropy_ros.entropy.shapes import resample
from geoentropy_ros.motion.paths import bezier

WAYPOINTS = 50
HOME, SPOT = np.array([0.3, 0.2, 0.3]), np.array([0.5, -0.15, 0.03])


def place(rng, spread_m=0.04):
    """The ends of the next transit, which the operator does not choose."""
    return HOME + rng.normal(0, 0.005, 3), SPOT + np.r_[rng.uniform(-spread_m, spread_m, 2), 0]


def own_way(rng, start, end, variety_m, side_m=0.0):
    """An arc that passes `side_m` to one side, and differs by about `variety_m` each time."""
    controls = np.linspace(start, end, 4)
    controls[1:3] += rng.normal([side_m / 0.75, 0, 0.08], variety_m, (2, 3))
    return resample(bezier(*controls), WAYPOINTS)


def by_hand(rng, path, error_m=0.015):
    """The path with a wandering error of `error_m` (root mean square), which its ends lack."""
    along = np.linspace(0, 1, len(path))
    blur = np.exp(-(((along[:, None] - np.linspace(-0.3, 1.3, 33)) / 0.15) ** 2) / 2)
    blur *= (np.minimum(1, 4 * np.minimum(along, 1 - along)))[:, None]
    blur /= np.sqrt(3 * (blur**2).sum(axis=1).mean())
    return resample(path + error_m * blur @ rng.normal(size=(33, 3)), WAYPOINTS)


def transits(rng, count, variety_m, side_m=0.0, error_m=0.015, spread_m=0.04):
    ways = (own_way(rng, *place(rng, spread_m), variety_m, side_m) for _ in range(count))
    return np.array([by_hand(rng, way, error_m) for way in ways])


def in_base_frame(paths):
    return Transits(paths, np.tile(np.eye(3), (len(paths), 1, 1)))


class Operator:
    """Adds to `past`, by following the suggestions or, given a `habit_m`, by ignoring them."""

    def __init__(self, rng, past, band, error_m=0.015, habit_m=None):
        self.rng, self.past, self.band = rng, past, band
        self.error_m, self.habit_m = error_m, habit_m
        self.misses_m = []

    def record(self):
        placement = Placement(*place(self.rng))
        way = suggested = suggest(self.past, corridor(self.past, placement), self.band)
        if self.habit_m is not None:
            way = own_way(self.rng, placement.start, placement.end, self.habit_m)
        driven = by_hand(self.rng, way, self.error_m)
        self.misses_m.append(miss_m(suggested, driven))
        self.past += in_base_frame(driven[None])

    def episodes_to_band(self, most):
        """All that this operator has recorded when the band is reached, or inf after `most`."""
        while self.past.entropy.h_g_corrected not in self.band:
            if len(self.misses_m) >= most:
                return np.inf
            self.record()
        return len(self.misses_m)
