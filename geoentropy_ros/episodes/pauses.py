"""Where a hand halts or turns sharply, whatever its pace and its sensor's rate."""

import numpy as np

from geoentropy_ros.episodes.episode import PoseTrack

_WINDOW_S = 0.2  # over which speed is taken, so that noise adds little to it
_STILL_SHARE = 0.1  # of the speed at which the hand covers most ground
_MIN_PAUSE_S = 0.15  # and the window's edges make that a halt of about 0.3 s
_MIN_TURN_DEG = 75.0
_CHORD_SHARE = 0.05  # of the motion's extent: the stretch on either side that shows a turn
_MIN_PART_SHARE = 0.2  # of the motion's extent: the least path between two cuts


def positions_at(pose: PoseTrack, t: np.ndarray) -> np.ndarray:
    return np.stack([np.interp(t, pose.t, axis) for axis in pose.positions.T], axis=1)


def moving_speeds(pose: PoseTrack) -> np.ndarray:
    """The speed [m/s] at each sample of a clean track, and 0 where the hand is all but still."""
    ahead, behind = (positions_at(pose, pose.t + side * _WINDOW_S / 2) for side in (1, -1))
    speeds = np.linalg.norm(ahead - behind, axis=1) / _WINDOW_S
    if not speeds.any():
        return speeds
    ordered = np.sort(speeds)
    covered = np.cumsum(ordered)
    typical = ordered[np.searchsorted(covered, covered[-1] / 2)]
    return np.where(speeds > _STILL_SHARE * typical, speeds, 0.0)


def runs(marked: np.ndarray) -> np.ndarray:
    """The first and the last index of each run of True, as (K, 2)."""
    return np.flatnonzero(np.diff(np.r_[False, marked, False])).reshape(-1, 2) - [0, 1]


def find_pauses_and_turns(pose: PoseTrack, min_reach_m: float) -> list[float]:
    """The times at which to cut a motion, ascending. The longest pauses come before any turn."""
    speeds = moving_speeds(pose)
    arc = np.cumsum(speeds * np.diff(pose.t, prepend=pose.t[0]))
    extent = float(np.linalg.norm(np.ptp(pose.positions, axis=0)))
    least = max(min_reach_m, _MIN_PART_SHARE * extent)

    stills = runs(speeds == 0)
    durations = pose.t[stills[:, 1]] - pose.t[stills[:, 0]]
    longest = np.argsort(-durations, kind="stable")[: np.count_nonzero(durations >= _MIN_PAUSE_S)]
    pauses = stills[longest].sum(axis=1) // 2
    turns = _turns(pose, arc, max(min_reach_m / 2, _CHORD_SHARE * extent))

    is_free = (arc >= least) & (arc <= arc[-1] - least)
    cuts = []
    for row in (*pauses.tolist(), *turns.tolist()):
        if is_free[row]:
            cuts.append(float(pose.t[row]))
            is_free[slice(*np.searchsorted(arc, [arc[row] - least, arc[row] + least]))] = False
    return sorted(cuts)


def _turns(pose: PoseTrack, arc: np.ndarray, chord_m: float) -> np.ndarray:
    """The samples at which the path turns sharply, the sharpest first."""
    before, after = (
        side * (positions_at(pose, np.interp(arc + side * chord_m, arc, pose.t)) - pose.positions)
        for side in (-1, 1)
    )
    lengths = np.linalg.norm(before, axis=1) * np.linalg.norm(after, axis=1)
    dots = np.einsum("ij,ij->i", before, after)
    cosines = np.divide(dots, lengths, out=np.ones(len(arc)), where=lengths > 0)
    sharp = np.count_nonzero(cosines < np.cos(np.radians(_MIN_TURN_DEG)))
    return np.argsort(cosines, kind="stable")[:sharp]
