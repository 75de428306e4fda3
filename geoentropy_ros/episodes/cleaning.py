"""Removal of samples that no arm can have produced, and of the arc length that noise adds."""

import math
from dataclasses import replace
from itertools import compress, pairwise
from typing import TypeVar

import numpy as np

from geoentropy_ros.episodes.episode import Episode, GripperTrack, PoseTrack

Track = TypeVar("Track", PoseTrack, GripperTrack)

MIN_STEP_M = 0.002
_STEP_IN_SIGMAS = 9.0  # noise alone next to never puts two samples this far apart
_JUMP_M, _JUMP_M_S = 0.03, 2.0  # a step beyond this distance plus this speed is no motion
_GLITCH_S = 0.25
_MAX_COORDINATE_M = 1e6
_QUATERNION_NORM_TOLERANCE = 0.1
_TRACKS = ("pose", "gripper", "target", "commanded_pose", "commanded_gripper")


def valid_rows(track: PoseTrack | GripperTrack) -> np.ndarray:
    """Mark the samples that are finite and, for poses, carry a unit quaternion."""
    valid = np.isfinite(track.t)
    if isinstance(track, GripperTrack):
        return valid & np.isfinite(track.closure)
    valid &= (np.abs(track.positions) < _MAX_COORDINATE_M).all(axis=1)
    if track.quaternions is not None:
        with np.errstate(all="ignore"):
            norms = np.sqrt(np.einsum("ij,ij->i", track.quaternions, track.quaternions))
        valid &= np.abs(norms - 1) < _QUATERNION_NORM_TOLERANCE
    return valid


def clean_track(track: Track) -> Track:
    """Keep the valid samples, in order of time."""
    valid = valid_rows(track)
    if not valid.all():
        track = track[valid]
    if (np.diff(track.t) < 0).any():
        track = track[np.argsort(track.t, kind="stable")]
    return track


def clean_episode(episode: Episode) -> Episode:
    """Clean every track, and note what that left out. Cleaning twice changes nothing."""
    for name in _TRACKS:
        if (track := getattr(episode, name)) is None:
            continue
        cleaned, notes = clean_track(track), episode.notes
        label = name.replace("_", " ")
        if dropped := len(track) - len(cleaned):
            fault = "not finite" if isinstance(track, GripperTrack) else "not a valid pose"
            notes += (f"left out {dropped} of {len(track)} {label} samples: {fault}",)
        if (np.diff(track.t) < 0).any():
            notes += (f"put the {label} samples in order of time",)
        episode = replace(episode, notes=notes, **{name: cleaned})
    if (glitches := _glitches(episode.pose)).any():
        note = f"left out {glitches.sum()} pose samples that jump away and back"
        episode = replace(episode, pose=episode.pose[~glitches], notes=(*episode.notes, note))
    return episode


def _glitches(pose: PoseTrack) -> np.ndarray:
    """Mark short runs that no arm could have reached, such as zeros for a lost reading."""
    glitches, t, positions = np.zeros(len(pose), bool), pose.t, pose.positions
    moves = np.diff(positions, axis=0)
    steps = np.sqrt(np.einsum("ij,ij->i", moves, moves))
    too_far = steps > _JUMP_M + _JUMP_M_S * np.diff(t)
    if not too_far.any():
        return glitches
    # Data whose times are only nominal takes such steps all along.
    cuts = np.flatnonzero(too_far & (steps > 5 * np.percentile(steps, 90))) + 1
    runs = list(pairwise([0, *cuts.tolist(), len(pose)]))
    brief = [t[end - 1] - t[start] < _GLITCH_S and end - start < len(t) / 4 for start, end in runs]
    for start, end in compress(runs, brief):
        if start == 0 or end == len(pose):
            glitches[start:end] = not brief[1 if start == 0 else -2]
        else:
            reach = _JUMP_M + _JUMP_M_S * (t[end] - t[start - 1])
            glitches[start:end] = math.dist(positions[start - 1], positions[end]) <= reach
    return glitches


def noise_level(positions: np.ndarray) -> float:
    """Estimate the deviation [m] per axis of the white noise on (L, 3) positions.

    Successive third differences of white noise have a covariance of -15 sigma^2 per axis, and
    those of smooth motion a positive one, however coarsely it is sampled.
    """
    # A driver may repeat each reading several times, which would hide the noise.
    fresh = positions[np.r_[True, np.diff(positions, axis=0).any(axis=1)]]
    if len(fresh) < 20:
        return 0.0
    jerks = np.diff(fresh, n=3, axis=0)
    products = np.einsum("ij,ij->i", jerks[1:], jerks[:-1])
    return math.sqrt(max(0.0, -float(np.median(products))) / (15 * 3))


def thin_path(positions: np.ndarray) -> np.ndarray:
    """Keep both ends of an (L, 3) path, and each sample that lies a step from the last one kept.

    Sensor noise on a resting arm adds arc length without bound, and the waypoints of H_G would
    pile up there. The step is 2 mm, or more where the noise calls for it.
    """
    if len(positions) < 3:
        return positions
    step = max(MIN_STEP_M, _STEP_IN_SIGMAS * noise_level(positions))
    points = positions.tolist()
    kept = [points[0]]
    for point in points[1:-1]:
        if math.dist(point, kept[-1]) >= step:
            kept.append(point)
    return np.array([*kept, points[-1]])
