"""Reading an MCAP file through its indexes or, where it has none, by scanning it once."""

import io
import struct
import zlib
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

import numpy as np
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel, Schema

from geoentropy_ros.datasets.bag import BagTopic
from geoentropy_ros.datasets.bag_file import DAMAGE
from geoentropy_ros.datasets.chunked_file import (
    Chunk,
    ChunkedFile,
    Index,
    Records,
    column,
    read_chunk,
    read_exactly,
)
from geoentropy_ros.episodes.cdr import MessageType

# From the MCAP specification.
MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")  # opcode and length
_MESSAGE = struct.Struct("<H4xQ8x")  # channel and log time
_CHUNK = struct.Struct("<16xQ4xI")  # uncompressed size, and length of the compression's name
_CHUNK_CRC_AT = _RECORD.size + 24
_FOOTER = struct.Struct("<9xQ8xI8s")  # start and checksum of the summary, and the magic

_LOOSE_BYTES = 1 << 20  # messages outside chunks are read in stretches of about this size


class McapFile(ChunkedFile):
    """Refuses a file that lacks its summary, unless it is to `salvage` what it can."""

    _ERRORS = (McapError,)
    _RECORD_HEAD = _RECORD.size + _MESSAGE.size

    def __init__(self, path: Path, name: Path | None = None, *, salvage: bool = False) -> None:
        super().__init__(path, name)
        self._index_starts: list[Mapping[int, int]] = []  # per chunk, by channel
        self._scanned: dict[int, array[int]] | None = None  # by channel: time, chunk, offset, ...
        self._channels: dict[str, list[int]] = defaultdict(list)
        with self._open() as file:
            try:
                self._read_summary(file)
            except (OSError, McapError, *DAMAGE):
                if not salvage:
                    raise
                scan = _Scan(file)
                self._chunks, self._scanned = scan.chunks, scan.entries
                self.unfinished, self.loss = not scan.finished, scan.loss
                counts = {channel: len(found) // 3 for channel, found in scan.entries.items()}
                self._list_topics(scan.channels, scan.schemas, counts)

    def _read_summary(self, file: BinaryIO) -> None:
        _check_summary(file)
        file.seek(0)
        summary = SeekingReader(file).get_summary()
        if summary is None or summary.statistics is None:
            raise ValueError("it has no summary")
        counts, chunks = summary.statistics.channel_message_counts, summary.chunk_indexes
        indexed = sum(
            chunk.message_index_length - (_RECORD.size + 6) * len(chunk.message_index_offsets)
            for chunk in chunks
        )
        if not indexed / 16 == sum(counts.values()) == summary.statistics.message_count:
            raise ValueError("its summary does not index all its messages")
        self._index_starts = [chunk.message_index_offsets for chunk in chunks]
        self._chunks = [
            Chunk(
                chunk.chunk_start_offset + chunk.chunk_length - chunk.compressed_size,
                chunk.compressed_size,
                chunk.uncompressed_size,
                chunk.compression,
                chunk.chunk_start_offset + _CHUNK_CRC_AT,
            )
            for chunk in chunks
        ]
        self._list_topics(summary.channels, summary.schemas, counts)

    def _list_topics(
        self,
        channels: Mapping[int, Channel],
        schemas: Mapping[int, Schema],
        counts: Mapping[int, int],
    ) -> None:
        if any(count and channel not in channels for channel, count in counts.items()):
            raise ValueError("it has messages on a channel that it does not describe")
        self._channels.clear()
        self.topics.clear()
        for channel in channels.values():
            ids = self._channels[channel.topic]
            ids.append(channel.id)
            schema = schemas[channel.schema_id] if channel.schema_id else Schema(0, b"", "", "")
            is_ros = channel.message_encoding in ("cdr", "ros1")
            self.topics[channel.topic] = BagTopic(
                MessageType(schema.name, schema.data.decode(errors="replace") if is_ros else ""),
                sum(counts.get(each, 0) for each in ids),
                (schema.encoding or "ros2msg") if is_ros else channel.message_encoding,
            )

    def _index(self, file: BinaryIO, topic: str) -> Index:
        if self._scanned is not None:
            found = b"".join(self._scanned[channel] for channel in self._channels[topic])
            return Index(*np.frombuffer(found, np.int64).reshape(-1, 3).T)
        entries, numbers, counts = [], [], []
        for number, starts in enumerate(self._index_starts):
            for channel in self._channels[topic]:
                if channel in starts:
                    at = starts[channel] + _RECORD.size + 2
                    size = int.from_bytes(read_exactly(file, at, 4), "little")
                    entries.append(read_exactly(file, at + 4, size))
                    numbers.append(number)
                    counts.append(size // 16)
        times_ns, offsets = np.frombuffer(b"".join(entries), "<i8").reshape(-1, 2).T
        return Index(times_ns, np.repeat(np.array(numbers, int), counts), offsets)

    def _times_and_sizes(self, heads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return column(heads, _RECORD.size + 6, "<i8"), column(heads, 1, "<i8") - _MESSAGE.size


def _check_summary(file: BinaryIO) -> None:
    footer_at = max(0, file.seek(0, io.SEEK_END) - _FOOTER.size)
    start, crc, magic = _FOOTER.unpack(read_exactly(file, footer_at, _FOOTER.size))
    if magic != MAGIC:
        raise ValueError("it lacks its end")
    covered = footer_at + _FOOTER.size - len(MAGIC) - 4 - start
    if start and crc and crc != zlib.crc32(read_exactly(file, start, covered)):
        raise ValueError("its summary fails its checksum")


class _Scan:
    """Walks a file's records from its start, as far as they go, and indexes the messages."""

    def __init__(self, file: BinaryIO) -> None:
        self.chunks: list[Chunk] = []
        self.schemas: dict[int, Schema] = {}
        self.channels: dict[int, Channel] = {}
        self.entries: dict[int, array[int]] = defaultdict(lambda: array("q"))
        self.finished, self.loss = False, ""
        if read_exactly(file, 0, len(MAGIC)) != MAGIC:
            raise ValueError("it does not begin as an MCAP file does")
        for chunk in self._find_chunks(file):
            self.chunks.append(chunk)
            try:
                self._take(read_chunk(file, chunk), may_be_cut=chunk.crc_at is None)
            except (OSError, McapError, *DAMAGE) as error:
                self.loss = f"the chunk at byte {chunk.start:,} cannot be read ({error})"

    def _find_chunks(self, file: BinaryIO) -> Iterator[Chunk]:
        size = file.seek(0, io.SEEK_END)
        at = loose = len(MAGIC)
        while at + _RECORD.size <= size:
            opcode, length = _RECORD.unpack(read_exactly(file, at, _RECORD.size))
            end = at + _RECORD.size + length
            self.finished = opcode in (Opcode.DATA_END, Opcode.FOOTER) and length in (4, 20)
            if self.finished or not opcode or (end > size and opcode != Opcode.CHUNK):
                break
            is_loose = opcode in (Opcode.SCHEMA, Opcode.CHANNEL, Opcode.MESSAGE)
            if not is_loose or at - loose > _LOOSE_BYTES:
                if at > loose:
                    yield Chunk(loose, at - loose, at - loose)
                loose = at if is_loose else end
            if opcode == Opcode.CHUNK:
                yield from _chunk_at(file, at, end, size)
            elif Opcode.DATA_END <= opcode < 0x80:  # the higher ones are private to a writer
                self.loss = f"the record at byte {at:,} is of no known kind"
            at = end
        if at > loose:
            yield Chunk(loose, at - loose, at - loose)

    def _take(self, records: Records, *, may_be_cut: bool) -> None:
        at, number = 0, len(self.chunks) - 1
        while at + _RECORD.size <= len(records):
            opcode, length = _RECORD.unpack_from(records, at)
            body = at + _RECORD.size
            if body + length > len(records):
                break
            if opcode == Opcode.MESSAGE:
                channel, time_ns = _MESSAGE.unpack_from(records, body)
                self.entries[channel].fromlist([time_ns, number, at])
            elif opcode == Opcode.SCHEMA:
                schema = Schema.read(ReadDataStream(io.BytesIO(records[body : body + length])))
                self.schemas[schema.id] = schema
            elif opcode == Opcode.CHANNEL:
                found = Channel.read(ReadDataStream(io.BytesIO(records[body : body + length])))
                self.channels[found.id] = found
            elif opcode < 0x80:
                break
            at = body + length
        if at < len(records) and not may_be_cut:
            raise ValueError("a record in it is malformed")


def _chunk_at(file: BinaryIO, at: int, end: int, file_size: int) -> Iterator[Chunk]:
    """The chunk whose record is at `at`. Of one that is cut short, what is plain can be read."""
    name_at = at + _RECORD.size + _CHUNK.size
    if name_at > file_size:
        return
    size, name_size = _CHUNK.unpack(read_exactly(file, at + _RECORD.size, _CHUNK.size))
    start = name_at + name_size + 8
    if end <= file_size:
        compression = read_exactly(file, name_at, name_size).decode()
        yield Chunk(start, end - start, size, compression, at + _CHUNK_CRC_AT)
    elif not name_size and start < file_size:
        size = min(size, file_size - start)
        yield Chunk(start, size, size)
