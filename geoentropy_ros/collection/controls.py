"""The operator's actions by name, and the ends of episodes that must wait for late messages."""

import time
from collections.abc import Callable, Mapping
from functools import partial

from geoentropy_ros.collection.automatic import Automatic
from geoentropy_ros.collection.session import Session
from geoentropy_ros.errors import UserError
from geoentropy_ros.sensing.inputs import Arrivals

_STRAGGLER_S = 0.25  # how long the end of an episode waits for slower topics
_PLAYER_SILENCE_S = 5.0  # after it, a player's missing messages are taken as lost
_NOTICE_S = 6.0  # how long a refusal stays on the screen


class Controls:
    def __init__(self, session: Session, take: Callable[[], Arrivals], *, automatic: bool) -> None:
        """`take` gives the messages that have arrived since it was last called."""
        self._session, self._take = session, take
        self.automatic = Automatic(session) if automatic else None
        self._refusal, self._refused_at = "", 0.0
        self.actions: dict[str, Callable[[], str]] = {
            "start": session.start,
            "save": partial(self._save, success=True),
            "fail": partial(self._save, success=False),
            "toggle": lambda: self.actions["save" if session.take else "start"](),
            "discard": session.discard,
            "undo": session.undo,
            "set_start": self._set_start,
        }

    def poll(self) -> None:
        if not (arrivals := self._take()):
            return
        motion = self._session.receive(arrivals)
        if self.automatic:
            try:
                self.automatic.follow(motion)
            except UserError as error:
                self.show_refusal(error)

    def show_refusal(self, error: UserError) -> None:
        """Someone who pressed a pedal sees no service's answer."""
        self._refusal, self._refused_at = str(error), time.monotonic()

    def recent_refusals(self) -> list[str]:
        is_recent = time.monotonic() - self._refused_at < _NOTICE_S
        return [self._refusal] if self._refusal and is_recent else []

    def mark(self, action: str, operator: str, counts: Mapping[str, int]) -> str:
        """Act on a player's boundary. At an end, `counts` are the messages that it has sent."""
        session = self._session
        if action == "start":
            if session.take and session.take.timeline.trusted:
                session.interrupt("its player stopped.")
            return session.start(played=True, operator=operator)
        if action == "discard":
            return session.discard()
        if action not in ("save", "fail"):
            raise UserError(f"'{action}' is none of start, save, fail and discard.")
        heard_at = time.monotonic()
        while session.shortfall(counts) and time.monotonic() - heard_at < _PLAYER_SILENCE_S:
            if self._receive():
                heard_at = time.monotonic()
        notes = [f"{topic}: {n} messages lost" for topic, n in session.shortfall(counts).items()]
        return session.save(success=action == "save", notes=notes)

    def _save(self, *, success: bool) -> str:
        deadline = time.monotonic() + _STRAGGLER_S
        has_caught_up = self._session.catching_up()
        while not has_caught_up() and time.monotonic() < deadline:
            self._receive()
        return self._session.save(success=success)

    def _receive(self) -> bool:
        if arrivals := self._take():
            self._session.receive(arrivals)
        else:
            time.sleep(0.003)
        return bool(arrivals)

    def _set_start(self) -> str:
        if self.automatic is None:
            raise UserError("Only automatic mode has a start pose. Start it with auto:=true.")
        return self.automatic.set_start()
