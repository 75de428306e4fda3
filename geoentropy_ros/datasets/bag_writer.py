"""Writing a rosbag2 folder with one MCAP file."""

import os
import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import yaml
from mcap.exceptions import McapError
from mcap.reader import NonSeekingReader
from mcap.writer import Writer
from zstandard import ZstdError

from geoentropy_ros.durable import sync, write_text
from geoentropy_ros.episodes.cdr import MessageType

_METADATA_VERSION = 5  # Humble's; every later release reads it
_BULKY_BYTES = 8192
_MAX_HELD_MESSAGES = 20_000
# Reliable and transient-local, so that `ros2 bag play` latches the topic again.
_LATCHED_QOS = """\
- history: 1
  depth: 100
  reliability: 1
  durability: 1
  deadline: {sec: 9223372036, nsec: 854775807}
  lifespan: {sec: 9223372036, nsec: 854775807}
  liveliness: 1
  liveliness_lease_duration: {sec: 9223372036, nsec: 854775807}
  avoid_ros_namespace_conventions: false"""


class BagWriter:
    """Keeps small messages in chunks apart from images, so that motion is read without them.

    All that was written before the last `flush` survives the death of the process.
    """

    def __init__(self, folder: Path, file_name: str = "") -> None:
        self._path = folder / (file_name or f"{folder.name}_0.mcap")
        self._file = self._path.open("xb")
        self._writer = Writer(self._file)
        self._writer.start(profile="ros2")
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, int] = {}
        self._topics: dict[str, dict[str, str]] = {}
        self._held: list[tuple[int, int, bytes]] = []
        self._first_ns, self._last_ns = 2**63 - 1, 0
        self.counts: Counter[str] = Counter()

    def add_topic(self, topic: str, message_type: MessageType, *, latched: bool = False) -> None:
        if topic in self._channels:
            return
        name, qos = message_type.name, _LATCHED_QOS if latched else ""
        if name not in self._schemas:
            definition = message_type.definition.encode()
            self._schemas[name] = self._writer.register_schema(name, "ros2msg", definition)
        self._channels[topic] = self._writer.register_channel(
            topic, "cdr", self._schemas[name], {"offered_qos_profiles": qos}
        )
        self._topics[topic] = {
            "name": topic,
            "type": name,
            "serialization_format": "cdr",
            "offered_qos_profiles": qos,
        }

    def write(self, topic: str, time_ns: int, data: bytes) -> None:
        self.counts[topic] += 1
        self._first_ns, self._last_ns = min(self._first_ns, time_ns), max(self._last_ns, time_ns)
        if len(data) >= _BULKY_BYTES:
            self._writer.add_message(self._channels[topic], time_ns, data, time_ns)
            return
        self._held.append((self._channels[topic], time_ns, data))
        if len(self._held) >= _MAX_HELD_MESSAGES:
            self.flush()

    def flush(self) -> None:
        self._writer.flush()
        held, self._held = self._held, []
        for channel, time_ns, data in held:
            self._writer.add_message(channel, time_ns, data, time_ns)
        self._writer.flush()

    def close(self) -> None:
        """Complete the bag and sync it to disk."""
        self._finish_file()
        self._write_metadata()

    def abandon(self) -> None:
        """Let go of the file after a failure, keeping what can still be written."""
        with suppress(OSError, ValueError), self._file:
            self.flush()

    def _finish_file(self) -> None:
        with self._file:
            self.flush()
            self._writer.finish()
            self._file.flush()
            os.fsync(self._file.fileno())

    def _write_metadata(self) -> None:
        count = sum(self.counts.values())
        start = self._first_ns if count else 0

        def span() -> dict[str, object]:  # a fresh copy each time, or YAML would write aliases
            return {
                "starting_time": {"nanoseconds_since_epoch": start},
                "duration": {"nanoseconds": self._last_ns - start},
                "message_count": count,
            }

        information = {
            "version": _METADATA_VERSION,
            "storage_identifier": "mcap",
            **span(),
            "topics_with_message_count": [
                {"topic_metadata": metadata, "message_count": self.counts[topic]}
                for topic, metadata in self._topics.items()
            ],
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [self._path.name],
            "files": [{"path": self._path.name, **span()}],
        }
        document = {"rosbag2_bagfile_information": information}
        text = yaml.dump(document, Dumper=yaml.CSafeDumper, sort_keys=False)
        write_text(self._path.with_name("metadata.yaml"), text)

    @classmethod
    def recover(cls, folder: Path) -> None:
        """Rewrite an unfinished bag as far as it goes. The original is kept beside it."""
        original = folder / f"{folder.name}_0.mcap"
        kept = original.with_suffix(".unfinished")
        source = kept if kept.exists() else original
        if (folder / "metadata.yaml").exists() or not source.exists():
            return
        (folder / ".recovering").unlink(missing_ok=True)
        bag = cls(folder, ".recovering")
        try:
            for topic, message_type, latched, time_ns, data in _salvage(source):
                bag.add_topic(topic, message_type, latched=latched)
                bag.write(topic, time_ns, data)
            bag._finish_file()
        except OSError:
            bag.abandon()
            bag._path.unlink()
            raise
        source.rename(kept)  # it may hold more, beyond a damaged chunk
        bag._path = bag._path.replace(original)
        sync(folder)
        bag._write_metadata()


def _salvage(path: Path) -> Iterator[tuple[str, MessageType, bool, int, bytes]]:
    # A cut can fall anywhere in a record, and the parser fails in as many ways.
    with path.open("rb") as file, suppress(McapError, ZstdError, struct.error, ValueError):
        reader = NonSeekingReader(file, validate_crcs=True)
        for schema, channel, message in reader.iter_messages(log_time_order=False):
            assert schema is not None
            message_type = MessageType(schema.name, schema.data.decode())
            latched = bool(channel.metadata.get("offered_qos_profiles"))
            yield channel.topic, message_type, latched, message.log_time, message.data
