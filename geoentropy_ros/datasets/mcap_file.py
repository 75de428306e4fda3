"""Reading an indexed MCAP file through its indexes, with no Python work per message."""

import struct
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import lz4.frame
import numpy as np
import zstandard
from mcap.exceptions import McapError
from mcap.reader import SeekingReader
from mcap.records import ChunkIndex

from geoentropy_ros.datasets.bag import BagTopic, Frames
from geoentropy_ros.episodes.cdr import Batch, MessageType
from geoentropy_ros.errors import UserError

# Sizes from the MCAP specification.
_RECORD_HEAD = 9  # opcode and length
_MESSAGE_HEAD = 22  # channel, sequence, log time and publish time
_CHUNK_CRC_AT = _RECORD_HEAD + 24

_DAMAGE = (
    *(McapError, zstandard.ZstdError, struct.error),
    *(ValueError, LookupError, OverflowError, MemoryError, RuntimeError),
)


class McapFile:
    """A `Bag` in one file. It holds the summary only, and opens the file for each read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._open() as file:
            summary = SeekingReader(file).get_summary()
            if summary is None or summary.statistics is None:
                raise ValueError("it has no summary")
            self._chunks = summary.chunk_indexes
            self._channels: dict[str, list[int]] = {}
            self.topics: dict[str, BagTopic] = {}
            counts = summary.statistics.channel_message_counts
            for channel in summary.channels.values():
                ids = self._channels.setdefault(channel.topic, [])
                ids.append(channel.id)
                schema = summary.schemas[channel.schema_id]
                self.topics[channel.topic] = BagTopic(
                    MessageType(schema.name, schema.data.decode()),
                    sum(counts.get(each, 0) for each in ids),
                )

    def batches(self, topics: Sequence[str]) -> dict[str, Batch]:
        with self._open() as file:
            indexes = {topic: self._index(file, topic) for topic in topics}
            needed = sorted(
                {int(n) for _, chunks, _ in indexes.values() for n in np.unique(chunks)}
            )
            pieces = [self._chunk(file, self._chunks[number]) for number in needed]
            starts = np.zeros(len(self._chunks), np.int64)
            starts[needed] = np.cumsum([0, *map(len, pieces)])[:-1]
            buffer = np.frombuffer(b"".join(pieces), np.uint8)
            return {
                topic: _batch(times_ns, buffer, starts[chunks] + offsets)
                for topic, (times_ns, chunks, offsets) in indexes.items()
            }

    def frames(self, topic: str) -> Frames:
        with self._open() as file:
            times_ns, chunks, offsets = self._index(file, topic)

        def read(indices: Sequence[int]) -> Iterator[bytes]:
            number, records = -1, b""
            for i in indices:
                if chunks[i] != number:
                    with self._open() as file:
                        number, records = chunks[i], self._chunk(file, self._chunks[chunks[i]])
                body = int(offsets[i]) + _RECORD_HEAD
                length = int.from_bytes(records[body - 8 : body], "little")
                yield records[body + _MESSAGE_HEAD : body + length]

        return Frames(times_ns, read)

    @contextmanager
    def _open(self) -> Iterator[BinaryIO]:
        try:
            with self._path.open("rb") as file:
                yield file
        except (OSError, *_DAMAGE) as error:
            if isinstance(error, FileNotFoundError | PermissionError):
                raise UserError(f"Cannot read {self._path}: {error.strerror}.") from error
            cause = str(error) or type(error).__name__
            raise UserError(f"{self._path} is truncated or damaged: {cause}.") from error

    def _index(self, file: BinaryIO, topic: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each message's time, chunk number and offset in that chunk, in order of time."""
        entries, numbers, counts = [], [], []
        for number, chunk in enumerate(self._chunks):
            for channel in self._channels[topic]:
                if channel in chunk.message_index_offsets:
                    file.seek(chunk.message_index_offsets[channel] + _RECORD_HEAD + 2)
                    (size,) = struct.unpack("<I", file.read(4))
                    entries.append(file.read(size))
                    numbers.append(number)
                    counts.append(size // 16)
        times_ns, offsets = np.frombuffer(b"".join(entries), "<i8").reshape(-1, 2).T
        if len(times_ns) != (declared := self.topics[topic].messages):
            raise ValueError(f"its index lists {len(times_ns)} of {declared} messages on {topic}")
        order = np.argsort(times_ns, kind="stable")
        return times_ns[order], np.repeat(np.array(numbers, int), counts)[order], offsets[order]

    @staticmethod
    def _chunk(file: BinaryIO, chunk: ChunkIndex) -> bytes:
        file.seek(chunk.chunk_start_offset)
        record = memoryview(file.read(chunk.chunk_length))
        stored = record[chunk.chunk_length - chunk.compressed_size :]
        if chunk.compression == "zstd":
            records = zstandard.decompress(stored, chunk.uncompressed_size)
        else:
            records = lz4.frame.decompress(stored) if chunk.compression == "lz4" else bytes(stored)
        (crc,) = struct.unpack_from("<I", record, _CHUNK_CRC_AT)
        if crc and crc != zlib.crc32(records):
            raise ValueError("a chunk fails its checksum")
        return records


def _batch(times_ns: np.ndarray, buffer: np.ndarray, records: np.ndarray) -> Batch:
    """The messages whose records start at the given places in `buffer`."""
    heads = buffer[records[:, None] + np.arange(1, _RECORD_HEAD + 14)]
    lengths = np.ascontiguousarray(heads[:, :8]).view("<i8")[:, 0]
    # No checksum covers the index, so it is held against the records.
    if (np.ascontiguousarray(heads[:, -8:]).view("<i8")[:, 0] != times_ns).any():
        raise ValueError("its index does not match its messages")
    return Batch(times_ns, buffer, records + _RECORD_HEAD + _MESSAGE_HEAD, lengths - _MESSAGE_HEAD)
