"""The little that scoring needs to keep of an episode."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from geoentropy_ros.datasets.episode_list import Fingerprint, fingerprint
from geoentropy_ros.entropy.shapes import resample, rotation_matrix
from geoentropy_ros.episodes.cleaning import clean_episode
from geoentropy_ros.episodes.episode import Episode, PoseTrack, UnreadableEpisode
from geoentropy_ros.episodes.faults import idle_start_s, recording_faults
from geoentropy_ros.episodes.settings import EventKind, Frame, Settings
from geoentropy_ros.episodes.transits import Transit, segment

_BASE_AXES = np.eye(3)


@dataclass(frozen=True, eq=False)
class TransitSummary:
    waypoints: np.ndarray  # (T, 3) evenly spaced, in the base frame
    rotations_to_base: dict[Frame, np.ndarray]  # (3, 3) for each frame that the data gives
    left_out: str | None  # why it cannot be scored
    start_t: float
    end_t: float
    target_position: np.ndarray | None  # (3,) at the end, in the base frame


@dataclass(frozen=True, eq=False)
class EpisodeSummary:
    id: str
    events: tuple[EventKind, ...] = ()
    transits: tuple[TransitSummary, ...] = ()
    frames: frozenset[Frame] = frozenset()  # those that all its usable transits can be turned into
    success: bool = True
    operator: str = ""
    recorded_at: datetime | None = None
    notes: tuple[str, ...] = ()
    unreadable: str | None = None  # the reason
    faults: tuple[str, ...] = ()  # of the recording
    idle_start_s: float = 0.0
    fingerprint: Fingerprint | None = None


def summarise_transit(
    transit: Transit, waypoints: int, target: PoseTrack | None = None
) -> TransitSummary:
    rotations: dict[Frame, np.ndarray] = {"base": _BASE_AXES}
    if transit.tool_quaternion is not None:
        rotations["tool"] = rotation_matrix(transit.tool_quaternion)
    if transit.target_quaternion is not None:
        rotations["target"] = rotation_matrix(transit.target_quaternion)
    position = None
    if target:  # the last one before the event, like the orientation
        row = max(0, int(np.searchsorted(target.t, transit.end_t)) - 1)
        position = target.positions[row].copy()
    points = resample(transit.path, waypoints)
    return TransitSummary(
        points, rotations, transit.left_out, transit.start_t, transit.end_t, position
    )


def summarise(episode: Episode | UnreadableEpisode, settings: Settings) -> EpisodeSummary:
    """Cut an episode and resample its transits. Pure, so it can run in another process."""
    if isinstance(episode, UnreadableEpisode):
        return EpisodeSummary(episode.id, unreadable=episode.reason)
    episode = clean_episode(episode)
    cut = segment(episode, settings)
    transits = tuple(summarise_transit(t, settings.waypoints, episode.target) for t in cut.transits)
    frames: frozenset[Frame] = frozenset(("base", "tool", "target"))
    return EpisodeSummary(
        episode.id,
        cut.events,
        transits,
        frames.intersection(*(t.rotations_to_base for t in transits if not t.left_out)),
        episode.success,
        episode.operator,
        episode.recorded_at,
        cut.notes,
        faults=tuple(recording_faults(episode)),
        idle_start_s=idle_start_s(episode),
        fingerprint=fingerprint(episode),
    )
