"""The shapes of hand paths, without timing. A path is a (L, 3) polyline [m], with z up."""

import math

import numpy as np

_POINTS = 400  # enough that a curve's corners stay far below sensor noise


def line(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    return np.array([start, end], dtype=float)


def bezier(*control_points: np.ndarray) -> np.ndarray:
    """The Bézier curve from the first control point to the last, of any degree."""
    degree = len(control_points) - 1
    u, i = np.linspace(0, 1, _POINTS)[:, None], np.arange(degree + 1)
    binomials = np.array([math.comb(degree, k) for k in range(degree + 1)])
    return (binomials * u**i * (1 - u) ** (degree - i)) @ np.array(control_points)


def curve_through(*points: np.ndarray) -> np.ndarray:
    """A smooth path by way of the points: cubic Béziers that share their tangent at each."""
    moved = np.r_[True, np.diff(points, axis=0).any(axis=1)]
    knots = np.array(points, dtype=float)[moved]
    if len(knots) < 3:
        return line(points[0], points[-1])
    legs = np.diff(knots, axis=0)
    lengths = np.linalg.norm(legs, axis=1, keepdims=True)
    headings = legs / lengths
    # The mean of both headings shrinks as the turn sharpens, so a hairpin does not overshoot.
    tangents = (headings[:-1] + headings[1:]) / 2
    arriving = knots[1:-1] - tangents * lengths[:-1] / 3
    leaving = knots[1:-1] + tangents * lengths[1:] / 3
    seconds = [(knots[0] + arriving[0]) / 2, *leaving]
    thirds = [*arriving, (leaving[-1] + knots[-1]) / 2]
    pieces = map(bezier, knots[:-1], seconds, thirds, knots[1:])
    return np.vstack([knots[0], *(piece[1:] for piece in pieces)])


def detour_waypoint(
    rng: np.random.Generator, goal: np.ndarray, radius_m: float, directions: int, height_m: float
) -> np.ndarray:
    """Draw the waypoint of an (r, k) detour (Geometric Entropy, Eq. 4).

    It lies on a level circle of `radius_m` (r), `height_m` above the goal. Its bearing from the
    x axis is one of `directions` (k) evenly spaced ones or, for k = 0, any.
    """
    turns = rng.random()  # one draw whatever k is, so that a seed fixes the rest of the scene
    if directions:
        turns = math.floor(turns * directions) / directions
    angle = 2 * math.pi * turns
    return goal + np.array([radius_m * math.cos(angle), radius_m * math.sin(angle), height_m])


def arc_lengths(path: np.ndarray) -> np.ndarray:
    """The (L,) distance [m] along a path to each of its points."""
    return np.r_[0.0, np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1))]


def points_along(path: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The (N, 3) points that lie the given shares, from 0 to 1, of a path's length along it."""
    lengths = arc_lengths(path)
    return np.column_stack([np.interp(shares * lengths[-1], lengths, axis) for axis in path.T])
