"""What happened in the trials: one JSON line an event, only ever added to.

It names trials by number and never a checkpoint, so reading it unblinds nobody.
"""

import fcntl
import os
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import NonNegativeInt, PositiveInt

from geoentropy_ros.durable import sync
from geoentropy_ros.episodes.config import Config, parse_config
from geoentropy_ros.errors import UserError
from geoentropy_ros.experiments.trials.plan import (
    FORMAT_VERSION,
    Plan,
    Trial,
    read_plan,
    versioned_json,
)

LOG_FILE = "log.jsonl"
Outcome = Literal["success", "failure", "void"]


class Event(Config):
    """Has those fields that are known at its moment."""

    format_version: int = FORMAT_VERSION
    at: datetime
    event: Literal["started", "stopped", "judged", "rejudged", "unblinded"]
    trial: PositiveInt | None = None
    episode: str | None = None
    operator: str | None = None
    stop_reason: str | None = None
    duration_s: float | None = None
    underruns: NonNegativeInt | None = None
    outcome: Outcome | None = None
    phase: str | None = None  # in which it failed
    note: str | None = None
    changed_from: Outcome | None = None  # its first verdict


@dataclass
class History:
    plan: Plan
    attempts: list[Event] = field(default_factory=list)  # each with all its events' fields
    under_way: Event | None = None
    done: int = 0  # trials with a verdict that counts
    unblinded_after: int | None = None  # that many

    def __post_init__(self) -> None:
        self.trials = self.plan.trials()

    def next_trial(self) -> Trial | None:
        return self.trials[self.done] if self.done < len(self.trials) else None

    def changeable(self) -> Event | None:
        """The last attempt, if the arm ran in it and no other has begun."""
        last = self.attempts[-1] if self.attempts and not self.under_way else None
        return last if last and last.duration_s is not None else None

    def apply(self, event: Event) -> None:
        """Raises `ValueError` for an event that cannot follow those before it."""
        if event.event == "unblinded":
            if self.unblinded_after is None:
                self.unblinded_after = self.done
            return
        if event.event == "rejudged":
            self._rejudge(event)
            return
        is_expected = (event.event == "started") == (self.under_way is None)
        if not (is_expected and self.next_trial() and event.trial == self.done + 1):
            raise ValueError(f"trial {event.trial} cannot have been {event.event} here")
        if (event.event == "judged") != (event.outcome is not None):
            raise ValueError("an outcome belongs to each 'judged' event, and to no other")
        known = event.model_dump(exclude_none=True, exclude={"at"})
        self.under_way = (self.under_way or event).model_copy(update=known)
        if event.event == "judged":
            self.attempts.append(self.under_way)
            self.under_way = None
            self.done += event.outcome != "void"

    def _rejudge(self, event: Event) -> None:
        last = self.changeable()
        if not (last and event.trial == last.trial and event.outcome):
            raise ValueError(f"trial {event.trial} cannot have been rejudged here")
        first = last.changed_from or last.outcome
        verdict = {"outcome": event.outcome, "phase": event.phase, "changed_from": first}
        self.attempts[-1] = last.model_copy(update=verdict)
        self.done += (event.outcome != "void") - (last.outcome != "void")


def read_history(folder: Path) -> History:
    """Works while a run is writing."""
    history, path = History(read_plan(folder)), folder / LOG_FILE
    lines = _without_torn_end(path.read_bytes() if path.exists() else b"").splitlines()
    for number, line in enumerate(lines, 1):
        if line.strip():
            source = f"Line {number} of {path}"
            try:
                history.apply(parse_config(Event, versioned_json(line, source), source))
            except ValueError as error:
                raise UserError(f"{source}: {error}. Mend it, or restore a copy.") from None
    return history


class Log:
    """The only writer of a trial folder, for as long as it is open."""

    def __init__(self, folder: Path) -> None:
        read_plan(folder)  # no log is left in a folder that was given by mistake
        self._file = (folder / LOG_FILE).open("a+b")
        try:
            self._lock(folder)
            self.history = read_history(folder)
            self._end_last_line()
            sync(folder)
            self.void_unfinished("it was under way when its run ended")
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._file.close()

    def add(self, event: str, **fields: Any) -> None:
        """When this returns, the event is on disk."""
        entry = Event.model_validate({"at": datetime.now().astimezone(), "event": event, **fields})
        self.history.apply(entry)
        self._write(entry.model_dump_json(exclude_none=True).encode() + b"\n")

    def void_unfinished(self, note: str) -> None:
        if attempt := self.history.under_way:
            self.add("judged", trial=attempt.trial, outcome="void", note=note)

    def _lock(self, folder: Path) -> None:
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"The trials in {folder} are being run. Quit that run first.") from None

    def _end_last_line(self) -> None:
        self._file.seek(0)
        kept = _without_torn_end(self._file.read())
        self._file.truncate(len(kept))
        if kept and not kept.endswith(b"\n"):
            self._write(b"\n")

    def _write(self, data: bytes) -> None:
        self._file.write(data)
        self._file.flush()
        os.fsync(self._file.fileno())


def _without_torn_end(data: bytes) -> bytes:
    """Leave out a last line that a crash cut short. Its event had not been confirmed."""
    last_line = data.rpartition(b"\n")[2]
    try:
        versioned_json(last_line, LOG_FILE)
    except UserError:
        return data.removesuffix(last_line)
    return data
