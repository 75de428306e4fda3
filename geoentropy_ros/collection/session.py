"""One run of collection: the operator's actions, and what follows from each message."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Protocol

from geoentropy_ros.audit.report import Preview, Report
from geoentropy_ros.audit.scoreboard import Scoreboard
from geoentropy_ros.collection.cameras import CameraWatch
from geoentropy_ros.collection.disk import check_disk
from geoentropy_ros.collection.recorder import Recorder
from geoentropy_ros.collection.take import Take
from geoentropy_ros.collection.verdict import Outcome, Verdict, judge, set_aside
from geoentropy_ros.datasets.recorded import (
    DISCARDED,
    SAVED,
    EpisodeInfo,
    episode_folders,
    load_recorded,
)
from geoentropy_ros.datasets.store import Store
from geoentropy_ros.episodes.episode import Episode, UnreadableEpisode
from geoentropy_ros.episodes.faults import recording_faults
from geoentropy_ros.episodes.transits import Transit
from geoentropy_ros.errors import UserError
from geoentropy_ros.sensing.health import Finding, Level, check_inputs
from geoentropy_ros.sensing.inputs import Arrivals, Inputs, Motion, Timed

MAX_EPISODE_S = 3600.0  # a longer one was left running by mistake


class Listener(Protocol):
    def on_transit(self, episode_id: str, transit: Transit, preview: Preview) -> None:
        """A transit of the episode under way is complete."""

    def on_verdict(self, verdict: Verdict, report: Report) -> None:
        """An episode has ended, or changed its state."""


class Session:
    """An action that cannot be carried out raises `UserError`, and changes nothing."""

    def __init__(self, store: Store, board: Scoreboard, listener: Listener, operator: str) -> None:
        self.store, self.board = store, board
        self.operator, self.placement = operator, ""  # stored with the next episode
        self.inputs = Inputs(store.manifest.profile)
        self.take: Take | None = None
        self._listener = listener
        self._encoders = ThreadPoolExecutor(2, "image-encoder")
        self._origin_ns = time.time_ns()
        self._undoable: list[tuple[str, str]] = []  # episodes, and the state that each was given
        self._cameras = CameraWatch()
        for episode_id, folder in list(episode_folders(store.root).items())[-1:]:
            with suppress(UserError):  # a camera may have been moved overnight
                self._cameras.moves(load_recorded(folder, store.manifest, episode_id))

    def receive(self, arrivals: Arrivals) -> Motion:
        timeline = self.take.timeline if self.take else self.inputs.idle_timeline()
        return self._process(self.inputs.add(arrivals, timeline))

    def findings(self) -> list[Finding]:
        return [*check_inputs(self.inputs), check_disk(self.store.free_bytes())]

    def watch(self) -> list[Finding]:
        """Check the topics and the disk, and protect the episode under way from the findings."""
        *_, disk = findings = self.findings()
        if self.take and disk.level == Level.ERROR:
            self.interrupt(disk.text)
        elif self.take and self.take.duration_s > MAX_EPISODE_S:
            self.interrupt(f"it passed the limit of {MAX_EPISODE_S / 60:.0f} minutes.")
        elif self.take and not self.take.timeline.trusted:
            self.take.note_qos(self.inputs)
            self.take.stalls |= {f.name: str(f) for f in findings if f.level == Level.ERROR}
        return findings

    def start(
        self, since_s: float | None = None, *, played: bool = False, operator: str = ""
    ) -> str:
        """Start an episode with the next pose or, as far as is remembered, at a `Motion` time.

        Data that is `played` starts only after this call, and takes over nothing from before.
        """
        if self.take:
            raise UserError(f"Episode {self.take.id} is under way. Save, fail or discard it first.")
        findings = [check_disk(self.store.free_bytes())] if played else self.findings()
        if errors := [str(finding) for finding in findings if finding.level == Level.ERROR]:
            raise UserError(f"Cannot start. {' '.join(errors)}")
        now = datetime.now().astimezone()
        info = EpisodeInfo(
            operator=operator or self.operator, placement=self.placement, recorded_at=now
        )
        try:
            episode_id, bag = self.store.begin(info)
        except OSError as error:
            raise UserError(f"Cannot write to {self.store.root}: {error.strerror}.") from error
        cameras = {source.topic for source in self.inputs.profile.cameras.values()}
        recorder = Recorder(bag, self._encoders, cameras)
        timeline = self.inputs.timeline(trusted=played)
        self.take = Take(episode_id, info, recorder, timeline, self.board.settings)
        self.board.prepare_previews()
        if not played:
            since_ns = None if since_s is None else self._origin_ns + round(since_s * 1e9)
            self._process(self.take.look_back(self.inputs, since_ns))
        return f"Episode {episode_id} started."

    def save(self, *, success: bool = True, notes: Sequence[str] = ()) -> str:
        """End the episode. When this returns, it is on disk."""
        episode_id = self._finish(SAVED, success=success, notes=notes)
        return self._admit(episode_id, "saved" if success else "failed")

    def discard(self, reason: str = "undo brings it back") -> str:
        return self._announce(set_aside(self._finish(DISCARDED), "discarded", reason))

    def undo(self) -> str:
        """Take back the last save, fail or discard of this run. Nothing is deleted."""
        if self.take:
            raise UserError(f"Episode {self.take.id} is under way. To drop it, discard it.")
        if not self._undoable:
            raise UserError("Nothing to undo: no episode has ended since the collector started.")
        episode_id, state = self._undoable[-1]
        try:
            self.store.move(episode_id, state, DISCARDED if state == SAVED else SAVED)
        except OSError as error:
            raise UserError(f"Cannot move episode {episode_id}: {error.strerror}.") from error
        self._undoable.pop()
        if state == DISCARDED:
            return self._admit(episode_id, "restored")
        self.board.remove(episode_id)
        return self._announce(set_aside(episode_id, "discarded", "its save was undone"))

    def interrupt(self, reason: str) -> str:
        """Set the episode under way aside, with as much of it as can be written."""
        take, self.take = self._under_way(), None
        with suppress(OSError, ValueError):
            take.recorder.drain()
            take.recorder.bag.close()
        take.recorder.bag.abandon()
        with suppress(OSError):  # it then stays where it is until the next start
            self.store.set_aside_unfinished()
        kept = f"{reason} What was recorded is kept aside."
        return self._announce(set_aside(take.id, "interrupted", kept))

    def close(self) -> None:
        if self.take:
            self.interrupt("the collector was stopped.")
        self._encoders.shutdown()
        self.store.close()

    def catching_up(self) -> Callable[[], bool]:
        """A test of whether every streaming topic has reached the newest pose of this moment."""
        newest = self._under_way().newest_ns
        end_ns = newest.get(self.inputs.pose_stream.topic, 0)
        streaming = [topic for topic in newest if self.inputs.streams[topic].is_streaming()]
        return lambda: all(newest[topic] >= end_ns for topic in streaming)

    def shortfall(self, counts: Mapping[str, int]) -> dict[str, int]:
        """How many of the messages that a player has sent have yet to arrive, by topic."""
        received = self._under_way().received
        missing = {topic: count - received.get(topic, 0) for topic, count in counts.items()}
        return {topic: count for topic, count in missing.items() if count > 0}

    def _process(self, lot: list[Timed]) -> Motion:
        take = self.take
        if take:
            with suppress(UserError), self._writing():
                held = take.record(lot, self.inputs.pose_stream.topic)
                take.follow(self.inputs.decode(held, self._origin_ns))
        motion = self.inputs.decode(lot, self._origin_ns)
        if take and self.take and take.follow(motion):
            cut = take.segmenter.cut(final=False)
            if cut.events and (preview := self.board.preview(cut.events, cut.transits[-1])):
                self._listener.on_transit(take.id, cut.transits[-1], preview)
        if self.take:  # after the transit, which should not wait for the disk
            with suppress(UserError), self._writing():
                self.take.recorder.keep_up()
        return motion

    def _under_way(self) -> Take:
        if self.take is None:
            raise UserError("No episode is under way. Start one first.")
        return self.take

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            reason = f"cannot write to {self.store.root}: {error.strerror}."
            raise UserError(self.interrupt(reason)) from error

    def _finish(self, state: str, *, success: bool = True, notes: Sequence[str] = ()) -> str:
        take = self._under_way()
        with self._writing():
            notes = (*notes, *take.stalls.values(), *take.timeline.notes(), *take.recorder.drain())
            info = take.info.model_copy(update={"success": success, "notes": notes})
            self.store.finish(take.id, take.recorder.bag, info, state)
        self.take = None
        self._undoable.append((take.id, state))
        return take.id

    def _admit(self, episode_id: str, outcome: Outcome) -> str:
        """Score an episode from its bag, exactly as an audit will."""
        episode: Episode | UnreadableEpisode
        try:
            episode = load_recorded(self.store.folder(episode_id), self.store.manifest, episode_id)
            faults = [*episode.notes, *recording_faults(episode), *self._cameras.moves(episode)]
        except UserError as error:
            episode, faults = UnreadableEpisode(episode_id, str(error)), []
        self.board.add(episode)
        report = self.board.report()
        if report.scored and self.board.settings.frame is None:
            self.board.settings = self.board.settings.model_copy(
                update={"frame": report.settings.frame}
            )
            with suppress(OSError):  # an audit then infers the frame in the same way
                self.store.update_settings(self.board.settings)
        transits = sum(episode_id in phase.episodes for phase in self.board.phases())
        return self._announce(judge(episode_id, outcome, report, transits, faults), report)

    def _announce(self, verdict: Verdict, report: Report | None = None) -> str:
        self._listener.on_verdict(verdict, report or self.board.report())
        return verdict.text
