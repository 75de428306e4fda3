"""What the readers of bag files share: their interface, their limits and how damage is told."""

import struct
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import zstandard

from geoentropy_ros.datasets.bag import BagTopic, Frames
from geoentropy_ros.episodes.cdr import Batch
from geoentropy_ros.errors import UserError

MAX_RECORD_BYTES = 1 << 30  # of a chunk or a message, once decompressed
HEAD_BYTES = 16  # enough of a message to hold its stamp

# Damage can fall anywhere, and parsers and decompressors fail in as many ways.
DAMAGE = (
    *(zstandard.ZstdError, struct.error, EOFError),
    *(ValueError, LookupError, OverflowError, MemoryError, RuntimeError),
)


class BagFile(Protocol):
    """A `Bag` in one file."""

    topics: dict[str, BagTopic]
    unfinished: bool  # it lacks its end, and is read as far as it goes
    loss: str  # why messages that it once held cannot be read, if that is known

    def batches(self, topics: Sequence[str], heads: Collection[str] = ()) -> dict[str, Batch]:
        """All messages on each topic, in order of time. Those in `heads` may be cut short."""

    def frames(self, topic: str) -> Frames: ...


@contextmanager
def reporting_damage(path: Path, *kinds: type[Exception]) -> Iterator[None]:
    damage: tuple[type[Exception], ...] = (OSError, *DAMAGE, *kinds)
    try:
        yield
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except damage as error:
        cause = str(error).rstrip(".") or type(error).__name__
        raise UserError(f"{path} is truncated or damaged: {cause}.") from error


def check_size(size: int) -> int:
    if not 0 <= size <= MAX_RECORD_BYTES:
        raise ValueError(f"a record claims {size:,} bytes, and the limit is 1 GiB")
    return size


def total_messages(topics: Mapping[str, BagTopic]) -> int:
    return sum(topic.messages for topic in topics.values())
