"""What a policy should learn to send at each row of an episode."""

import math

import numpy as np

from geoentropy_ros.episodes.episode import Episode, GripperTrack, PoseTrack
from geoentropy_ros.episodes.gripper import GripperWatcher
from geoentropy_ros.episodes.settings import Settings

COLUMNS = ("x", "y", "z", "qx", "qy", "qz", "qw", "gripper_closed")
_ASTRAY_M, _ASTRAY_RAD, _ASTRAY_SHARE = 0.1, 0.5, 0.2
HOLDING_CLOSURE = 0.2  # fingers that rest this far closed hold something


def states(episode: Episode) -> np.ndarray:
    """The (N, 8) measured `COLUMNS` of an episode on one clock. No gripper counts as open."""
    closure = episode.gripper.closure if episode.gripper else np.zeros(len(episode.pose))
    return np.column_stack([pose_rows(episode.pose), closure])


def actions(episode: Episode, settings: Settings) -> np.ndarray:
    """The (N, 8) `COLUMNS` to send at each row of an episode on one clock.

    They are the commands where those were recorded. Otherwise they are the next row's pose, and
    open or closed by the gripper's events: fingers sent to the width they measured hold nothing.
    """
    measured = pose_rows(episode.pose)
    poses = np.vstack([measured[1:], measured[-1:]])
    if (command := episode.commanded_pose) and follows_commands(episode):
        poses[:, :3] = command.positions
        if command.quaternions is not None:
            poses[:, 3:] = command.quaternions
    if episode.commanded_gripper:
        closure = np.clip(episode.commanded_gripper.closure, 0, 1)
    elif episode.gripper:
        closure = _intended_closure(episode.gripper, settings)
    else:
        closure = np.zeros(len(poses))
    return np.column_stack([poses, closure])


def follows_commands(episode: Episode) -> bool:
    """False if, on one clock, the commanded poses are in another frame or have stopped coming."""
    command, pose = episode.commanded_pose, episode.pose
    if not command:
        return True
    astray = np.linalg.norm(command.positions - pose.positions, axis=1) > _ASTRAY_M
    if command.quaternions is not None and pose.quaternions is not None:
        cosines = np.abs(np.einsum("ij,ij->i", command.quaternions, pose.quaternions))
        astray |= cosines < math.cos(_ASTRAY_RAD / 2)
    return bool(astray.mean() <= _ASTRAY_SHARE)


def pose_rows(track: PoseTrack) -> np.ndarray:
    """(N, 7) positions and quaternions. A track without orientation is unturned."""
    unturned = np.tile([0.0, 0, 0, 1], (len(track), 1))
    return np.hstack(
        [track.positions, unturned if track.quaternions is None else track.quaternions]
    )


def _intended_closure(gripper: GripperTrack, settings: Settings) -> np.ndarray:
    watcher = GripperWatcher(settings)
    watcher.feed(gripper)
    events = watcher.events(math.inf)
    if not events:
        return np.full(len(gripper), float(np.median(gripper.closure) > HOLDING_CLOSURE))
    levels = np.array([events[0].kind == "open", *(event.kind == "close" for event in events)])
    # The fingers are seen to move one row after they were told to.
    following = np.r_[gripper.t[1:], math.inf]
    return levels[np.searchsorted([event.t for event in events], following, "right")].astype(float)
