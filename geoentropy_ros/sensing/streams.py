"""The recent messages of each topic, and the one time line that they are put on."""

import time
from collections import deque
from collections.abc import Sequence
from heapq import nlargest
from itertools import islice
from statistics import median_low
from typing import NamedTuple

from geoentropy_ros.episodes.cdr import MessageType
from geoentropy_ros.episodes.profile import TF_TYPE

MEMORY_NS = 2 * 10**9  # how far back an episode can start
MAX_SKEW_NS = 150_000_000  # above a camera's usual delay
_OFFSET_SAMPLES = 31
_CLOCK_MEMORY_NS = 10 * 10**9


class Arrival(NamedTuple):
    data: bytes
    received_ns: int  # by this computer's clock


class Stream:
    def __init__(self, topic: str, expected_type: str | None) -> None:
        self.topic, self.expected_type = topic, expected_type
        self.message_type: MessageType | None = None  # known once it is subscribed to
        self.latched = False
        self.qos = ""  # in words
        self.has_publisher = False
        self.link_problem = "nothing publishes it."  # why no message can come, or empty
        self.count = 0
        self.heard_at = 0.0  # monotonic
        self.recent: deque[Arrival] = deque()
        self._offsets: deque[tuple[int, int]] = deque()  # time of receipt, and stamp less that
        # Static transforms come once from each publisher; of other topics the last one holds.
        self.always_kept = 100 if topic.endswith("/tf_static") else 1

    def add(self, arrivals: Sequence[Arrival]) -> None:
        self.count += len(arrivals)
        self.heard_at = time.monotonic()
        self.recent.extend(arrivals)
        oldest_ns = arrivals[-1].received_ns - MEMORY_NS
        while len(self.recent) > self.always_kept and self.recent[0].received_ns < oldest_ns:
            self.recent.popleft()
        received_ns = arrivals[-1].received_ns
        if stamp := self.stamp_ns(arrivals[-1]):
            self._offsets.append((received_ns, stamp - received_ns))
        while self._offsets and self._offsets[0][0] < received_ns - _CLOCK_MEMORY_NS:
            self._offsets.popleft()

    def stamp_ns(self, arrival: Arrival) -> int:
        return self.message_type.stamp_ns(arrival.data) if self.message_type else 0

    def offset_ns(self) -> int | None:
        """How far its stamps are ahead of this computer's clock; None without stamps."""
        offsets = [
            stamp - arrival.received_ns
            for arrival in islice(reversed(self.recent), _OFFSET_SAMPLES)
            if (stamp := self.stamp_ns(arrival))
        ]
        return median_low(offsets) if offsets else None

    def skew_ns(self, reference: "Stream") -> int:
        """How far its clock is ahead of another stream's, or 0 where that cannot be told.

        A busy computer delays messages for a while, and must not pass for a wrong clock. So the
        least delayed of some seconds are compared, but for the very least, which may be wild.
        """
        if len(self.recent) < 3 or len(self._offsets) < 2:
            return 0
        own, other = ([0, *nlargest(2, (o for _, o in s._offsets))][-1] for s in (self, reference))
        return own - other

    def is_streaming(self) -> bool:
        return self.rate_hz() > 4

    def rate_hz(self) -> float:
        span_ns = self.recent[-1].received_ns - self.recent[0].received_ns if self.recent else 0
        return (len(self.recent) - 1) * 1e9 / span_ns if span_ns > 0 else 0.0


class Timeline:
    """Gives each message of one episode its time on the pose's clock.

    That is its stamp, unless it has none, its stream's clock disagrees with the pose's, or it
    jumps, as when a clock is set. Then the time of receipt stands in. Played data is `trusted`,
    since its receipt times mean nothing.
    """

    def __init__(self, reference: Stream, streams: Sequence[Stream], *, trusted: bool) -> None:
        self._reference, self.trusted = reference, trusted
        skews = {} if trusted else {stream.topic: stream.skew_ns(reference) for stream in streams}
        self.skews_ns = {topic: skew for topic, skew in skews.items() if abs(skew) > MAX_SKEW_NS}
        self.jumps: set[str] = set()
        self._last: dict[str, tuple[int, int]] = {}  # per topic: a message's time, and its receipt
        self._shifts_ns: dict[str, int] = {}  # added to the stamps since a jump

    def times_ns(self, stream: Stream, arrivals: Sequence[Arrival]) -> list[int]:
        topic = stream.topic
        stamps = [0 if topic in self.skews_ns else stream.stamp_ns(each) for each in arrivals]
        pose_offset_ns = 0 if all(stamps) else self._pose_offset_ns()
        back_ns, ahead_ns = self._tolerances_ns(stream)
        shift_ns, last, times = self._shifts_ns.get(topic, 0), self._last.get(topic), []
        for stamp_ns, (_, received_ns) in zip(stamps, arrivals, strict=True):
            if not stamp_ns:
                times.append(max(0, received_ns + pose_offset_ns))
                continue
            if last and not self.trusted:
                expected_ns = last[0] + max(0, received_ns - last[1])
                if not last[0] - back_ns <= stamp_ns + shift_ns <= expected_ns + ahead_ns:
                    shift_ns = self._shifts_ns[topic] = expected_ns - stamp_ns
                    self.jumps.add(topic)
            last = self._last[topic] = stamp_ns + shift_ns, received_ns
            times.append(max(0, last[0]))
        return times

    def earlier(self, stream: Stream, arrivals: Sequence[Arrival]) -> list[int]:
        """The times of messages from before the episode, which say nothing about its clock."""
        times = self.times_ns(stream, arrivals)
        self._last.pop(stream.topic, None)
        self._shifts_ns.pop(stream.topic, None)
        self.jumps.discard(stream.topic)
        return times

    def _pose_offset_ns(self) -> int:
        return (self._reference.offset_ns() or 0) + self._shifts_ns.get(self._reference.topic, 0)

    def _tolerances_ns(self, stream: Stream) -> tuple[int, int]:
        """How far a stamp may step back, and run ahead of its receipt, without being a jump."""
        # The messages of several publishers come a little out of order.
        back_ms = (
            250 if stream.expected_type == TF_TYPE else 20 if stream is self._reference else 50
        )
        return back_ms * 10**6, (1 if stream.is_streaming() else 60) * 10**9

    def notes(self) -> list[str]:
        return [
            f"{topic}: stamps {skew / 1e9:+.3f} s from the pose's, so timed by receipt"
            for topic, skew in self.skews_ns.items()
        ] + [
            f"{topic}: stamps jumped, and were joined by the time of receipt"
            for topic in sorted(self.jumps)
        ]
