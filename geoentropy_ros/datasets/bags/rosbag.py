"""Someone else's bag: its files joined, decompressed, and held against its metadata."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
import zstandard

from geoentropy_ros.datasets.bag import BagTopic, Frames
from geoentropy_ros.datasets.bag_file import (
    HEAD_BYTES,
    BagFile,
    check_size,
    reporting_damage,
    total_messages,
)
from geoentropy_ros.datasets.bags.metadata import Metadata, read_metadata
from geoentropy_ros.datasets.bags.paths import METADATA_FILE, BagPath, storage_name
from geoentropy_ros.datasets.bags.scratch import Scratch
from geoentropy_ros.episodes.cdr import Batch
from geoentropy_ros.errors import UserError

MAX_MESSAGES = 30_000_000  # of one bag, on the topics that are read

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class Rosbag:
    """A `Bag` whose topics are named with a leading slash. It keeps the batches that it reads."""

    def __init__(self, where: BagPath) -> None:
        self.path = where.path
        self.notes: list[str] = []
        self.losses: list[str] = []  # of messages that it once held
        self.counts: Counter[str] = Counter()  # by topic, as the bag names it
        self.topics: dict[str, BagTopic] = {}
        self._parts: list[BagFile] = []
        self._scratches: list[Scratch] = []
        self._batches: dict[tuple[str, bool], Batch] = {}

        metadata = self._read_metadata()
        files = self._choose_files(where.files, metadata)
        for file in files:
            self._add(file)
        if not self._parts:
            raise UserError(" ".join(self.losses) or f"{self.path} holds no .mcap or .db3 file.")
        self.format = _describe(files, metadata)
        if metadata and (missing := metadata.counts - self.counts):
            self.losses.append(
                f"{self.path} lacks {missing.total():,} of the {metadata.counts.total():,} "
                f"messages that its {METADATA_FILE} declares, on {', '.join(missing)}."
            )

    def holds(self, topic: str) -> bool:
        return topic in self.topics and self.topics[topic].messages > 0

    def batches(self, topics: Sequence[str], heads: Collection[str] = ()) -> dict[str, Batch]:
        """All messages on each topic, in order of time. Those in `heads` may be cut short."""
        new = [topic for topic in topics if (topic, topic in heads) not in self._batches]
        if (count := sum(self.topics[topic].messages for topic in new)) > MAX_MESSAGES:
            raise UserError(
                f"{self.path} has {count:,} messages on {', '.join(new)}, and the limit is "
                f"{MAX_MESSAGES:,}. Divide it into several bags."
            )
        pieces: dict[str, list[Batch]] = {topic: [] for topic in new}
        for part in self._parts:
            names = [name for topic in new for name in _names_in(part, topic)]
            cut = [name for name in names if _absolute(name) in heads]
            for name, batch in part.batches(names, cut).items():
                if _is_compressed(batch):
                    batch = self._decompressed(part.frames(name) if name in cut else batch)
                pieces[_absolute(name)].append(batch)
        self._batches |= {(topic, topic in heads): _joined(pieces[topic]) for topic in new}
        return {topic: self._batches[topic, topic in heads] for topic in topics}

    def frames(self, topic: str) -> Frames:
        parts = [part.frames(name) for part in self._parts for name in _names_in(part, topic)]
        times_ns = np.concatenate([part.times_ns for part in parts])
        owners = np.repeat(np.arange(len(parts)), [len(part.times_ns) for part in parts])
        firsts = np.searchsorted(owners, np.arange(len(parts)))
        order = np.argsort(times_ns, kind="stable")
        path, scratches = self.path, self._scratches  # not `self`, which holds the batches

        def read(indices: Sequence[int], _alive: object = scratches) -> Iterator[bytes]:
            for owner, rows in groupby((order[i] for i in indices), owners.__getitem__):
                for data in parts[owner].read([row - firsts[owner] for row in rows]):
                    yield _decompress(data, path)

        return Frames(times_ns[order], read)

    def _read_metadata(self) -> Metadata | None:
        file = self.path / METADATA_FILE
        if not self.path.is_dir():
            return None
        if not file.exists():
            self.notes.append(f"{self.path} has no {METADATA_FILE}, as when a recorder is killed.")
            return None
        if (metadata := read_metadata(file)) is None:
            self.notes.append(f"{file} cannot be read, so the bag's counts cannot be checked.")
        return metadata

    def _choose_files(self, present: Sequence[Path], metadata: Metadata | None) -> list[Path]:
        by_name = {storage_name(file.name): file for file in present}
        listed = dict.fromkeys(map(storage_name, metadata.files if metadata else ()))
        if not listed.keys() & by_name.keys():  # renamed files are still held against the counts
            return list(present)
        for name in listed:
            if name not in by_name:
                self.losses.append(f"{self.path / name} is missing.")
        if others := [file.name for name, file in by_name.items() if name not in listed]:
            self.notes.append(
                f"{self.path} also holds {', '.join(others)}, which its {METADATA_FILE} does not "
                "list and which is left out."
            )
        return [by_name[name] for name in listed if name in by_name]

    def _add(self, file: Path) -> None:
        try:
            part = self._open(file)
        except UserError as error:
            self.losses.append(str(error))
            return
        self._parts.append(part)
        read = f"{total_messages(part.topics):,} messages can be read"
        if part.loss:
            self.losses.append(f"{file} is truncated or damaged: {part.loss}; {read}.")
        elif part.unfinished:
            self.notes.append(f"{file} is unfinished or truncated: it lacks its end; {read}.")
        for name, found in part.topics.items():
            self.counts[name] += found.messages
            known = self.topics.get(_absolute(name), found._replace(messages=0))
            self.topics[_absolute(name)] = known._replace(messages=known.messages + found.messages)

    def _open(self, file: Path) -> BagFile:
        # Each reader is imported only when it is needed, to keep start-up short.
        path = file
        if file.name != storage_name(file.name) and file.suffix == ".zstd":
            self._scratches.append(Scratch())
            with reporting_damage(file), file.open("rb") as stored:
                stream = zstandard.ZstdDecompressor().stream_reader(stored, read_across_frames=True)
                path = self._scratches[-1].copy(stream, file)
        kind = _storage(file)
        if kind == "MCAP":
            from geoentropy_ros.datasets.mcap_file import McapFile

            return McapFile(path, file, salvage=True)
        if kind == "SQLite":
            from geoentropy_ros.datasets.bags.sqlite_file import SqliteFile

            return SqliteFile(path, file)
        from geoentropy_ros.datasets.bags.ros1_file import Ros1File

        return Ros1File(path, file)

    def _decompressed(self, stored: Batch | Frames) -> Batch:
        """Messages that were compressed one by one: whole, or the heads of bulky ones."""
        if isinstance(stored, Frames):
            everything = stored.read(range(len(stored.times_ns)))
            messages = [_decompress(data, self.path)[:HEAD_BYTES] for data in everything]
        else:
            data, reuse = stored.buffer.tobytes(), zstandard.ZstdDecompressor()
            places = zip(stored.offsets.tolist(), stored.sizes.tolist(), strict=True)
            messages = [_decompress(data[at : at + size], self.path, reuse) for at, size in places]
        return Batch.of(stored.times_ns.tolist(), messages)


def _storage(file: Path) -> str:
    suffix = Path(storage_name(file.name)).suffix.lower()
    return {".mcap": "MCAP", ".db3": "SQLite"}.get(suffix, "ROS 1")


def _describe(files: Sequence[Path], metadata: Metadata | None) -> str:
    storage = _storage(files[0])
    details = [] if storage == "ROS 1" else [storage]
    details += [f"metadata version {metadata.version}"] if metadata else []
    details += [f"{len(files)} files"] if len(files) > 1 else []
    details += ["zstd"] if files[0].suffix == ".zstd" else []
    kind = "ROS 1 bag" if storage == "ROS 1" else "rosbag2"
    return f"{kind} ({', '.join(details)})" if details else kind


def _absolute(topic: str) -> str:
    return "/" + topic.removeprefix("/")


def _names_in(part: BagFile, topic: str) -> list[str]:
    return [name for name in (topic, topic[1:]) if name in part.topics]


def _is_compressed(batch: Batch) -> bool:
    """No message in CDR begins as a zstd frame does, so no metadata is needed to tell."""
    return len(batch) > 0 and bytes(batch.buffer[batch.offsets[0] :][:4]) == _ZSTD_MAGIC


def _decompress(
    data: bytes, path: Path, decompressor: zstandard.ZstdDecompressor | None = None
) -> bytes:
    if not data.startswith(_ZSTD_MAGIC):
        return data
    try:
        check_size(zstandard.frame_content_size(data))
        return (decompressor or zstandard.ZstdDecompressor()).decompress(data)
    except (zstandard.ZstdError, ValueError) as error:
        raise UserError(f"{path} holds a damaged compressed message: {error}.") from error


def _joined(batches: Sequence[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    starts = np.cumsum([0, *(len(batch.buffer) for batch in batches)])
    times_ns = np.concatenate([batch.times_ns for batch in batches])
    offsets = np.concatenate([b.offsets + at for b, at in zip(batches, starts, strict=False)])
    sizes = np.concatenate([batch.sizes for batch in batches])
    order = np.argsort(times_ns, kind="stable")
    buffer = np.concatenate([batch.buffer for batch in batches])
    return Batch(times_ns[order], buffer, offsets[order], sizes[order])
