"""Detection of the moments at which a gripper starts to close or to open."""

import math
from array import array
from bisect import bisect_right
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from geoentropy_ros.episodes.episode import GripperTrack
from geoentropy_ros.episodes.settings import EventKind, Settings

_STEPS = 200  # of the range; finer changes are noise, and each would cost a turn of the loop
_RELAXING_SHARE = 0.15  # of a grasp's stroke; less is a grip that relaxes, not a release
_PLATEAU_S = 0.3  # a gripper that makes no progress, or is silent, this long has stopped


@dataclass(frozen=True)
class GripperEvent:
    kind: EventKind
    t: float  # when the motion began


class _Level(NamedTuple):
    closure: float
    reading: int  # the index of the reading at which it was established


class _Stroke(NamedTuple):
    sign: int  # +1 closing, -1 opening
    origin: _Level
    certain: int  # the reading at which it had gone far enough for long enough


class GripperWatcher:
    """Finds events in a closure signal that arrives in pieces of any size.

    A level counts once the signal has kept to it for `gripper_debounce_s`, which takes out chatter
    and spikes. An event is a reversal between such levels by `gripper_travel`. No absolute
    threshold is involved, so a wide object that stops the fingers early counts like any other,
    and the gripper may start in any state.
    """

    def __init__(self, settings: Settings) -> None:
        self._travel, self._debounce_s = settings.gripper_travel, settings.gripper_debounce_s
        self._t, self._closure = array("d"), array("d")  # changes only; each holds till the next
        self._heard_until = -math.inf
        # Readings that can still become the least, or the greatest, of the debounce window.
        self._minima: deque[int] = deque()
        self._maxima: deque[int] = deque()
        self._low, self._high = _Level(math.inf, 0), _Level(-math.inf, 0)  # since the last stroke
        self._strokes: list[_Stroke] = []

    def feed(self, track: GripperTrack) -> None:
        """Take the next finite readings, in order of time."""
        closure = np.round(track.closure * _STEPS) / _STEPS
        changed = np.diff(closure, prepend=self._closure[-1] if self._closure else np.nan) != 0
        for t, value in zip(track.t[changed].tolist(), closure[changed].tolist(), strict=True):
            if self._t and t - self._t[0] >= self._debounce_s:
                self._settle(t)
            self._append(t, value)
        self._heard_until = float(track.t[-1])

    def count(self, now: float) -> int:
        """How many events are certain at the time `now`; much cheaper than `events`."""
        return len(self._strokes_at(now))

    def events(self, now: float) -> list[GripperEvent]:
        """The events that are certain at `now`. At infinity, the last reading is taken to hold."""
        strokes = self._strokes_at(now)
        ends = [stroke.origin.reading + 1 for stroke in strokes[1:]] + [len(self._t)]
        return [
            GripperEvent("close" if stroke.sign > 0 else "open", self._onset(stroke, end))
            for stroke, end in zip(strokes, ends, strict=False)
        ]

    def _append(self, t: float, value: float) -> None:
        closure, index = self._closure, len(self._t)
        while self._minima and closure[self._minima[-1]] >= value:
            self._minima.pop()
        while self._maxima and closure[self._maxima[-1]] <= value:
            self._maxima.pop()
        self._minima.append(index)
        self._maxima.append(index)
        self._t.append(max(t, self._t[-1]) if index else t)
        closure.append(value)

    def _settle(self, end: float) -> None:
        """Take account of the window that ends at `end`, just before the next change."""
        last = len(self._t) - 1
        for extremes in (self._minima, self._maxima):
            while extremes[0] < last and self._t[extremes[0] + 1] <= end - self._debounce_s:
                extremes.popleft()
        floor, ceiling = self._closure[self._minima[0]], self._closure[self._maxima[0]]
        if stroke := self._reversal(floor, ceiling):
            self._strokes.append(stroke)
        if stroke or ceiling < self._low.closure:
            self._low = _Level(ceiling, last)
        if stroke or floor > self._high.closure:
            self._high = _Level(floor, last)

    def _reversal(self, floor: float, ceiling: float) -> _Stroke | None:
        """The stroke that a window with these least and greatest readings completes, if any."""
        sign, needed = self._strokes[-1].sign if self._strokes else 0, self._travel
        if sign > 0:
            grasp = self._high.closure - self._strokes[-1].origin.closure
            needed = max(needed, _RELAXING_SHARE * grasp)
        if sign <= 0 and floor - self._low.closure >= needed:
            return _Stroke(1, self._low, len(self._t) - 1)
        if sign >= 0 and self._high.closure - ceiling >= needed:
            return _Stroke(-1, self._high, len(self._t) - 1)
        return None

    def _strokes_at(self, now: float) -> list[_Stroke]:
        if not self._t:
            return []
        # A short silence may be a late message. A long one is a signal sent on change only.
        end = now if now - self._heard_until > _PLATEAU_S else self._heard_until
        window = self._closure[max(0, bisect_right(self._t, end - self._debounce_s) - 1) :]
        latest = self._reversal(min(window), max(window))
        strokes = [*self._strokes, latest] if latest else self._strokes
        return [stroke for stroke in strokes if self._t[stroke.certain] <= now]

    def _onset(self, stroke: _Stroke, end: int) -> float:
        """When a stroke began. One that goes in stages, as in pre-shaping, is its largest stage."""
        start, end = stroke.origin.reading, max(end, stroke.certain + 1)
        t = np.array(self._t[start:end])
        moved = stroke.sign * (np.array(self._closure[start:end]) - stroke.origin.closure)
        # The ground gained for good, without the spikes that fell back.
        before = np.minimum.accumulate(moved[stroke.certain - start :: -1])[::-1]
        gained = np.maximum.accumulate(np.r_[before, moved[len(before) :]])
        levels = np.linspace(self._travel / 2, gained[-1], 50)
        passed = t[np.minimum(np.searchsorted(gained, levels), len(t) - 1)]
        stages = np.split(passed, np.flatnonzero(np.diff(passed) > _PLATEAU_S) + 1)
        return float(max(stages, key=len)[0])
