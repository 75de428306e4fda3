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


def curve_through(start: np.ndarray, waypoint: np.ndarray, end: np.ndarray) -> np.ndarray:
    """A smooth path by way of `waypoint`: two cubic Béziers that share their tangent there."""
    before, after = np.linalg.norm(waypoint - start), np.linalg.norm(end - waypoint)
    if before == 0 or after == 0:
        return line(start, end)
    # The mean of both headings shrinks as the turn sharpens, so a hairpin does not overshoot.
    tangent = ((waypoint - start) / before + (end - waypoint) / after) / 2
    arriving, leaving = waypoint - tangent * before / 3, waypoint + tangent * after / 3
    first = bezier(start, (start + arriving) / 2, arriving, waypoint)
    second = bezier(waypoint, leaving, (leaving + end) / 2, end)
    return np.vstack([first, second[1:]])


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
