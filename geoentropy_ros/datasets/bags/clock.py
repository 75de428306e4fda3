"""Putting the topics of someone else's bag on one clock: that of the pose's stamps.

A bag's own time is that of receipt. It adds the delay of transport, so it only stands in.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from geoentropy_ros.datasets.bag import BagTopic, Frames, compressed_topic
from geoentropy_ros.datasets.bags.rosbag import Rosbag
from geoentropy_ros.datasets.bags.types import readable_type
from geoentropy_ros.episodes.cdr import Batch
from geoentropy_ros.episodes.profile import Profile

_OTHER_CLOCK_NS = 10**9  # no transport delays a topic this much more than the pose
_STEP_NS = 10**9  # stamps that go back by this much have been reset


def camera_topics(bag: Rosbag, profile: Profile) -> list[str]:
    """The topic that holds each camera's images. A compressed copy is preferred."""
    forms = [(compressed_topic(c.topic), c.topic) for c in profile.cameras.values()]
    return [held[0] for pair in forms if (held := [topic for topic in pair if bag.holds(topic)])]


class StampedBag:
    """A `Bag` of the topics that a profile names, with each message at the time of its stamp."""

    def __init__(self, bag: Rosbag, profile: Profile) -> None:
        self._bag = bag
        self.notes: list[str] = []
        cameras = camera_topics(bag, profile)
        names = [*filter(bag.holds, sorted(profile.motion_topics())), *cameras]
        self.topics = {
            name: BagTopic(readable_type(name, bag.topics[name]), bag.topics[name].messages)
            for name in names
        }
        self._batches = bag.batches(names, heads=cameras)

        pose = profile.pose.topic
        received, stamps = self._batches[pose].times_ns, self._stamps(pose)
        self.start_ns = int(received[0])
        # The pose's stamps less its times of receipt, wherever it has both.
        self._received = (received[stamps > 0] - self.start_ns).astype(float)
        lags = (stamps - received)[stamps > 0]
        self._lag = int(lags[0]) if len(lags) else 0
        self._drift = (lags - self._lag).astype(float)
        self._times = {name: self._place(name, stamps if name == pose else None) for name in names}

    def batches(self, topics: Sequence[str]) -> dict[str, Batch]:
        batches = {}
        for topic in topics:
            batch, order = self._batches[topic], np.argsort(self._times[topic], kind="stable")
            batches[topic] = Batch(
                self._times[topic][order], batch.buffer, batch.offsets[order], batch.sizes[order]
            )
        return batches

    def frames(self, topic: str) -> Frames:
        stored, order = self._bag.frames(topic), np.argsort(self._times[topic], kind="stable")

        def read(indices: Sequence[int]) -> Iterator[bytes]:
            return stored.read([int(order[i]) for i in indices])

        return Frames(self._times[topic][order], read)

    def _stamps(self, topic: str) -> np.ndarray:
        """Each message's stamp, or 0 where it has none that can be used."""
        message_type, batch = self.topics[topic].message_type, self._batches[topic]
        stamps = message_type.stamps_ns(batch)
        steps = np.diff(stamps[stamps > 0])
        if topic.endswith("tf_static"):  # it holds for all time
            return np.zeros_like(stamps)
        if message_type.stamp_offset is None:
            return self._unstamped(topic, "its type has no stamp")
        if (steps < -_STEP_NS).any():
            return self._unstamped(topic, "its stamps jump back")
        if len(steps) and not steps.any():
            return self._unstamped(topic, "its stamps stand still")
        if not stamps.any():
            return self._unstamped(topic, "its stamps are zero")
        if not stamps.all():
            self.notes.append(f"messages with a zero stamp on {topic} are timed by their receipt")
        return stamps

    def _unstamped(self, topic: str, cause: str) -> np.ndarray:
        self.notes.append(f"{topic} is timed by its receipt: {cause}")
        return np.zeros(len(self._batches[topic]), np.int64)

    def _place(self, topic: str, stamps: np.ndarray | None) -> np.ndarray:
        stamps = self._stamps(topic) if stamps is None else stamps
        received, drift = self._batches[topic].times_ns, self._drift
        if stamps.any():
            usual = self._lag + (int(np.median(drift)) if len(drift) else 0)
            offset = float(np.median((stamps - received - usual)[stamps > 0]))
            if abs(offset) > _OTHER_CLOCK_NS:
                stamps = self._unstamped(topic, "its stamps are on another clock than the pose's")
        if stamps.all():
            return stamps
        if len(drift):
            drift = np.interp((received - self.start_ns).astype(float), self._received, drift)
            received = received + self._lag + drift.astype(np.int64)
        return np.where(stamps > 0, stamps, received)
