"""Recording faults that an episode's stamps and first samples show."""

import math
from dataclasses import dataclass

import numpy as np

from geoentropy_ros.episodes.cleaning import clean_track, noise_level
from geoentropy_ros.episodes.episode import Episode

LONG_IDLE_S = 1.0  # a wait this long at the start can teach a policy to wait for ever

_MIN_GAP_S = 0.1  # shorter pauses in the poses are the jitter of a busy computer
# An arm that stays within all of these of how it began is still at rest.
_REST_M, _REST_SIGMAS, _REST_RAD, _REST_CLOSURE = 0.002, 9.0, math.radians(2), 0.05
_NOISE_SAMPLES = 200


@dataclass(frozen=True)
class Timing:
    """How regularly a stream's samples came."""

    rate_hz: float
    longest_gap_s: float
    dropped: int  # estimated from the gaps and the usual period
    repeated: int  # samples with the stamp of the one before


def timing(t: np.ndarray, start: float, end: float) -> Timing:
    """The timing of ascending stamps that should have covered `start` to `end`."""
    steps = np.diff(t)
    if not (steps > 0).any():
        return Timing(0.0, end - start, 0, len(steps))
    period = float(np.median(steps[steps > 0]))
    # At either end a stream may be a little late without having lost anything.
    margins = [t[0] - start - _MIN_GAP_S, end - t[-1] - _MIN_GAP_S]
    gaps = np.r_[steps, margins]
    dropped = np.round(gaps[gaps > 1.8 * period] / period - 1).sum()
    rate_hz = np.count_nonzero(steps) / (t[-1] - t[0])
    return Timing(float(rate_hz), float(gaps.max()), int(dropped), int((steps == 0).sum()))


def recording_faults(episode: Episode) -> list[str]:
    """Gaps in the poses, and gaps and repeats in each camera, in words."""
    if len(episode.pose) < 2:
        return []
    span = float(episode.pose.t[0]), float(episode.pose.t[-1])
    faults = []
    poses = timing(episode.pose.t, *span)
    if poses.rate_hz and poses.longest_gap_s > max(_MIN_GAP_S, 4 / poses.rate_hz):
        faults.append(f"pose: gap of {poses.longest_gap_s:.2f} s")
    for name, camera in episode.cameras.items():
        frames = timing(camera.t, *span)
        if frames.dropped or not frames.rate_hz:
            faults.append(
                f"{name}: {frames.dropped} frames dropped, longest gap {frames.longest_gap_s:.2f} s"
            )
        if frames.repeated:
            faults.append(f"{name}: {frames.repeated} frames repeat a stamp")
    return faults


def idle_start_s(episode: Episode) -> float:
    """How long after the first pose the hand and the gripper are last seen as they began."""
    pose = clean_track(episode.pose)
    if len(pose) < 2:
        return 0.0
    radius_m = max(_REST_M, _REST_SIGMAS * noise_level(pose.positions[:_NOISE_SAMPLES]))
    offsets = pose.positions - pose.positions[0]
    moved = np.einsum("ij,ij->i", offsets, offsets) > radius_m**2
    if pose.quaternions is not None:
        norms = np.sqrt(np.einsum("ij,ij->i", pose.quaternions, pose.quaternions))
        cosines = np.abs(pose.quaternions @ pose.quaternions[0]) / (norms * norms[0])
        moved |= cosines < math.cos(_REST_RAD / 2)
    end = _last_before(pose.t, moved)
    if episode.gripper and (gripper := clean_track(episode.gripper)):
        moved = np.abs(gripper.closure - gripper.closure[0]) > _REST_CLOSURE
        end = min(end, _last_before(gripper.t, moved)) if moved.any() else end
    return max(0.0, end - float(pose.t[0]))


def _last_before(t: np.ndarray, moved: np.ndarray) -> float:
    return float(t[moved.argmax() - 1] if moved.any() else t[-1])
