"""Cutting one long recording into episodes. The cuts leave no sample out."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import pairwise

import numpy as np

from geoentropy_ros.episodes.cleaning import Track, clean_episode
from geoentropy_ros.episodes.episode import CameraTrack, Episode, PoseTrack
from geoentropy_ros.episodes.gripper import GripperEvent, GripperWatcher
from geoentropy_ros.episodes.pauses import moving_speeds, runs
from geoentropy_ros.episodes.settings import Settings

METHODS = {
    "gaps": "at gaps and jumps in the pose",
    "returns": "where the hand comes back to its start pose and halts",
    "rests": "at long rests between the gripper's cycles",
}
MIN_ALIKE = 3  # fewer alike parts may well be the steps of one task

_GAP_S, _GAP_IN_PERIODS = 1.0, 10
_JUMP_M, _JUMP_IN_SPEEDS = 0.05, 5  # a step this long, and this much faster than its neighbours
_GAPS_ADVANTAGE = 1.25  # a gap is surer than a return, which may be a hesitation
_HOME_SHARE = 0.2  # of how far the hand goes from its start
_REST_S = 2.0
_LEAD_S = 0.5  # of rest before an episode's first motion
_GRIPPER_TICK_S = 0.04  # the last reading in each is enough to tell a gripper's cycles
_HELD_S = 0.25  # a signal that is silent for this long after a cut holds its last value


@dataclass(frozen=True)
class Split:
    method: str
    cuts: tuple[float, ...]  # times, ascending
    alike: int  # how many of the parts repeat one task

    @property
    def spans(self) -> list[tuple[float, float]]:
        return list(pairwise((-math.inf, *self.cuts, math.inf)))


def find_split(recording: Episode, method: str, settings: Settings) -> Split:
    """Where a method cuts. "auto" takes the one that finds the most alike parts."""
    recording = clean_episode(replace(recording, cameras={}))
    if not len(recording.pose):
        return Split("gaps", (), 0)
    gaps = _gaps(recording.pose)
    reach = np.linalg.norm(recording.pose.positions - recording.pose.positions[0], axis=1)
    home_m = max(settings.min_reach_m, _HOME_SHARE * float(np.percentile(reach, 99)))
    stretches = [_Stretch(recording, span, settings) for span in Split("gaps", gaps, 0).spans]

    def attempt(method: str) -> Split:
        parts = [part for stretch in stretches for part in stretch.parts(method, home_m)]
        moving = [part for part in parts if part.reach_m >= settings.min_reach_m]
        return Split(method, tuple(part.start for part in moving[1:]), _alike(moving, home_m))

    if method != "auto":
        return attempt(method)
    at_gaps, at_returns = attempt("gaps"), attempt("returns")
    best = at_returns if at_returns.alike > _GAPS_ADVANTAGE * at_gaps.alike else at_gaps
    if best.alike >= MIN_ALIKE:
        return best
    return max(best, attempt("rests"), key=lambda split: split.alike)


def excerpt(recording: Episode, span: tuple[float, float], episode_id: str) -> Episode:
    """The part of a recording in a span of time. Its tracks must be in order of time."""
    rows = slice(*np.searchsorted(recording.pose.t, span))
    origin = float(recording.pose.t[rows][0])
    date = recording.recorded_at

    def part(track: Track | None) -> Track | None:
        if track is None:
            return None
        first, end = map(int, np.searchsorted(track.t, span))
        if first and (first == end or track.t[first] > origin + _HELD_S):
            held = track[first - 1 : end]
            return replace(held, t=np.r_[0.0, held.t[1:] - origin])
        return replace(track[first:end], t=track.t[first:end] - origin) if first < end else None

    cameras = {name: _footage(camera, span, origin) for name, camera in recording.cameras.items()}
    return replace(
        recording,
        id=episode_id,
        pose=replace(recording.pose[rows], t=recording.pose.t[rows] - origin),
        gripper=part(recording.gripper),
        target=part(recording.target),
        commanded_pose=part(recording.commanded_pose),
        commanded_gripper=part(recording.commanded_gripper),
        cameras={name: camera for name, camera in cameras.items() if len(camera)},
        recorded_at=date and date + timedelta(seconds=origin),
        notes=(),
    )


def _footage(camera: CameraTrack, span: tuple[float, float], origin: float) -> CameraTrack:
    first, end = map(int, np.searchsorted(camera.t, span))
    return CameraTrack(
        camera.t[first:end] - origin, lambda indices: camera.read([first + i for i in indices])
    )


@dataclass(frozen=True)
class _Part:
    start: float
    events: tuple[str, ...]
    from_home_m: float  # at its start
    reach_m: float


class _Stretch:
    """A stretch of a recording with no gap in it."""

    def __init__(self, recording: Episode, span: tuple[float, float], settings: Settings) -> None:
        episode = excerpt(recording, span, "")
        self._origin = float(recording.pose.t[np.searchsorted(recording.pose.t, span[0])])
        self._start, self._pose = span[0], episode.pose
        self._from_home = np.linalg.norm(self._pose.positions - recording.pose.positions[0], axis=1)
        self._stills = runs(moving_speeds(self._pose) == 0)
        self._events: list[GripperEvent] = []
        if episode.gripper:
            watcher = GripperWatcher(settings)
            ticks = episode.gripper.t // _GRIPPER_TICK_S
            watcher.feed(episode.gripper[np.diff(ticks, append=math.inf) > 0])
            self._events = watcher.events(math.inf)
        self._event_times = [event.t for event in self._events]

    def parts(self, method: str, home_m: float) -> list[_Part]:
        cuts = [] if method == "gaps" else self._cuts(method, home_m)
        rows = np.searchsorted(self._pose.t, [-math.inf, *cuts, math.inf])
        done = np.searchsorted(self._event_times, [-math.inf, *cuts, math.inf])
        return [
            _Part(
                self._origin + cuts[k - 1] if k else self._start,
                tuple(event.kind for event in self._events[done[k] : done[k + 1]]),
                float(self._from_home[first]),
                float(np.linalg.norm(np.ptp(self._pose.positions[first:end], axis=0))),
            )
            for k, (first, end) in enumerate(pairwise(rows))
            if first < end
        ]

    def _cuts(self, method: str, home_m: float) -> list[float]:
        """One cut per visit to the start pose, or per wait between two cycles of the gripper."""
        first, last = self._stills.T
        begins, ends = self._pose.t[first], self._pose.t[last]
        durations = ends - begins
        times = ends - np.minimum(_LEAD_S, durations / 2)
        done = np.searchsorted(self._event_times, ends, "right")
        if self._events:  # the gripper's last stroke in a rest still belongs to the part before
            last_event = np.r_[-math.inf, self._event_times][done]
            times = np.maximum(times, (last_event + ends) / 2)
        inner = last < len(self._pose) - 1
        if method == "returns":
            is_away = self._from_home > home_m
            groups = np.cumsum(is_away)[last]
            usable = inner & ~is_away[last] & (groups > 0) & (groups < np.count_nonzero(is_away))
            merit = ends
        else:
            groups = done if self._events else np.arange(len(ends))
            usable = inner & (first > 0) & (durations >= _REST_S)
            usable &= (done > 0) & (done < len(self._events)) if self._events else True
            merit = durations
        # Between episodes the gripper is always in the same state: the one it waits in most.
        waited = np.bincount(done[usable] % 2, durations[usable] + _LEAD_S, minlength=2)
        usable &= done % 2 == np.argmax(waited)
        rows = np.flatnonzero(usable)
        best = {int(groups[row]): float(times[row]) for row in rows[np.argsort(merit[rows])]}
        return sorted(best.values())


def _gaps(pose: PoseTrack) -> tuple[float, ...]:
    """A time in each gap or jump."""
    if len(pose) < 2:
        return ()
    periods = np.diff(pose.t)
    is_gap = periods > max(_GAP_S, _GAP_IN_PERIODS * float(np.median(periods)))
    steps = np.linalg.norm(np.diff(pose.positions, axis=0), axis=1)
    speeds = steps / np.maximum(periods, max(1e-6, float(np.median(periods))))
    around = np.maximum(np.r_[0, speeds[:-1]], np.r_[speeds[1:], 0])
    is_jump = (steps > _JUMP_M) & (speeds > _JUMP_IN_SPEEDS * around) & (periods > 0)
    rows = np.flatnonzero(is_gap | is_jump)
    return tuple((pose.t[rows] + periods[rows] / 2).tolist())


def _alike(parts: Sequence[_Part], home_m: float) -> int:
    """The parts with the commonest events or, with no events, those that begin at the start."""
    sequences = Counter(part.events for part in parts if part.events)
    return max(sequences.values(), default=sum(part.from_home_m <= home_m for part in parts))
