"""Bringing all tracks of an episode to one evenly spaced clock."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from geoentropy_ros.episodes.actions import follows_commands
from geoentropy_ros.episodes.cleaning import clean_episode
from geoentropy_ros.episodes.episode import CameraTrack, Episode, GripperTrack, PoseTrack
from geoentropy_ros.errors import UserError

MAX_ROWS = 5_000_000  # of one episode; an hour at 1 kHz is 3.6 million
_SLACK = 0.01  # of a period: a sample this little after a tick is meant to be on it
_GAP_S = 0.25  # between samples, if that is also three of their usual periods


def natural_rate(episode: Episode) -> float:
    """The rate [Hz] of the fastest camera, else of the pose. One near a whole number is that."""
    cameras = [rate for camera in episode.cameras.values() if (rate := _rate(camera.t))]
    rate = max(cameras, default=0.0) or _rate(episode.pose.t)
    if not rate:
        raise UserError(f"Episode {episode.id} has fewer than two poses, and so no rate.")
    return float(round(rate)) if abs(round(rate) - rate) < 0.01 * rate else rate


def resample_episode(
    episode: Episode, rate_hz: float | None = None, reference: np.ndarray | None = None
) -> Episode:
    """The episode with row k of every track at k / rate_hz, for as long as its pose lasts.

    The pose is interpolated, a camera gives its nearest frame (still unread), and the other tracks
    hold their last value. The tool's quaternions keep to one sign, and start on the side of
    `reference`: pass one episode's first quaternion to make a whole data set agree.
    """
    episode = _commanded_from_the_start(clean_episode(episode))
    if not len(episode.pose):
        raise UserError(f"Episode {episode.id} has no valid pose.")
    rate_hz = rate_hz or natural_rate(episode)
    cameras = {name: camera for name, camera in episode.cameras.items() if len(camera)}
    ticks = _ticks(episode.pose.t, [camera.t for camera in cameras.values()], rate_hz)
    t, late = np.arange(len(ticks)) / rate_hz, ticks + _SLACK / rate_hz

    pose = _interpolated(_signed(episode.pose, reference), ticks, t)
    start = None if pose.quaternions is None else pose.quaternions[0]
    gaps = [_gap("the pose", episode.pose.t, ticks)]
    gaps += [_gap(f"camera {name}", camera.t, ticks) for name, camera in cameras.items()]
    rows = replace(
        episode,
        pose=pose,
        gripper=_held_gripper(episode.gripper, late, t),
        commanded_gripper=_held_gripper(episode.commanded_gripper, late, t),
        target=_held_pose(episode.target, late, t, None),
        commanded_pose=_held_pose(episode.commanded_pose, late, t, start),
        cameras={name: _nearest_frames(camera, ticks, t) for name, camera in cameras.items()},
        notes=episode.notes + tuple(filter(None, gaps)),
    )
    if follows_commands(rows):
        return rows
    note = "the arm is far from its commanded poses, so the actions are its measured ones"
    return replace(rows, notes=(*rows.notes, note))


def consistent_signs(quaternions: np.ndarray, reference: np.ndarray | None = None) -> np.ndarray:
    """The same (N, 4) rotations, with no jump from q to -q, starting on `reference`'s side."""
    if reference is None:
        reference = np.eye(4)[np.argmax(np.abs(quaternions[0]))]
    before = np.vstack([reference, quaternions[:-1]])
    flips = np.einsum("ij,ij->i", quaternions, before) < 0
    return np.where(np.cumsum(flips)[:, None] % 2, -quaternions, quaternions)


def _commanded_from_the_start(episode: Episode) -> Episode:
    """Until its first command the arm was told nothing, and so to be as it was."""
    for name, measured in (
        ("commanded_pose", episode.pose),
        ("commanded_gripper", episode.gripper),
    ):
        command = getattr(episode, name)
        if command and measured and command.t[0] - measured.t[0] > _GAP_S:
            before = vars(measured[measured.t < command.t[0]])
            joined = {
                key: np.concatenate([before[key], values])
                for key, values in vars(command).items()
                if values is not None and before[key] is not None
            }
            episode = replace(episode, **{name: type(command)(**joined)})
    return episode


