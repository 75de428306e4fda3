"""The recent messages of each topic, and the one time line that they are put on."""

import time
from collections import deque
from collections.abc import Sequence
from heapq import nlargest
from itertools import islice
from statistics import median_low
from typing import NamedTuple

from geoentropy_ros.episodes.cdr import MessageType

MEMORY_NS = 2 * 10**9  # how far back an episode can start
MAX_SKEW_NS = 150_000_000  # above a camera's usual delay
_MAX_JUMP_NS = 60 * 10**9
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

    def rate_hz(self) -> float:
        span_ns = self.recent[-1].received_ns - self.recent[0].received_ns if self.recent else 0
        return (len(self.recent) - 1) * 1e9 / span_ns if span_ns > 0 else 0.0


class Timeline:
    """Gives each message of one episode its time on the pose's clock.

    That is its stamp, unless it has none, its stream's clock disagrees with the pose's, or it
    jumps wildly. Then the time of receipt stands in. Played data is `trusted`, since its receipt
    times mean nothing.
    """

    def __init__(self, reference: Stream, streams: Sequence[Stream], *, trusted: bool) -> None:
        self._reference, self.trusted = reference, trusted
        skews = {} if trusted else {stream.topic: stream.skew_ns(reference) for stream in streams}
        self.skews_ns = {topic: skew for topic, skew in skews.items() if abs(skew) > MAX_SKEW_NS}
        self.jumps: set[str] = set()
        self._offsets: dict[str, int] = {}

    def times_ns(self, stream: Stream, arrivals: Sequence[Arrival]) -> list[int]:
        by_receipt = stream.topic in self.skews_ns
        offset, reference_offset = self._offsets.get(stream.topic), None
        times = []
        for arrival in arrivals:
            stamp = 0 if by_receipt else stream.stamp_ns(arrival)
            if not stamp:
                if reference_offset is None:
                    reference_offset = self._reference.offset_ns() or 0
                times.append(max(0, arrival.received_ns + reference_offset))
                continue
            own = stamp - arrival.received_ns
            if offset is None or self.trusted or abs(own - offset) < _MAX_JUMP_NS:
                offset = self._offsets[stream.topic] = own
            else:
                self.jumps.add(stream.topic)
            times.append(max(0, arrival.received_ns + offset))
        return times

    def earlier(self, stream: Stream, arrivals: Sequence[Arrival]) -> list[int]:
        """The times of messages from before the episode, which say nothing about its clock."""
        times = self.times_ns(stream, arrivals)
        self._offsets.pop(stream.topic, None)
        self.jumps.discard(stream.topic)
        return times

    def notes(self) -> list[str]:
        return [
            f"{topic}: stamps {skew / 1e9:+.3f} s from the pose's, so timed by receipt"
            for topic, skew in self.skews_ns.items()
        ] + [f"{topic}: stamps jumped, so timed by receipt there" for topic in sorted(self.jumps)]
