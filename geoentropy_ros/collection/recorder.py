"""Putting one episode's messages into its bag, with images compressed on other threads."""

import time
from collections import Counter, deque
from concurrent.futures import Executor, Future

from geoentropy_ros.datasets.bag import compressed_topic
from geoentropy_ros.datasets.bag_writer import BagWriter
from geoentropy_ros.episodes.standard_types import COMPRESSED_IMAGE, IMAGE, standard_type
from geoentropy_ros.errors import UserError
from geoentropy_ros.sensing.inputs import Timed
from geoentropy_ros.sensing.streams import Stream

FLUSH_EVERY_S = 0.5  # the most that a killed process loses of the episode under way
_MAX_WAITING_IMAGES = 64  # beyond it we wait, and messages queue in the middleware instead
_PAST_HEADER = 128  # bytes into a camera's message where only the picture is left


class Recorder:
    def __init__(self, bag: BagWriter, encoders: Executor, camera_topics: set[str]) -> None:
        self.bag = bag
        self._encoders, self._camera_topics = encoders, camera_topics
        self._waiting: deque[tuple[Stream, int, bytes, Future[bytes]]] = deque()
        self._flushed_at = time.monotonic()
        self._last_picture: dict[str, bytes] = {}
        self._repeats: Counter[str] = Counter()
        self._uncompressed: dict[str, str] = {}

    def write(self, timed: Timed) -> None:
        stream, message_type = timed.stream, timed.stream.message_type
        assert message_type is not None
        if stream.topic in self._camera_topics:
            self._count_repeats(timed)
        if message_type.name == IMAGE:
            from geoentropy_ros.episodes.images import compress

            for time_ns, data in zip(timed.times_ns, timed.messages, strict=True):
                job = self._encoders.submit(compress, message_type, data)
                self._waiting.append((stream, time_ns, data, job))
            return
        self.bag.add_topic(stream.topic, message_type, latched=stream.latched)
        for time_ns, data in zip(timed.times_ns, timed.messages, strict=True):
            self.bag.write(stream.topic, time_ns, data)

    def keep_up(self) -> None:
        """Write the images that are ready, and flush now and then."""
        while self._waiting and (
            self._waiting[0][3].done() or len(self._waiting) > _MAX_WAITING_IMAGES
        ):
            self._write_oldest_image()
        if time.monotonic() - self._flushed_at > FLUSH_EVERY_S:
            self.bag.flush()
            self._flushed_at = time.monotonic()

    def drain(self) -> list[str]:
        """Write every image that still waits, and return notes on what was amiss."""
        while self._waiting:
            self._write_oldest_image()
        return [
            f"{topic}: {count} frames repeat the one before"
            for topic, count in self._repeats.items()
        ] + [f"{topic}: kept images raw. {why}" for topic, why in self._uncompressed.items()]

    def _write_oldest_image(self) -> None:
        stream, time_ns, data, job = self._waiting.popleft()
        try:
            data = job.result()
            topic, message_type = compressed_topic(stream.topic), standard_type(COMPRESSED_IMAGE)
        except UserError as error:
            assert stream.message_type is not None
            topic, message_type = stream.topic, stream.message_type
            self._uncompressed[topic] = str(error)
        self.bag.add_topic(topic, message_type)
        self.bag.write(topic, time_ns, data)

    def _count_repeats(self, timed: Timed) -> None:
        topic = timed.stream.topic
        for data in timed.messages:
            picture = memoryview(data)[_PAST_HEADER:]
            if len(picture) and self._last_picture.get(topic, b"").endswith(picture):
                self._repeats[topic] += 1
            self._last_picture[topic] = data
