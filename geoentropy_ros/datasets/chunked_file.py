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

from geoentropy_ros.datasets.bag import BagTopic, Frames
from geoentropy_ros.datasets.bag_file import HEAD_BYTES, check_size, reporting_damage
from geoentropy_ros.episodes.cdr import Batch

_SMALL_BYTES = 256  # a chunk with no more than this per message asked for is kept whole
_OVERRUN = "a message is longer than its chunk"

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
    def _times_and_sizes(self, heads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of the messages whose records begin with these (N, _RECORD_HEAD) bytes."""

    def batches(self, topics: Sequence[str], heads: Collection[str] = ()) -> dict[str, Batch]:
        if not topics:
            return {}
        with self._open() as file:
            indexes = [self._ordered_index(file, topic) for topic in topics]
            index = Index(*map(np.concatenate, zip(*indexes, strict=True)))
            counts, times_ns = [len(each.times_ns) for each in indexes], index.times_ns
            limits = np.repeat([HEAD_BYTES if t in heads else 2**62 for t in topics], counts)
            buffer, starts = self._gather(file, index, limits)
            sizes = np.minimum(self._sizes(buffer, starts, times_ns), limits)
            starts += self._RECORD_HEAD
            if (sizes > len(buffer) - starts).any():
                raise ValueError(_OVERRUN)
        ends = np.cumsum(counts)
        return {
            topic: Batch(times_ns[first:end], buffer, starts[first:end], sizes[first:end])
            for topic, first, end in zip(topics, ends - counts, ends, strict=True)
        }

    def frames(self, topic: str) -> Frames:
        with self._open() as file:
            times_ns, chunks, offsets = self._ordered_index(file, topic)

        def read(indices: Sequence[int]) -> Iterator[bytes]:
            number, records = -1, np.empty(0, np.uint8)
            with self._open() as file:
                for i in indices:
                    if chunks[i] != number:
                        number = chunks[i]
                        records = np.frombuffer(read_chunk(file, self._chunks[number]), np.uint8)
                    (size,) = self._sizes(records, offsets[[i]], times_ns[[i]])
                    yield records[offsets[i] + self._RECORD_HEAD :][:size].tobytes()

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
        return Index(*(values[order] for values in index))

    def _gather(
        self, file: BinaryIO, index: Index, limits: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """One buffer with the records, each up to its limit, and where each starts in it."""
        order = np.lexsort((index.offsets, index.chunks))
        firsts = np.flatnonzero(np.diff(index.chunks[order], prepend=-1))
        buffer, starts = bytearray(), np.empty(len(order), np.int64)
        for rows in np.split(order, firsts)[1:]:
            records = memoryview(read_chunk(file, self._chunks[index.chunks[rows[0]]]))
            offsets = index.offsets[rows]
            if len(records) <= _SMALL_BYTES * len(rows):
                starts[rows] = len(buffer) + offsets
                buffer += records
                continue
            sizes = self._sizes(np.frombuffer(records, np.uint8), offsets, index.times_ns[rows])
            lengths = self._RECORD_HEAD + np.minimum(sizes, limits[rows])
            starts[rows] = len(buffer) + np.cumsum(lengths) - lengths
            # Records that follow one another are copied as one.
            ends = offsets + lengths
            breaks = np.flatnonzero(offsets[1:] != ends[:-1])
            run_starts = [int(offsets[0]), *offsets[breaks + 1].tolist()]
            for start, end in zip(run_starts, [*ends[breaks].tolist(), int(ends[-1])], strict=True):
                if not 0 <= start <= end <= len(records):
                    raise ValueError(_OVERRUN)
                buffer += records[start:end]
        return np.frombuffer(buffer, np.uint8), starts

    def _sizes(self, buffer: np.ndarray, starts: np.ndarray, times_ns: np.ndarray) -> np.ndarray:
        """Of the messages whose records start at the given places in a buffer."""
        if not len(starts):
            return starts.copy()
        shape = len(buffer) - self._RECORD_HEAD + 1, self._RECORD_HEAD
        windows = np.ndarray(shape, np.uint8, buffer, strides=(1, 1))
        own_times, sizes = self._times_and_sizes(windows[starts])
        # No checksum covers an index, so it is held against the records.
        if (own_times != times_ns).any() or sizes.min() < 0:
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
