"""Starting and ending episodes from the arm's motion alone."""

import math
from collections.abc import Sequence

import numpy as np

from geoentropy_ros.collection.session import Session
from geoentropy_ros.episodes.settings import EventKind
from geoentropy_ros.sensing.inputs import Motion

START_ZONE_M = 0.05  # around the start pose
LEAVING_M = 0.015  # from where the arm rested in that zone
STILL_M = 0.006  # a hand on a leader arm is never quite still
STILL_CLOSURE = 0.05
REST_S = 1.0
LONG_REST_S = 2.0  # ends a false start, or a task without gripper events
LEAD_S = 1.0  # kept from before the arm left
_SAMPLE_S = 0.02


class Automatic:
    """Ready while the arm rests in the start zone, recording once it leaves, then waiting again.

    The way home starts no episode, because only leaving the start zone does.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        starts = [phase.paths[:, 0] for phase in session.board.phases()[:1] if len(phase.paths)]
        self._start: Sequence[float] | None = (
            np.median(starts[0], axis=0).tolist() if starts else None
        )
        self._ready_at: Sequence[float] | None = None  # where the arm rests in the start zone
        self._still_at: Sequence[float] = (math.inf,) * 3
        self._still_closure = math.inf
        self._still_since = self._now = -math.inf
        self._rest_judged = 0.0  # how much of the present rest has been acted on [s]

    @property
    def prompt(self) -> str:
        if self._session.take:
            return "Automatic: rest the arm after the task to save."
        if self._ready_at:
            return "Automatic: ready. Move to start."
        if self._start is None:
            return "Automatic: rest the arm at its start pose."
        distance_cm = math.dist(self._still_at, self._start) * 100
        away = f" ({distance_cm:.0f} cm away)" if math.isfinite(distance_cm) else ""
        return f"Automatic: return to the start pose{away} and rest."

    def set_start(self) -> str:
        self._start = self._ready_at = None
        self._still_since, self._rest_judged = self._now, 0.0
        return "The start pose will be where the arm next rests."

    def follow(self, motion: Motion) -> None:
        """Act on new samples. A start or a save that is refused raises `UserError`."""
        if motion.gripper and abs(motion.gripper.closure[-1] - self._still_closure) > STILL_CLOSURE:
            self._still_closure = motion.gripper.closure[-1]
            self._still_since, self._rest_judged = motion.gripper.t[-1], 0.0
        if motion.pose:
            for t, position in zip(
                motion.pose.t.tolist(), motion.pose.positions.tolist(), strict=True
            ):
                if abs(t - self._now) >= _SAMPLE_S:
                    self._step(t, position)

    def _step(self, t: float, position: list[float]) -> None:
        if math.dist(position, self._still_at) > STILL_M or t < self._now:
            self._still_at, self._still_since, self._rest_judged = position, t, 0.0
        self._now = t
        if self._session.take:
            self._ready_at = None
        elif self._ready_at and math.dist(position, self._ready_at) > LEAVING_M:
            self._ready_at = None
            self._session.start(since_s=t - LEAD_S)
        for rest_s in (REST_S, LONG_REST_S):
            if self._rest_judged < rest_s <= t - self._still_since:
                self._rest_judged = rest_s
                self._end_if_over(position, long_rest=rest_s == LONG_REST_S)
        if not self._session.take and not self._ready_at and self._rest_judged:
            self._start = self._start or position
            self._ready_at = position if self._is_home(position) else None

    def _end_if_over(self, position: Sequence[float], *, long_rest: bool) -> None:
        take = self._session.take
        if take is None or take.timeline.trusted:
            return
        cut, task = take.segmenter.cut(final=False), self._task_events()
        if (task and cut.events[-len(task) :] == task) or (
            long_rest and not task and not all(map(self._is_home, take.trail))
        ):
            self._session.save()
        elif long_rest and not cut.events and self._is_home(position):
            self._session.discard("the arm came back with nothing done")

    def _task_events(self) -> tuple[EventKind, ...]:
        board = self._session.board
        if self._session.inputs.profile.gripper is None or board.settings.cut_at != "gripper":
            return ()
        if board.settings.events is None:
            return board.report().settings.events or ("close", "open")
        return board.settings.events

    def _is_home(self, position: Sequence[float] | np.ndarray) -> bool:
        return self._start is not None and math.dist(position, self._start) < START_ZONE_M
