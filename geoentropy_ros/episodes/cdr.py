"""Reading chosen fields from many serialised ROS messages at once.

Messages with the same strings and array lengths have every field at the same offset. So one of
them is walked, and NumPy picks the fields out of all the others.
"""

import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from rosbags.interfaces import Nodetype
from rosbags.typesys import TypesysError, get_types_from_msg

from geoentropy_ros.episodes.config import suggest
from geoentropy_ros.errors import UserError

_PREAMBLE = 4  # bytes that name the encoding; alignment counts from their end
_DTYPE_NAMES = {"bool": "uint8", "byte": "uint8", "char": "uint8", "octet": "uint8"}
_PATH_STEP = re.compile(r"\.?(\w+)|\[(\d+)(?::(\d+))?\]")


class Numbers(NamedTuple):
    """Where a number, or an array of numbers, lies in a message."""

    offset: int
    dtype: np.dtype
    length: int

    def read(self, data: bytes) -> np.ndarray:
        return np.frombuffer(data, self.dtype, self.length, self.offset)


# A message's layout: a dict of fields, each a `Numbers`, a string, a list or another layout.
Layout = Any


class MalformedMessageError(UserError):
    pass


@dataclass(frozen=True, eq=False)
class Batch:
    """Serialised messages of one topic, as slices of one buffer."""

    times_ns: np.ndarray
    buffer: np.ndarray  # uint8
    offsets: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, times_ns: Sequence[int], messages: Sequence[bytes]) -> "Batch":
        sizes = np.fromiter(map(len, messages), np.int64, len(messages))
        buffer = np.frombuffer(b"".join(messages), np.uint8)
        return cls(np.array(times_ns, np.int64), buffer, np.cumsum(sizes) - sizes, sizes)

    def __len__(self) -> int:
        return len(self.sizes)


@dataclass(frozen=True, eq=False)
class Group:
    """The messages of a batch that share one layout."""

    rows: np.ndarray  # their places in the batch
    data: np.ndarray  # (len(rows), size) uint8
    layout: Layout

    def numbers(self, *fields: Layout) -> np.ndarray:
        """All numbers under the given fields, in order, as (len(rows), K) floats."""
        columns = [
            np.ascontiguousarray(self.data[:, at : at + dtype.itemsize * length]).view(dtype)
            for at, dtype, length in _joined(_leaves(list(fields)))
        ]
        return np.hstack([np.empty((len(self.rows), 0)), *columns])


@dataclass(frozen=True)
class MessageType:
    name: str  # such as "geometry_msgs/msg/PoseStamped"
    definition: str  # the .msg text with its dependencies appended, as bags store it
    ros1: bool = False  # serialised as ROS 1 does: little-endian, with no preamble or padding

    @cached_property
    def _fields(self) -> dict[str, Any]:
        return _parse_definition(self.name, self.definition)

    @cached_property
    def stamp_offset(self) -> int | None:
        """Where the stamp lies in every message of this type, if it has one."""
        if self.name == "tf2_msgs/msg/TFMessage":
            return _PREAMBLE + 4  # that of the first transform
        _, (_, first_type) = self._fields[self.name][0]
        if first_type == "builtin_interfaces/msg/Time":
            return 0 if self.ros1 else _PREAMBLE
        # In place of the preamble, ROS 1 has the header's sequence number.
        return _PREAMBLE if first_type == "std_msgs/msg/Header" else None

    def stamp_ns(self, data: bytes) -> int:
        """A message's stamp, or 0 if it has none."""
        if self.stamp_offset is None or len(data) < self.stamp_offset + 8:
            return 0
        seconds, nanoseconds = struct.unpack_from(
            "<iI" if self.ros1 or data[1] else ">iI", data, self.stamp_offset
        )
        return max(0, seconds * 10**9 + nanoseconds)

    def stamps_ns(self, batch: Batch) -> np.ndarray:
        """`stamp_ns` of each message in a batch."""
        stamps = np.zeros(len(batch), np.int64)
        at = self.stamp_offset
        if at is None or not (whole := batch.sizes >= at + 8).any():
            return stamps
        starts = batch.offsets[whole]
        parts = sliding_window_view(batch.buffer, 8)[starts + at].view("<i4")
        if not self.ros1:
            parts = np.where(batch.buffer[starts + 1, None], parts, parts.byteswap())
        stamps[whole] = parts[:, 0].astype(np.int64) * 10**9 + parts[:, 1].astype(np.uint32)
        return np.maximum(stamps, 0)

    def layout(self, data: bytes) -> Layout:
        return self._walker(data).message(self.name)

    def _walker(self, data: bytes) -> "_Walker":
        return (_Ros1Walker if self.ros1 else _Walker)(self._fields, data)

    def groups(self, batch: Batch) -> Iterator[Group]:
        """Sort a batch by layout. Malformed messages are in no group."""
        work = []
        for rows in _partition(batch.sizes):
            if (size := int(batch.sizes[rows[0]])) > (0 if self.ros1 else _PREAMBLE):
                work.append((rows, sliding_window_view(batch.buffer, size)[batch.offsets[rows]]))
        while work:
            rows, data = work.pop()
            walker = self._walker(data[0].tobytes())
            try:
                layout = walker.message(self.name)
            except MalformedMessageError:
                layout = None
            marks = data.take(walker.decisive, axis=1)
            if (marks != marks[0]).any():
                keys = marks.view(f"V{marks.shape[1]}")[:, 0]
                work += [(rows[part], data[part]) for part in _partition(keys)]
            elif layout is not None:
                yield Group(rows, data, layout)


