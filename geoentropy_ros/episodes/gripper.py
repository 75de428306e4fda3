"""Detection of the moments at which a gripper starts to close or to open."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from geoentropy_ros.episodes.episode import GripperTrack
from geoentropy_ros.episodes.settings import EventKind, Settings

_REVERSAL_SHARE = 0.25  # of the last stroke; less is a grip that relaxes, not a release
_PLATEAU_S = 0.3  # a stroke that makes no progress for this long has come to a stop


@dataclass(frozen=True)
class GripperEvent:
    kind: EventKind
    t: float  # when the motion began


class GripperWatcher:
    """Finds events in a closure signal that arrives in pieces of any size.

    An event is a reversal: the signal leaves its last extreme by `gripper_travel` and stays away
    for `gripper_debounce_s`. No absolute level is involved, so a wide object that stops the
    fingers early counts like any other, and the gripper may start in any state.
    """

    def __init__(self, settings: Settings) -> None:
        self._travel = settings.gripper_travel
        self._debounce_s = settings.gripper_debounce_s
        self._t: list[float] = []
        self._closure: list[float] = []
        self._sign = 0  # of the stroke under way: +1 closing, -1 opening, 0 before the first
        self._origins: list[tuple[int, int]] = []  # per stroke: its sign, the sample it left from
        self._low = self._high = 0  # samples that hold the extremes since the last reversal
        self._pending: tuple[int, float] | None = None  # sign of a reversal, and since when

    def feed(self, track: GripperTrack) -> bool:
        """Take the next samples, and say whether they confirmed a new event."""
        known, first = len(self._origins), len(self._t)
        self._t += track.t.tolist()
        self._closure += track.closure.tolist()
        closure = self._closure
        for i in range(first, len(closure)):
            if self._pending or closure[i] != closure[i - 1]:
                self._step(i)
        return len(self._origins) > known

    def events(self, *, final: bool) -> list[GripperEvent]:
        """The events so far. If `final`, a reversal that the data's end cut short counts too."""
        origins = list(self._origins)
        if final and self._pending:
            origins.append(self._origin(self._pending[0]))
        ends = [start + 1 for _, start in origins[1:]] + [len(self._t)]
        return [
            GripperEvent("close" if sign > 0 else "open", self._onset(sign, start, end))
            for (sign, start), end in zip(origins, ends, strict=False)
        ]

    def _origin(self, sign: int) -> tuple[int, int]:
        return sign, self._low if sign > 0 else self._high

    def _step(self, i: int) -> None:
        t, closure = self._t[i], self._closure
        # A signal that is sent on change only has held its value since the sample before.
        if self._pending and self._t[i - 1] == self._pending[1] and self._is_sparse(i):
            self._confirm(self._pending[0], i - 1)
        value, low, high = closure[i], closure[self._low], closure[self._high]
        needed = self._travel
        if self._sign:
            peak = high if self._sign > 0 else low
            needed = max(needed, _REVERSAL_SHARE * abs(peak - closure[self._origins[-1][1]]))
        if self._sign <= 0 and value - low >= needed:
            reversal = 1
        elif self._sign >= 0 and high - value >= needed:
            reversal = -1
        else:
            self._pending = None
            if value < low:
                self._low = i
            elif value > high:
                self._high = i
            return
        if not self._pending or self._pending[0] != reversal:
            self._pending = (reversal, t)
        if t - self._pending[1] >= self._debounce_s:
            self._confirm(reversal, i)

    def _is_sparse(self, i: int) -> bool:
        return self._t[i] - self._t[i - 1] > max(self._debounce_s, _PLATEAU_S)

    def _confirm(self, sign: int, i: int) -> None:
        self._origins.append(self._origin(sign))
        self._sign, self._low, self._high, self._pending = sign, i, i, None

    def _onset(self, sign: int, start: int, end: int) -> float:
        """When the stroke within samples `start` to `end` began.

        A gripper that is pre-shaped on the way moves in stages, and the largest is the event.
        """
        t = np.array(self._t[start:end])
        moved = sign * (np.array(self._closure[start:end]) - self._closure[start])
        # Spikes that fell back are no part of the stroke: look at the ground gained for good.
        peak = int(np.argmax(moved >= moved.max() - self._travel / 4))
        gained = np.minimum.accumulate(moved[peak::-1])[::-1]
        # The samples at which it first passed each of many evenly spaced levels.
        levels = np.arange(self._travel / 4, gained[-1] + 1e-12, self._travel / 4)
        passed = t[np.minimum(np.searchsorted(gained, levels), peak)].tolist() or [t[peak]]
        stops = np.flatnonzero(np.diff(passed) > _PLATEAU_S) + 1
        stage = max(np.split(np.array(passed), stops), key=len)
        return float(t[bisect_left(t, stage[0])])
