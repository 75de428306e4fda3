"""Cutting an episode into transits at its gripper events."""

from dataclasses import dataclass, replace

import numpy as np

from geoentropy_ros.episodes.cleaning import clean_episode, thin_path
from geoentropy_ros.episodes.episode import Episode, PoseTrack
from geoentropy_ros.episodes.gripper import GripperEvent, GripperWatcher
from geoentropy_ros.episodes.settings import EventKind, Settings

_FLICKER_S = 0.5  # a gripper that is back where it was this soon has neither grasped nor released
_MIN_REACH_SHARE = 0.15  # of how far the transit strays from its end


@dataclass(frozen=True, eq=False)
class Transit:
    path: np.ndarray  # (L, 3) hand positions in the base frame, thinned
    start_t: float
    end_t: float
    tool_quaternion: np.ndarray | None  # at the transit's end
    target_quaternion: np.ndarray | None  # likewise
    left_out: str | None = None  # why it cannot be scored


@dataclass(frozen=True, eq=False)
class Segmentation:
    """All that scoring needs of one episode. It is small, and holds no images."""

    events: tuple[EventKind, ...]
    transits: tuple[Transit, ...]  # one per event; without events, the whole motion as one
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Stop:
    """Where a transit ends. Through a regrasp, the hand leaves later than it arrived."""

    kind: EventKind
    arrived: float
    left: float


def segment(episode: Episode, settings: Settings) -> Segmentation:
    """Cut a whole episode. The result's notes include the episode's own."""
    episode = clean_episode(episode)
    watcher = GripperWatcher(settings)
    if episode.gripper is not None and settings.events != ():
        watcher.feed(episode.gripper)
    cut = cut_transits(episode.pose, episode.target, watcher.events(final=True), settings)
    return replace(cut, notes=episode.notes + cut.notes)


def cut_transits(
    pose: PoseTrack, target: PoseTrack | None, events: list[GripperEvent], settings: Settings
) -> Segmentation:
    """Cut clean poses, of a whole episode or of one under way, at the given events."""
    if len(pose) == 0:
        return Segmentation((), (), ())
    stops, notes = _find_stops(pose, events, settings)
    ends = [stop.arrived for stop in stops] or [float(pose.t[-1])]
    starts = [float(pose.t[0])] + [stop.left for stop in stops]
    if stops and _spread(pose, starts[0], ends[0]) < settings.min_reach_m:
        notes.append(f"the {stops[0].kind} at {ends[0]:.1f} s came before any motion")
        stops, starts, ends = stops[1:], starts[1:], ends[1:] or [float(pose.t[-1])]
    transits = [
        _transit(pose, target, start, end, settings)
        for start, end in zip(starts, ends, strict=False)
    ]
    return Segmentation(tuple(stop.kind for stop in stops), tuple(transits), tuple(notes))


def _find_stops(
    pose: PoseTrack, events: list[GripperEvent], settings: Settings
) -> tuple[list[_Stop], list[str]]:
    """Merge each regrasp into its grasp, and drop gripper motion that moved nothing."""
    merged: list[_Stop] = []
    notes = []
    for event in events:
        if len(merged) >= 2 and (
            _spread(pose, merged[-2].left, event.t) < settings.regrasp_radius_m
        ):
            merged[-2:] = [replace(merged[-2], left=event.t)]
            notes.append(f"merged the repeated {event.kind} at {event.t:.1f} s into the first")
        else:
            merged.append(_Stop(event.kind, event.t, event.t))

    stops: list[_Stop] = []
    for stop in merged:
        before = stops[-1] if stops and stops[-1].kind != stop.kind else None
        if before is None:
            stops.append(stop)
        elif (in_place := _spread(pose, before.left, stop.arrived) < settings.min_reach_m) and (
            stop is merged[-1] and stop.kind == "close" and len(stops) > 1
        ) and stop.arrived - before.left >= _FLICKER_S:
            notes.append(f"ignored the close at {stop.arrived:.1f} s, after the last release")
        elif in_place or stop.arrived - before.left < _FLICKER_S:
            stops.pop()
            notes.append(f"ignored a {before.kind} and {stop.kind} at {stop.arrived:.1f} s")
        else:
            stops.append(stop)
    return stops, notes


def _positions(pose: PoseTrack, start: float, end: float) -> np.ndarray:
    """The path from `start` to `end`, interpolated where they fall between samples."""
    first, last = np.searchsorted(pose.t, start, "right"), np.searchsorted(pose.t, end, "left")
    ends = [[np.interp(t, pose.t, axis) for axis in pose.positions.T] for t in (start, end)]
    return np.vstack([ends[0], pose.positions[first:last], ends[1]])


def _spread(pose: PoseTrack, start: float, end: float) -> float:
    """How far [m] the hand strays between two times from where it ends up."""
    path = _positions(pose, start, end)
    return float(np.linalg.norm(path - path[-1], axis=1).max())


def _orientation_at(track: PoseTrack | None, t: float) -> np.ndarray | None:
    if track is None or track.quaternions is None or len(track) == 0:
        return None
    return track.quaternions[max(0, int(np.searchsorted(track.t, t, "right")) - 1)].copy()


def _transit(
    pose: PoseTrack, target: PoseTrack | None, start: float, end: float, settings: Settings
) -> Transit:
    path = thin_path(_positions(pose, start, end))
    distances = np.linalg.norm(path - path[-1], axis=1)
    left_out = None
    if distances[0] < max(settings.min_reach_m, _MIN_REACH_SHARE * distances.max()):
        left_out = f"it ends {distances[0] * 1000:.0f} mm from its start, too near to give a scale"
    # A target that is stamped at the event itself may already be the next phase's.
    target_quaternion = _orientation_at(target, np.nextafter(end, -np.inf))
    return Transit(path, start, end, _orientation_at(pose, end), target_quaternion, left_out)