def select(layout: Layout, path: str) -> Layout:
    """Follow a field path such as `pose.position`, `joint_pos[6]` or `end_pos[0:3]`."""
    if _PATH_STEP.sub("", path) or not path:
        raise UserError(f"'{path}' is no field path; write it like pose.position or end_pos[0:3].")
    for name, first, stop in _PATH_STEP.findall(path):
        if name:
            known = layout if isinstance(layout, dict) else {}
            if name not in known:
                raise UserError(f"There is no field '{name}' for '{path}'. {suggest(name, known)}")
            layout = known[name]
            continue
        start, end = int(first), int(stop or int(first) + 1)
        length = layout.length if isinstance(layout, Numbers) else len(layout)
        if isinstance(layout, dict | str) or not start < end <= length:
            raise UserError(f"'{path}' lies outside its field, which is no array or too short.")
        if isinstance(layout, Numbers):
            at = layout.offset + start * layout.dtype.itemsize
            layout = Numbers(at, layout.dtype, end - start)
        else:
            layout = layout[start:end] if stop else layout[start]
    return layout


@cache
def _parse_definition(name: str, definition: str) -> dict[str, Any]:
    try:
        types = get_types_from_msg(definition, name)
    except TypesysError as error:
        raise UserError(f"The definition of {name} cannot be parsed: {error}") from error
    placeholder = [("_", (Nodetype.BASE, ("uint8", 0)))]  # an empty message takes one byte
    return {key: fields or placeholder for key, (_, fields) in types.items()}


def _partition(keys: np.ndarray) -> list[np.ndarray]:
    """The indices of each distinct key, ascending."""
    if len(keys) == 0:
        return []
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    return np.split(order, np.flatnonzero(ordered[1:] != ordered[:-1]) + 1)


def _leaves(layout: Layout) -> Iterator[Numbers]:
    if isinstance(layout, Numbers):
        yield layout
    elif not isinstance(layout, str):
        for part in layout.values() if isinstance(layout, dict) else layout:
            yield from _leaves(part)


def _joined(leaves: Iterator[Numbers]) -> list[Numbers]:
    """Merge neighbours into runs that one copy can read."""
    runs: list[Numbers] = []
    for leaf in leaves:
        last = runs[-1] if runs else None
        if (
            last
            and last.dtype == leaf.dtype
            and (last.offset + last.length * last.dtype.itemsize == leaf.offset)
        ):
            runs[-1] = last._replace(length=last.length + leaf.length)
        elif leaf.length:
            runs.append(leaf)
    return runs


class _Walker:
    """Finds the fields of one message, and the bytes that decided where they lie."""

    _PADDED = True

    def __init__(self, fields: dict[str, Any], data: bytes) -> None:
        self._fields, self._data, self._at = fields, data, _PREAMBLE
        self._order = "<" if data[1:2] == b"\1" else ">"
        self.decisive = [0, 1]

    def message(self, name: str) -> Layout:
        if self._data[:2] not in (b"\0\0", b"\0\1"):
            raise MalformedMessageError(f"A {name} message is not in plain CDR encoding.")
        return self._field(Nodetype.NAME, name)

    def _field(self, kind: Nodetype, details: Any) -> Layout:
        if kind == Nodetype.NAME:
            if details not in self._fields:
                raise UserError(f"The message definition lacks the type {details}.")
            return {name: self._field(*field) for name, field in self._fields[details]}
        if kind == Nodetype.BASE:
            return self._text() if details[0] == "string" else self._numbers(details[0], 1)
        (item_kind, item), length = details
        if kind == Nodetype.SEQUENCE:
            length = self._length()
        if item_kind == Nodetype.BASE and item[0] != "string":
            return self._numbers(item[0], length)
        return [self._field(item_kind, item) for _ in range(length)]

    def _numbers(self, name: str, length: int) -> Numbers:
        dtype = _dtype(name, self._order)
        if length and self._PADDED:
            self._at += -(self._at - _PREAMBLE) % dtype.itemsize
        found = Numbers(self._at, dtype, length)
        self._at += length * dtype.itemsize
        if self._at > len(self._data):
            raise MalformedMessageError("A message is shorter than its type says.")
        return found

    def _length(self) -> int:
        at = self._numbers("uint32", 1).offset
        self.decisive += range(at, at + 4)
        return int(struct.unpack_from(f"{self._order}I", self._data, at)[0])

    def _text(self) -> str:
        at, _, length = self._numbers("uint8", self._length())
        self.decisive += range(at, at + length)
        return self._data[at : at + length].rstrip(b"\0").decode(errors="replace")


class _Ros1Walker(_Walker):
    _PADDED = False

    def __init__(self, fields: dict[str, Any], data: bytes) -> None:
        self._fields, self._data, self._at, self._order, self.decisive = fields, data, 0, "<", []

    def message(self, name: str) -> Layout:
        return self._field(Nodetype.NAME, name)


@cache
def _dtype(name: str, byte_order: str) -> np.dtype:
    return np.dtype(_DTYPE_NAMES.get(name, name)).newbyteorder("<" if byte_order == "<" else ">")