def _rate(t: np.ndarray) -> float:
    """The mean rate between gaps, or 0 if there is none."""
    steps = np.diff(np.sort(t[np.isfinite(t)]))
    if not steps.any():
        return 0.0
    return float(1 / steps[steps <= 1.5 * np.quantile(steps[steps > 0], 0.75)].mean())


def _ticks(pose_t: np.ndarray, camera_ts: Sequence[np.ndarray], rate_hz: float) -> np.ndarray:
    start, end, slack = pose_t[0], pose_t[-1], _SLACK / rate_hz
    # Ticks halfway between frames would repeat one and skip the next at the least jitter.
    for frames in camera_ts[:1]:
        first = frames[(frames >= start - slack) & (frames < min(end, start + 1.5 / rate_hz))]
        start = first[0] if len(first) else start
    count = math.ceil((end - start) * rate_hz - _SLACK) + 1
    if count > MAX_ROWS:
        raise UserError(
            f"{end - start:.0f} s at {rate_hz:g} Hz would be {count:,} rows, and the limit is "
            f"{MAX_ROWS:,}. Check the episode's stamps, or choose a lower rate."
        )
    return start + np.arange(count) / rate_hz


def _signed(track: PoseTrack, reference: np.ndarray | None) -> PoseTrack:
    if track.quaternions is None:
        return track
    return replace(track, quaternions=consistent_signs(track.quaternions, reference))


def _interpolated(track: PoseTrack, ticks: np.ndarray, t: np.ndarray) -> PoseTrack:
    def blend(values: np.ndarray) -> np.ndarray:
        return np.column_stack([np.interp(ticks, track.t, column) for column in values.T])

    if track.quaternions is None:
        return PoseTrack(t, blend(track.positions))
    quaternions = blend(track.quaternions)
    quaternions /= np.linalg.norm(quaternions, axis=1, keepdims=True)
    return PoseTrack(t, blend(track.positions), quaternions)


def _latest(stamps: np.ndarray, ticks: np.ndarray) -> np.ndarray:
    return np.maximum(np.searchsorted(stamps, ticks, "right") - 1, 0)


def _nearest(stamps: np.ndarray, ticks: np.ndarray) -> np.ndarray:
    return np.searchsorted((stamps[1:] + stamps[:-1]) / 2, ticks)


def _held_gripper(
    track: GripperTrack | None, ticks: np.ndarray, t: np.ndarray
) -> GripperTrack | None:
    return replace(track[_latest(track.t, ticks)], t=t) if track else None


def _held_pose(
    track: PoseTrack | None, ticks: np.ndarray, t: np.ndarray, reference: np.ndarray | None
) -> PoseTrack | None:
    return _signed(replace(track[_latest(track.t, ticks)], t=t), reference) if track else None


def _nearest_frames(camera: CameraTrack, ticks: np.ndarray, t: np.ndarray) -> CameraTrack:
    frames = _nearest(camera.t, ticks)

    def read(indices: Sequence[int]) -> Iterator[np.ndarray]:
        return camera.read(frames[np.asarray(indices, int)].tolist())

    return CameraTrack(t, read)


def _gap(label: str, stamps: np.ndarray, ticks: np.ndarray) -> str | None:
    """A note on the longest time for which a track's rows had to be made up."""
    inside = stamps[(stamps > ticks[0]) & (stamps < ticks[-1])]
    longest = float(np.diff(np.r_[ticks[0], inside, ticks[-1]]).max())
    usual = 1 / (_rate(stamps) or math.inf)
    return f"bridged {longest:.2f} s without {label}" if longest > max(_GAP_S, 3 * usual) else None
