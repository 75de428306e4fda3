"""A robot's topics, and the motion decoded from them."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from geoentropy_ros.episodes.cdr import Batch
from geoentropy_ros.episodes.cleaning import clean_track
from geoentropy_ros.episodes.decoding import decoder_for
from geoentropy_ros.episodes.episode import GripperTrack, PoseTrack
from geoentropy_ros.episodes.profile import Profile
from geoentropy_ros.errors import UserError
from geoentropy_ros.sensing.streams import Arrival, Stream, Timeline

Arrivals = Mapping[str, Sequence[Arrival]]  # by topic

_CLOCK_CHECK_S = 0.5


@dataclass(frozen=True)
class Timed:
    """Messages of one stream, each with its time on a `Timeline`."""

    stream: Stream
    times_ns: Sequence[int]
    messages: Sequence[bytes]


@dataclass(frozen=True)
class Motion:
    """The clean samples that one lot of messages held."""

    pose: PoseTrack | None = None
    gripper: GripperTrack | None = None
    target: PoseTrack | None = None
    commanded_pose: PoseTrack | None = None
    commanded_gripper: GripperTrack | None = None


class Inputs:
    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.streams = {topic: Stream(topic, type_) for topic, type_ in profile.topics().items()}
        self.pose_stream = self.streams[profile.pose.topic]
        self.decoders = {name: decoder_for(s) for name, s in profile.motion_sources().items()}
        self.sampled_at: dict[str, float] = {}  # per source: monotonic time of its last sample
        self.latest: dict[str, Any] = {}  # per source: its last sample, as a track of one
        self.errors: dict[str, str] = {}  # per source: why its last messages were unreadable
        self.pictured: set[str] = set()  # camera topics that gave a readable picture
        self._idle, self._compared_at = self.timeline(), time.monotonic()

    def timeline(self, *, trusted: bool = False) -> Timeline:
        return Timeline(self.pose_stream, list(self.streams.values()), trusted=trusted)

    def idle_timeline(self) -> Timeline:
        """A time line for messages outside an episode, whose clocks are compared now and then."""
        if time.monotonic() - self._compared_at > _CLOCK_CHECK_S:
            self._idle, self._compared_at = self.timeline(), time.monotonic()
        return self._idle

    def add(self, arrivals: Arrivals, timeline: Timeline) -> list[Timed]:
        for topic, messages in arrivals.items():
            self.streams[topic].add(messages)
        return [
            Timed(stream, timeline.times_ns(stream, messages), [m.data for m in messages])
            for topic, messages in arrivals.items()
            for stream in [self.streams[topic]]
        ]

    def decode(self, lot: Sequence[Timed], origin_ns: int) -> Motion:
        """Decode the motion among messages, in seconds since `origin_ns`. Nothing is raised."""
        wanted = self.profile.motion_topics()
        batches = {
            timed.stream.topic: (
                timed.stream.message_type,
                Batch.of(timed.times_ns, timed.messages),
            )
            for timed in lot
            if timed.stream.message_type and timed.stream.topic in wanted
        }
        tracks: dict[str, Any] = {}
        for name, decoder in self.decoders.items():
            try:
                track: Any = decoder.decode(batches, origin_ns)
            except UserError as error:
                self.errors[name] = str(error)
                continue
            if track and (track := clean_track(track)):
                tracks[name], self.sampled_at[name] = track, time.monotonic()
                self.latest[name] = track[-1:]
                self.errors.pop(name, None)
        return Motion(**tracks)
