"""What the person at the arm asks for, and whether anyone is still there to stop it."""

import math

from geoentropy_ros.sensing.keyboard import Keyboard

KEYS = {"g": "start", "h": "return", "o": "release", "c": "grip"}
_QUIET_S = 1.0  # a hand that hits the keyboard to stop the arm must not start it again
_HEARTBEAT_S = 1.0


class Operator:
    def __init__(self, keyboard: Keyboard | None) -> None:
        self._keyboard = keyboard
        self._busy_at = self._beat_at = -math.inf
        self._needs_beats = self._needs_keys = False

    def request(self, now: float, *, is_moving: bool) -> str | None:
        """Any key stops a moving arm. Only a lone key, after a quiet moment, starts one."""
        keys = self._keyboard.read(repeating=True) if self._keyboard else []
        was_quiet = now - self._busy_at > _QUIET_S
        if keys or is_moving:
            self._busy_at = now
        if is_moving:
            return "stop" if keys else None
        return KEYS.get(keys[0]) if len(keys) == 1 and was_quiet else None

    def hear_beat(self, now: float) -> None:
        self._beat_at = now

    def take_charge(self, now: float, *, has_supervisor: bool) -> None:
        """Whatever could stop the arm when it is armed must stay able to."""
        self._needs_beats = has_supervisor or now - self._beat_at < 2 * _HEARTBEAT_S
        self._needs_keys = bool(self._keyboard and self._keyboard.is_heard())
        if self._needs_beats:
            self._beat_at = now

    def absence(self, now: float) -> str:
        if self._needs_beats and now - self._beat_at > _HEARTBEAT_S:
            return "the program that started it fell silent"
        if self._needs_keys and self._keyboard and not self._keyboard.is_heard():
            return "the terminal is lost, so no key could stop the arm"
        return ""
