"""The episode under way: recorded first, and cut into provisional transits second."""

from collections.abc import Sequence

import numpy as np

from geoentropy_ros.collection.recorder import Recorder
from geoentropy_ros.datasets.recorded import EpisodeInfo
from geoentropy_ros.episodes.settings import Settings
from geoentropy_ros.episodes.transits import Segmenter
from geoentropy_ros.sensing.inputs import Inputs, Motion, Timed
from geoentropy_ros.sensing.streams import Timeline

_HELD_LEAD_NS = 500_000_000  # how long before the first pose a held message may be dated
_TRAIL_STEP_M = 0.005
_TRAIL_POINTS = 400


class Take:
    def __init__(
        self,
        episode_id: str,
        info: EpisodeInfo,
        recorder: Recorder,
        timeline: Timeline,
        settings: Settings,
    ) -> None:
        self.id, self.info, self.recorder, self.timeline = episode_id, info, recorder, timeline
        self.segmenter = Segmenter(settings)
        self.newest_ns: dict[str, int] = {}  # per topic
        self.received: dict[str, int] = {}
        self.stalls: dict[str, str] = {}  # per source: the last thing wrong with it
        self.trail: list[np.ndarray] = []
        self.span_s: tuple[float, float] | None = None  # of its poses
        self._held: list[Timed] = []
        self._qos: dict[str, str] = {}

    @property
    def duration_s(self) -> float:
        return self.span_s[1] - self.span_s[0] if self.span_s else 0.0

    def note_qos(self, inputs: Inputs) -> None:
        for topic, stream in inputs.streams.items():
            if stream.qos and self._qos.setdefault(topic, stream.qos) != stream.qos:
                self.stalls[topic] = (
                    f"{topic}: its publishers changed, which may have cost messages"
                )

    def look_back(self, inputs: Inputs, since_ns: int | None) -> list[Timed]:
        """The remembered messages from `since_ns` on.

        The last earlier message of each topic is held for the bag as well, since a target or a
        gripper state may be sent only once. An earlier pose would be no part of this episode.
        """
        lot = []
        for stream in inputs.streams.values():
            arrivals = list(stream.recent)
            times, messages = self.timeline.earlier(stream, arrivals), [a.data for a in arrivals]
            first = len(times)
            while since_ns is not None and first and times[first - 1] >= since_ns:
                first -= 1
            held = slice(max(0, first - stream.always_kept), first)
            if first and stream is not inputs.pose_stream:
                self._held.append(Timed(stream, times[held], messages[held]))
            if first < len(times):
                lot.append(Timed(stream, times[first:], messages[first:]))
        return lot

    def record(self, lot: Sequence[Timed], pose_topic: str) -> list[Timed]:
        """Write messages. With the first pose the held ones are written too, and returned."""
        held: list[Timed] = []
        for timed in lot:
            if timed.stream.topic == pose_topic and self._held:
                held, self._held = [_dated(h, timed.times_ns[0]) for h in self._held], []
        for timed in [*held, *lot]:
            self.recorder.write(timed)
        for timed in lot:
            topic = timed.stream.topic
            self.newest_ns[topic] = timed.times_ns[-1]
            self.received[topic] = self.received.get(topic, 0) + len(timed.messages)
        return held

    def follow(self, motion: Motion) -> bool:
        """Take decoded samples, and say whether they complete a transit."""
        if motion.pose:
            self.span_s = (self.span_s or motion.pose.t)[0], motion.pose.t[-1]
            newest = motion.pose.positions[-1]
            if not self.trail or np.linalg.norm(newest - self.trail[-1]) > _TRAIL_STEP_M:
                self.trail.append(newest)
            if len(self.trail) > _TRAIL_POINTS:
                del self.trail[1:-1:2]
        return self.segmenter.feed(motion.pose, motion.gripper, motion.target)


def _dated(held: Timed, first_pose_ns: int) -> Timed:
    """A held message keeps its time, unless that is far from the episode's start."""
    earliest, latest = max(0, first_pose_ns - _HELD_LEAD_NS), first_pose_ns + _HELD_LEAD_NS
    times = [max(t, earliest) if t <= latest else first_pose_ns for t in held.times_ns]
    return Timed(held.stream, times, held.messages)
