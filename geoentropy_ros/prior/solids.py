"""The things in a scene as point clouds: the object, its marker, the hand's cube and the floor."""

import colorsys
import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from geoentropy_ros.motion.paths import arc_lengths, points_along

FORMS = ("prism", "pyramid", "cylinder", "cone", "sphere")
HAND_EDGE_M = 0.03
HAND_RADIUS_M = HAND_EDGE_M * math.sqrt(3) / 2  # the cube stays within it, however it turns
MAX_HEIGHT_M = 0.10

_SPACING_M = 0.003
_CLOSED_DOT_M = _SPACING_M * math.sqrt(2)  # leaves no gaps, however the grid is turned
_ROUND_SIDES = 64
_MARKER_COLOUR = (40, 200, 70)
_FLOOR_COLOUR = (110, 110, 110)
# Its faces along +x, +y, +z, -x, -y and -z differ, so that its orientation shows.
_HAND_COLOURS = [
    (255, 255, 255),
    (255, 205, 205),
    (150, 150, 150),
    (175, 175, 175),
    (195, 205, 255),
    (225, 225, 225),
]


class Cloud(NamedTuple):
    """Points in their body's frame, each drawn as a square dot."""

    points: np.ndarray  # (N, 3) [m]
    normals: np.ndarray  # (N, 3), outward
    colours: np.ndarray  # (N, 3) RGB
    dot_m: float


@dataclass(frozen=True, eq=False)
class Solid:
    """A convex object that stands on z = 0: an outline, scaled by a profile as it rises."""

    form: str
    truncated: bool
    outline: np.ndarray  # (sides, 2) corners [m] of its shadow, anticlockwise
    profile: np.ndarray  # (K, 2) scale and height [m], from the bottom's middle to the top's
    slope: float  # the top falls by this share of the height per metre along x
    colour: tuple[float, float, float]

    @property
    def height(self) -> float:
        return float(self.profile[-1, 1])

    @property
    def radius(self) -> float:
        return float(np.hypot(*self.outline.T).max())

    @cached_property
    def side_normals(self) -> np.ndarray:
        """The (sides, 2) outward direction of the edge that starts at each corner."""
        dx, dy = (np.roll(self.outline, -1, axis=0) - self.outline).T
        return np.column_stack([dy, -dx]) / np.hypot(dx, dy)[:, None]

    @cached_property
    def cloud(self) -> Cloud:
        meridian = self.profile * [self.radius, 1]
        count = math.ceil(arc_lengths(meridian)[-1] / _SPACING_M)
        rings, bands = _along(meridian, (np.arange(count) + 0.5) / count)
        scales, loop = rings[:, 0] / self.radius, np.vstack([self.outline, self.outline[:1]])
        counts = np.ceil(scales * arc_lengths(loop)[-1] / _SPACING_M).astype(int)
        ring = np.repeat(np.arange(count), counts)
        around = np.arange(len(ring)) + 0.5 - (np.cumsum(counts) - counts)[ring]
        rim, sides = _along(loop, around / counts[ring])
        points = np.column_stack([rim * scales[ring, None], rings[ring, 1]])

        widening, rising = np.diff(self.profile, axis=0)[bands[ring]].T
        upward = -widening * (self.side_normals * self.outline).sum(axis=1)[sides]
        normals = np.column_stack([self.side_normals[sides] * rising[:, None], upward])
        if self.slope:
            points[:, 2] *= 1 - self.slope * (points[:, 0] - self.outline[:, 0].min())
            normals[:, 0] += np.maximum(upward, 0) * self.slope * self.height
        normals /= np.sqrt(np.einsum("ij,ij->i", normals, normals))[:, None]
        # There is no light. A face keeps its own tint, so that edges show.
        tints = 0.68 + normals @ [0.16, 0.09, 0.26]
        return Cloud(points, normals, np.outer(255 * tints, self.colour), _CLOSED_DOT_M)

    def shadow(self) -> Cloud:
        """The projection of its points on the floor."""
        underside = self.cloud.points[self.cloud.normals[:, 2] < 0]
        return _flat(underside * [1, 1, 0], _MARKER_COLOUR, _CLOSED_DOT_M)


def draw_solid(rng: np.random.Generator, *, sphere_only: bool = False) -> Solid:
    """An object that a gripper can span. It takes the same draws from `rng` whatever its form."""
    form, truncated = FORMS[rng.integers(len(FORMS))], rng.random() < 0.5
    if sphere_only:
        form, truncated = "sphere", False
    sides, stretch = int(rng.integers(3, 7)), rng.uniform(1, 1.6)
    radius, height = rng.uniform(0.018, 0.035), rng.uniform(0.03, MAX_HEIGHT_M)
    kept = rng.uniform(0.55, 0.8)  # share of the height that a cut leaves
    hue = rng.uniform(0.52, 1.16) % 1  # anything but the marker's green
    colour = colorsys.hsv_to_rgb(hue, rng.uniform(0.6, 1), 1)

    if form not in ("prism", "pyramid"):
        sides, stretch = _ROUND_SIDES, 1.0
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    outline = radius * np.column_stack([stretch * np.cos(angles), np.sin(angles)])
    slope = 0.0
    if form == "sphere":
        arc = np.linspace(0, np.arccos(1 - 2 * kept) if truncated else np.pi, 25)
        wall = np.column_stack([np.sin(arc), radius * (1 - np.cos(arc))])
        wall[:, 0] /= wall[:, 0].max()
    elif form in ("pyramid", "cone"):
        wall = np.array([[1, 0], [1 - kept if truncated else 0, height]])
    else:
        wall = np.array([[1, 0], [1, height]])
        slope = (1 - kept) / np.ptp(outline[:, 0]) if truncated else 0.0
    profile = np.vstack([[0, 0], wall, [0, wall[-1, 1]]])
    return Solid(form, truncated, outline, profile, slope, colour)


@cache
def hand_cube() -> Cloud:
    ticks = np.linspace(-0.5, 0.5, round(HAND_EDGE_M / _SPACING_M) + 1)
    face = np.array([(0.5, a, b) for a in ticks for b in ticks])
    faces = [(sign, axis) for sign in (1, -1) for axis in range(3)]
    points = np.vstack([sign * np.roll(face, axis, axis=1) for sign, axis in faces])
    normals = np.repeat([sign * np.eye(3)[axis] for sign, axis in faces], len(face), axis=0)
    colours = np.repeat(_HAND_COLOURS, len(face), axis=0)
    return Cloud(points * HAND_EDGE_M, normals, colours, _CLOSED_DOT_M)


def floor_grid(half_sides_m: np.ndarray, spacing_m: float) -> Cloud:
    nx, ny = np.ceil(half_sides_m / spacing_m)
    points = spacing_m * np.mgrid[-nx : nx + 1, -ny : ny + 1, 0:1].reshape(3, -1).T
    return _flat(points, _FLOOR_COLOUR, spacing_m / 5)


def _flat(points: np.ndarray, colour: tuple[int, int, int], dot_m: float) -> Cloud:
    normals, colours = (np.broadcast_to(row, points.shape) for row in ((0.0, 0, 1), colour))
    return Cloud(points, normals, colours, dot_m)


def _along(polyline: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points at these shares of a polyline's length, and the edge that each lies on."""
    lengths = arc_lengths(polyline)
    return points_along(polyline, shares), np.searchsorted(lengths, shares * lengths[-1]) - 1
