"""Reading a ROS 1 bag from its start, so that an unfinished one is read like any other."""

import io
import struct
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from rosbags.rosbag1.reader import Header, ReaderError, RecordType

from geoentropy_ros.datasets.bag import BagTopic
from geoentropy_ros.datasets.bag_file import DAMAGE, check_size, total_messages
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
from geoentropy_ros.errors import UserError

MAGIC = b"#ROSBAG V"
_VERSION = b"2.0\n"
_SIZE = struct.Struct("<I")
_ENTRY_BYTES = 12  # of an index: seconds, nanoseconds and offset


class _Record(NamedTuple):
    at: int
    kind: int
    header: Header
    start: int  # of its data
    size: int


class Ros1File(ChunkedFile):
    _ERRORS = (ReaderError,)
    _RECORD_HEAD = 46  # the fields op, conn and time, between two lengths

    def __init__(self, path: Path, name: Path | None = None) -> None:
        super().__init__(path, name)
        self._connections: dict[int, tuple[str, MessageType]] = {}
        self._entries: dict[int, dict[int, bytes]] = defaultdict(dict)  # by connection and chunk
        with self._open() as file:
            self._read(file)
            counts: Counter[str] = Counter()
            for connection, entries in self._entries.items():
                if connection not in self._connections:
                    raise ValueError("it has messages on a connection that it does not describe")
                size = sum(map(len, entries.values()))
                counts[self._connections[connection][0]] += size // _ENTRY_BYTES
        self.topics = {
            topic: BagTopic(message_type, counts[topic], "ros1msg")
            for topic, message_type in self._connections.values()
        }
        if not self.loss and self._declared > (found := total_messages(self.topics)):
            self.loss = f"it holds {found:,} of the {self._declared:,} messages in its index"

    def _read(self, file: BinaryIO) -> None:
        if read_exactly(file, 0, len(MAGIC + _VERSION)) != MAGIC + _VERSION:
            raise ValueError("it does not begin as a ROS 1 bag of version 2.0 does")
        size = file.seek(0, io.SEEK_END)
        records = _records(file, len(MAGIC + _VERSION), size)
        if (first := next(records, None)) is None:
            raise ValueError("its header is incomplete")
        if first.header.get("encryptor", b"rosbag/NoEncryptor") != b"rosbag/NoEncryptor":
            raise UserError(f"{self._name} is encrypted. Run rosbag decrypt on it first.")
        index_at, reached, self._declared = first.header.get_uint64("index_pos"), 0, 0
        self.unfinished = not 0 < index_at <= size
        for record in records:
            reached = record.start + record.size
            if record.kind == RecordType.CHUNK:
                self._add_chunk(record, size)
            elif reached <= size:
                self._take(file, record)
        if index_at > min(size, reached or size):
            self.loss = f"its records end at byte {min(size, reached):,} of {index_at:,}"
        # Indexes follow their chunk, and connections are listed again at the very end.
        for number, chunk in enumerate(self._chunks):
            undescribed = self._entries.keys() - self._connections.keys()
            is_last = number == len(self._chunks) - 1 and bool(self.unfinished or self.loss)
            if is_last or any(number in self._entries[each] for each in undescribed):
                try:
                    self._scan(read_chunk(file, chunk), number)
                except (OSError, *DAMAGE):
                    if not is_last:
                        raise
                    for entries in self._entries.values():
                        entries.pop(number, None)

    def _add_chunk(self, record: _Record, file_size: int) -> None:
        compression, left = record.header.get_string("compression"), file_size - record.start
        if compression == "none":
            size = min(record.size or left, left)  # a chunk's size is filled in when it is closed
            self._chunks.append(Chunk(record.start, size, size))
        else:
            size = record.header.get_uint32("size")
            self._chunks.append(Chunk(record.start, record.size, size, compression))

    def _take(self, file: BinaryIO, record: _Record) -> None:
        if record.kind == RecordType.MSGDATA:  # of a chunk that was never closed
            return
        data = read_exactly(file, record.start, record.size)
        if record.kind == RecordType.IDXDATA:
            if len(data) != _ENTRY_BYTES * record.header.get_uint32("count"):
                raise ValueError("an index has the wrong length")
            self._entries[record.header.get_uint32("conn")][len(self._chunks) - 1] = data
        elif record.kind == RecordType.CHUNK_INFO:
            self._declared += sum(count for _, count in struct.iter_unpack("<II", data))
        elif record.kind == RecordType.CONNECTION:
            fields = Header.read(io.BytesIO(_SIZE.pack(len(data)) + data))
            name = fields.get_string("type").replace("/", "/msg/")
            definition = fields["message_definition"].decode(errors="replace")
            self._connections[record.header.get_uint32("conn")] = (
                record.header.get_string("topic"),
                MessageType(name, definition),
            )

    def _scan(self, records: Records, number: int) -> None:
        """Index a chunk anew, and take the connections in it."""
        file = io.BytesIO(records)
        entries: dict[int, bytearray] = defaultdict(bytearray)
        for record in _records(file, 0, len(records)):
            if record.start + record.size > len(records):
                break
            if record.kind == RecordType.MSGDATA:
                entry = struct.pack("<8sI", record.header["time"], record.at)
                entries[record.header.get_uint32("conn")] += entry
            elif record.kind == RecordType.CONNECTION:
                self._take(file, record)
        for connection, found in entries.items():
            self._entries[connection][number] = bytes(found)

    def _index(self, file: BinaryIO, topic: str) -> Index:
        pieces = [
            piece
            for connection, (name, _) in self._connections.items()
            if name == topic
            for piece in self._entries[connection].items()
        ]
        entries = np.frombuffer(b"".join(data for _, data in pieces), "<u4").reshape(-1, 3)
        seconds, nanoseconds, offsets = entries.astype(np.int64).T
        numbers = np.array([number for number, _ in pieces], int)
        chunks = np.repeat(numbers, [len(data) // _ENTRY_BYTES for _, data in pieces])
        return Index(seconds * 10**9 + nanoseconds, chunks, offsets)

    def _times_and_sizes(self, heads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        at = heads[0].tobytes().index(b"time=") + len(b"time=")  # writers differ in the order
        times_ns = column(heads, at, "<u4") * 10**9 + column(heads, at + 4, "<u4")
        return times_ns, column(heads, self._RECORD_HEAD - _SIZE.size, "<u4")


def _records(file: BinaryIO, at: int, end: int) -> Iterator[_Record]:
    """The records from `at` on, up to the first whose header is cut short or malformed."""
    while at < end:
        try:
            check_size(*_SIZE.unpack(read_exactly(file, at, _SIZE.size)))
            file.seek(at)
            header = Header.read(file)
            kind, (size,) = header.get_uint8("op"), _SIZE.unpack(file.read(_SIZE.size))
        except (ReaderError, *DAMAGE):
            return
        record = _Record(at, kind, header, file.tell(), size)
        yield record
        at = record.start + size
