"""Cutting an episode into transits at its gripper events, or at pauses and sharp turns."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from geoentropy_ros.episodes.cleaning import clean_episode, clean_track, thin_path
from geoentropy_ros.episodes.episode import Episode, GripperTrack, PoseTrack
from geoentropy_ros.episodes.gripper import GripperEvent, GripperWatcher
from geoentropy_ros.episodes.pauses import find_pauses_and_turns
from geoentropy_ros.episodes.settings import EventKind, Settings

# A gripper that is back as it was this soon, and this near, has neither grasped nor released.
_FLICKER_S, _FLICKER_REACH_M = 0.5, 0.15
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


class Segmenter:
    """Cuts an episode whose samples arrive in pieces of any size, from one to all."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._watcher = GripperWatcher(settings)
        self._poses: list[PoseTrack] = []
        self._targets: list[PoseTrack] = []
        self._events_reported = 0
        self._provisional: dict[tuple[float, float], Transit] = {}  # by start and end

    def feed(
        self, pose: PoseTrack | None, gripper: GripperTrack | None, target: PoseTrack | None = None
    ) -> bool:
        """Take the next clean samples, and say whether `cut` has a new event to show."""
        if pose:
            self._poses.append(pose)
        if target:
            self._targets.append(target)
        if gripper and self._settings.events != () and self._settings.cut_at == "gripper":
            self._watcher.feed(gripper)
        now = self._poses[-1].t[-1] if self._poses else -math.inf
        reported, self._events_reported = self._events_reported, self._watcher.count(now)
        return self._events_reported > reported

    def cut(self, *, final: bool) -> Segmentation:
        """The transits so far or, if `final`, those of the finished episode."""
        if not self._poses:
            return Segmentation((), (), ())
        pose, target = _join(self._poses), _join(self._targets) if self._targets else None
        if final and self._settings.cut_at == "pauses":
            return _cut_at_pauses(pose, target, self._settings)
        events = self._watcher.events(math.inf if final else pose.t[-1])
        stops, notes = _find_stops(pose, events, self._settings)
        ends = [stop.arrived for stop in stops] or [float(pose.t[-1])]
        starts = [float(pose.t[0])] + [stop.left for stop in stops]
        if stops and _spread(pose, starts[0], ends[0]) < self._settings.min_reach_m:
            notes.append(f"ignored the {stops[0].kind} at {ends[0]:.1f} s, before any motion")
            stops, starts, ends = stops[1:], starts[1:], ends[1:] or [float(pose.t[-1])]
        known = {} if final else self._provisional  # late samples may yet have changed them
        self._provisional = {
            span: known.get(span) or _transit(pose, target, *span, self._settings)
            for span in zip(starts, ends, strict=False)
        }
        transits = tuple(self._provisional[span] for span in zip(starts, ends, strict=False))
        return Segmentation(tuple(stop.kind for stop in stops), transits, tuple(notes))


def segment(episode: Episode, settings: Settings) -> Segmentation:
    """Cut a whole episode. The result's notes include the episode's own."""
    episode = clean_episode(episode)
    segmenter = Segmenter(settings)
    segmenter.feed(episode.pose, episode.gripper, episode.target)
    cut = segmenter.cut(final=True)
    return replace(cut, notes=episode.notes + cut.notes)


def _cut_at_pauses(pose: PoseTrack, target: PoseTrack | None, settings: Settings) -> Segmentation:
    times = [
        float(pose.t[0]),
        *find_pauses_and_turns(pose, settings.min_reach_m),
        float(pose.t[-1]),
    ]
    transits = tuple(_transit(pose, target, start, end, settings) for start, end in pairwise(times))
    events: tuple[EventKind, ...] = ("pause",)
    return Segmentation(events * len(transits), transits, ())


def _join(pieces: list[PoseTrack]) -> PoseTrack:
    """Replace the pieces by their concatenation, and return it."""
    if len(pieces) > 1:
        quaternions = [piece.quaternions for piece in pieces if piece.quaternions is not None]
        joined = PoseTrack(
            np.concatenate([piece.t for piece in pieces]),
            np.concatenate([piece.positions for piece in pieces]),
            np.concatenate(quaternions) if quaternions else None,
        )
        pieces[:] = [clean_track(joined)]
    return pieces[0]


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
        if not stops:
            stops.append(stop)
            continue
        flickered = stop.arrived - stops[-1].left < _FLICKER_S and (
            _spread(pose, stops[-1].left, stop.arrived) < _FLICKER_REACH_M
        )
        in_place = _spread(pose, stops[-1].left, stop.arrived) < settings.min_reach_m
        after_release = stop is merged[-1] and stop.kind == "close" and len(stops) > 1
        if in_place and after_release and not flickered:
            notes.append(f"ignored the close at {stop.arrived:.1f} s, after the last release")
        elif in_place or flickered:
            undone = stops.pop()
            notes.append(f"ignored the {undone.kind} at {undone.arrived:.1f} s, which was undone")
        else:
            stops.append(stop)
    return stops, notes


def _positions(pose: PoseTrack, start: float, end: float) -> np.ndarray:
    """The path from `start` to `end`, interpolated where they fall between samples."""
    first, last = np.searchsorted(pose.t, start, "right"), np.searchsorted(pose.t, end, "left")
    return np.vstack([_position(pose, start), pose.positions[first:last], _position(pose, end)])


def _position(pose: PoseTrack, t: float) -> list[float]:
    after = int(np.searchsorted(pose.t, t))
    around = pose[max(0, after - 1) : after + 1]
    return [float(np.interp(t, around.t, axis)) for axis in around.positions.T]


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
