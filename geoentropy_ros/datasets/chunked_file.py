"""Reading bag files that keep their messages in indexed chunks: MCAP and ROS 1.

A chunk of small messages is read with no Python work per message. Of one that holds images, only
the messages asked for are kept.
"""

import bz2
import zlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from mmap import ACCESS_READ, ALLOCATIONGRANULARITY, mmap
from pathlib import Path
from typing import BinaryIO, ClassVar, NamedTuple

import lz4.frame
import numpy as np
import zstandard
from numpy.lib.stride_tricks import sliding_window_view

from geoentropy_ros.datasets.bag import BagTopic, Frames
from geoentropy_ros.datasets.bag_file import HEAD_BYTES, check_size, reporting_damage
from geoentropy_ros.episodes.cdr import Batch

_SMALL_BYTES = 256  # a chunk with no more than this per message asked for is kept whole

Records = bytes | memoryview


class Chunk(NamedTuple):
    start: int  # of its stored records in the file
    stored_size: int
    size: int
    compression: str = ""
    crc_at: int | None = None  # where in the file its checksum is


class Index(NamedTuple):
    """Each message's time, the number of its chunk and its record's offset in that chunk."""

    times_ns: np.ndarray
    chunks: np.ndarray
    offsets: np.ndarray


class ChunkedFile(ABC):
    """A `BagFile` that holds only indexes, and opens its file for each read."""

    _ERRORS: ClassVar[tuple[type[Exception], ...]] = ()  # of the format's own parser
    _RECORD_HEAD: ClassVar[int]  # bytes of a message's record before the message

    def __init__(self, path: Path, name: Path | None = None) -> None:
        self._path, self._name = path, name or path
        self._chunks: list[Chunk] = []
        self.topics: dict[str, BagTopic] = {}
        self.unfinished, self.loss = False, ""

    @abstractmethod
    def _index(self, file: BinaryIO, topic: str) -> Index:
        """A topic's messages, in any order."""

    @abstractmethod
    def _record_end(self, records: Records, offset: int) -> int: ...

    @abstractmethod
    def _times_and_sizes(self, heads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of the messages whose records begin with these (N, _RECORD_HEAD) bytes."""

    def batches(self, topics: Sequence[str], heads: Collection[str] = ()) -> dict[str, Batch]:
        if not topics:
            return {}
        with self._open() as file:
            indexes = [self._ordered_index(file, topic) for topic in topics]
            times_ns, chunks, offsets = map(np.concatenate, zip(*indexes, strict=True))
            counts = [len(index.times_ns) for index in indexes]
            is_head = np.repeat([topic in heads for topic in topics], counts)
            buffer, starts = self._gather(file, chunks, offsets, is_head)
            sizes = self._sizes(buffer, starts, times_ns)
            starts += self._RECORD_HEAD
            sizes[is_head] = np.minimum(sizes[is_head], HEAD_BYTES)
            if (sizes < 0).any() or (sizes > len(buffer) - starts).any():
                raise ValueError("a message is longer than its chunk")
        ends = np.cumsum(counts)
        return {
            topic: Batch(times_ns[first:end], buffer, starts[first:end], sizes[first:end])
            for topic, first, end in zip(topics, ends - counts, ends, strict=True)
        }

    def frames(self, topic: str) -> Frames:
        with self._open() as file:
            times_ns, chunks, offsets = self._ordered_index(file, topic)

        def read(indices: Sequence[int]) -> Iterator[bytes]:
            number, records = -1, memoryview(b"")
            with self._open() as file:
                for i in indices:
                    if chunks[i] != number:
                        number = chunks[i]
                        records = memoryview(read_chunk(file, self._chunks[number]))
                    start = int(offsets[i])
                    end = self._record_end(records, start)
                    yield bytes(records[start + self._RECORD_HEAD : end])

        return Frames(times_ns, read)

    @contextmanager
    def _open(self) -> Iterator[BinaryIO]:
        with reporting_damage(self._name, *self._ERRORS), self._path.open("rb") as file:
            yield file

    def _ordered_index(self, file: BinaryIO, topic: str) -> Index:
        index = self._index(file, topic)
        if (listed := len(index.times_ns)) != (declared := self.topics[topic].messages):
            raise ValueError(f"its index lists {listed} of {declared} messages on {topic}")
        order = np.argsort(index.times_ns, kind="stable")
        return Index(*(column[order] for column in index))

    def _gather(
        self, file: BinaryIO, chunks: np.ndarray, offsets: np.ndarray, is_head: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """One buffer with the given records, and where each starts in it."""
        order = np.argsort(chunks, kind="stable")
        numbers, firsts, counts = np.unique(chunks[order], return_index=True, return_counts=True)
        offsets, is_head = offsets[order], is_head[order]
        buffer, starts = bytearray(), np.empty(len(order), np.int64)
        for number, first, count in zip(
            numbers.tolist(), firsts.tolist(), counts.tolist(), strict=True
        ):
            records, rows = read_chunk(file, self._chunks[number]), slice(first, first + count)
            if len(records) <= _SMALL_BYTES * count:
                starts[order[rows]] = len(buffer) + offsets[rows]
                buffer += records
                continue
            places = []
            for start, cut in zip(offsets[rows].tolist(), is_head[rows].tolist(), strict=True):
                places.append(len(buffer))
                head_end = start + self._RECORD_HEAD + HEAD_BYTES
                buffer += records[start : head_end if cut else self._record_end(records, start)]
            starts[order[rows]] = places
        return np.frombuffer(buffer, np.uint8), starts

    def _sizes(self, buffer: np.ndarray, starts: np.ndarray, times_ns: np.ndarray) -> np.ndarray:
        if not len(starts):
            return starts.copy()
        own_times, sizes = self._times_and_sizes(
            sliding_window_view(buffer, self._RECORD_HEAD)[starts]
        )
        # No checksum covers an index, so it is held against the records.
        if (own_times != times_ns).any():
            raise ValueError("its index does not match its messages")
        return sizes


def column(heads: np.ndarray, at: int, dtype: str) -> np.ndarray:
    """The number at one place in each row of bytes."""
    raw = np.ascontiguousarray(heads[:, at : at + np.dtype(dtype).itemsize])
    return raw.view(dtype)[:, 0].astype(np.int64)


def read_exactly(file: BinaryIO, at: int, size: int) -> bytes:
    file.seek(at)
    if len(data := file.read(check_size(size))) < size:
        raise EOFError("it ends within a record")
    return data


def read_chunk(file: BinaryIO, chunk: Chunk) -> Records:
    crc = chunk.crc_at and int.from_bytes(read_exactly(file, chunk.crc_at, 4), "little")
    size = check_size(chunk.size)
    if not chunk.compression and not crc and size:
        # Mapped, so that the images among the messages are never read.
        lead = chunk.start % ALLOCATIONGRANULARITY
        mapped = mmap(file.fileno(), lead + size, access=ACCESS_READ, offset=chunk.start - lead)
        return memoryview(mapped)[lead:]
    records = read_exactly(file, chunk.start, chunk.stored_size)
    if chunk.compression == "zstd":
        check_size(max(0, zstandard.frame_content_size(records)))
        records = zstandard.decompress(records, size)
    elif chunk.compression == "lz4":
        records = lz4.frame.LZ4FrameDecompressor().decompress(records, size + 1)
    elif chunk.compression == "bz2":
        records = bz2.BZ2Decompressor().decompress(records, size + 1)
    elif chunk.compression:
        raise ValueError(f"a chunk has the unknown compression '{chunk.compression[:20]}'")
    if len(records) != size or (crc and crc != zlib.crc32(records)):
        raise ValueError("a chunk fails its checksum")
    return records
