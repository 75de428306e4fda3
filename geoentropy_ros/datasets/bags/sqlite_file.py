"""Reading a rosbag2 SQLite file, of any schema version, without touching it."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import apsw
import numpy as np

from geoentropy_ros.datasets.bag import BagTopic, Frames
from geoentropy_ros.datasets.bag_file import HEAD_BYTES, reporting_damage
from geoentropy_ros.datasets.bags.scratch import Scratch
from geoentropy_ros.episodes.cdr import Batch, MessageType
from geoentropy_ros.errors import UserError

MAGIC = b"SQLite format 3\0"
_JOURNALS = ("-wal", "-journal")


class SqliteFile:
    """A `BagFile` that holds no messages, and opens its file for each read."""

    def __init__(self, path: Path, name: Path | None = None) -> None:
        self._path, self._name = path, name or path
        self._ids: dict[str, list[int]] = defaultdict(list)
        self._rows: dict[str, np.ndarray] = {}  # of bulky topics: their times and their row ids
        self._last_row = 2**63 - 1  # of those that can be read
        self.topics: dict[str, BagTopic] = {}
        self.unfinished, self.loss = False, ""
        with reporting_damage(self._name, apsw.Error):
            self._settle()
        with self._open() as database:
            self._list_topics(database)

    def batches(self, topics: Sequence[str], heads: Collection[str] = ()) -> dict[str, Batch]:
        if not topics:
            return {}
        with self._open() as database:
            times_ns, values, places = self._select(database, topics, heads)
            for topic in heads:
                for place in places[topic].tolist():
                    values[place] = _blob(database, values[place], HEAD_BYTES)
            joined = Batch.of(times_ns, values)
        return {
            topic: Batch(
                joined.times_ns[rows], joined.buffer, joined.offsets[rows], joined.sizes[rows]
            )
            for topic, rows in places.items()
        }

    def frames(self, topic: str) -> Frames:
        if topic not in self._rows:
            with self._open() as database:
                self._select(database, [topic], [topic])
        times_ns, rows = self._rows[topic]

        def read(indices: Sequence[int]) -> Iterator[bytes]:
            with self._open() as database:
                for i in indices:
                    yield _blob(database, int(rows[i]))

        return Frames(times_ns, read)

    @contextmanager
    def _open(self) -> Iterator[apsw.Connection]:
        # Immutable, or SQLite would put side files next to a database in WAL mode.
        uri = f"{self._path.absolute().as_uri()}?immutable=1"
        with (
            reporting_damage(self._name, apsw.Error, TypeError),
            closing(apsw.Connection(uri, apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)) as db,
        ):
            db.execute("PRAGMA writable_schema = ON")  # or a truncated file is refused outright
            yield db

    def _settle(self) -> None:
        """Turn to a copy if a crash left a journal to apply, or the file ends within a page."""
        with self._path.open("rb") as file:
            header, size = file.read(32), file.seek(0, os.SEEK_END)
        if not header.startswith(MAGIC):
            raise ValueError("it does not begin as an SQLite file does")
        page = int.from_bytes(header[16:18], "big")
        page = 1 << 16 if page == 1 else max(page, 512)
        sides = [self._path.with_name(self._path.name + ending) for ending in _JOURNALS]
        journals = [side for side in sides if side.exists() and side.stat().st_size]
        if journals or size % page:
            self._scratch = Scratch()
            for source in (*journals, self._path):
                with source.open("rb") as file:
                    self._path = self._scratch.copy(file, source)
            os.truncate(self._path, size - size % page)  # SQLite would fill it up with zeros
        if journals:
            self.unfinished = True
            with closing(apsw.Connection(str(self._path))) as database:
                database.execute("PRAGMA journal_mode = DELETE").fetchall()
        elif size < (whole := page * int.from_bytes(header[28:32], "big")):
            self.loss = f"it has {size:,} of its {whole:,} bytes"

    def _list_topics(self, database: apsw.Connection) -> None:
        listing = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        tables = set(chain.from_iterable(listing))
        if not tables >= {"topics", "messages"}:
            raise UserError(f"{self._name} is an SQLite file that holds no rosbag2 tables.")
        definitions: dict[str, tuple[str, str]] = {}
        if "message_definitions" in tables:
            query = (
                "SELECT topic_type, encoding, encoded_message_definition FROM message_definitions"
            )
            rows = database.execute(query)
            definitions = {name: (str(kind), str(text)) for name, kind, text in rows if text}
        counts = self._count(database)
        for key, topic, name, form in database.execute(
            "SELECT id, name || '', type || '', serialization_format || '' FROM topics"
        ):
            self._ids[str(topic)].append(key)
            encoding, text = definitions.get(name, ("ros2msg", ""))
            self.topics[str(topic)] = BagTopic(
                MessageType(str(name), text),
                sum(counts[each] for each in self._ids[str(topic)]),
                encoding if form == "cdr" else str(form),
            )
        if unlisted := counts.total() - sum(topic.messages for topic in self.topics.values()):
            self.loss = self.loss or f"{unlisted:,} of its messages belong to no topic"

    def _count(self, database: apsw.Connection) -> Counter[int]:
        """The messages by topic id. Of a damaged table, those before the damage."""
        if not self.loss:
            with suppress(apsw.CorruptError):
                query = "SELECT topic_id, count(*) FROM messages GROUP BY topic_id"
                counts: Any = database.execute(query)
                return Counter(dict(list(counts)))
        found: list[Any] = []
        try:
            found.extend(database.execute("SELECT id, topic_id FROM messages ORDER BY id"))
        except apsw.CorruptError:
            self.loss = self.loss or f"its table breaks off after {len(found):,} messages"
            del found[-1:]  # a query looks one row past the last that it gives
        with suppress(IndexError):
            while not _is_whole(database, found[-1][0]):
                found.pop()
        self._last_row = found[-1][0] if found else 0
        return Counter(topic for _, topic in found)

    def _select(
        self, database: apsw.Connection, topics: Sequence[str], bulky: Collection[str]
    ) -> tuple[list[int], list[Any], dict[str, np.ndarray]]:
        """In one pass: times, messages (row ids, if `bulky`) and each topic's places in them."""

        def among(names: Collection[str]) -> str:
            ids = ", ".join(str(int(key)) for name in names for key in self._ids[name])
            return f"topic_id IN ({ids})"

        rows = database.execute(
            f"SELECT topic_id, timestamp, CASE WHEN {among(bulky)} THEN id ELSE data END "
            f"FROM messages WHERE id <= ? AND {among(topics)}",
            (self._last_row,),
        )
        flat: list[Any] = list(chain.from_iterable(rows))
        owners, times_ns = np.array(flat[::3], np.int64), np.array(flat[1::3], np.int64)
        values, places = flat[2::3], {}
        for topic in topics:
            found = np.flatnonzero(np.isin(owners, self._ids[topic]))
            if len(found) != (declared := self.topics[topic].messages):
                raise ValueError(f"it gives {len(found)} of {declared} messages on {topic}")
            places[topic] = found = found[np.argsort(times_ns[found], kind="stable")]
            if topic in bulky:
                ids = [values[place] for place in found.tolist()]
                self._rows[topic] = np.array([times_ns[found], ids], np.int64)
        return flat[1::3], values, places


def _blob(database: apsw.Connection, row: int, size: int = -1) -> bytes:
    with closing(database.blob_open("main", "messages", "data", row, False)) as blob:
        return blob.read(size)


def _is_whole(database: apsw.Connection, row: int) -> bool:
    try:
        _blob(database, row)
    except apsw.Error:
        return False
    return True
