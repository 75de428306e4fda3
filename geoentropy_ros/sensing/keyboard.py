"""Key presses from the terminal, which works over SSH and Wayland and for USB foot pedals."""

import os
import re
import signal
import termios
import time
import tty
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from geoentropy_ros.episodes.config import suggest
from geoentropy_ros.errors import UserError

_REPEAT_S = 0.7  # a held key repeats sooner than this
_KEY = re.compile(r"\x1b(?:\[[0-9;]*[@-~]|O.)?|.", re.DOTALL)
_NAMES = {
    " ": "space",
    "\n": "enter",
    "\r": "enter",
    "\t": "tab",
    "\x7f": "backspace",
    "\x1b": "escape",
    "\x1b[5~": "pageup",
    "\x1b[6~": "pagedown",
    **{
        f"\x1b{mode}{letter}": name
        for mode in "[O"
        for letter, name in zip("ABCD", ("up", "down", "right", "left"), strict=True)
    },
}


class Keyboard:
    """The process's own terminal, even where its standard input is a pipe, as under a launch.

    Raises `OSError` where there is none.
    """

    def __init__(self, path: str = "/dev/tty") -> None:
        self._descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        # Touching the terminal from the background would stop the whole job, collector included.
        for number in (signal.SIGTTIN, signal.SIGTTOU):
            signal.signal(number, signal.SIG_IGN)
        self._mode: list[Any] | None = None  # as it was before we changed it
        self._last, self._last_at = "", 0.0

    def read(self, repeating: Collection[str] | bool = ()) -> list[str]:
        """The keys pressed since the last call. Held, it counts once unless `repeating`."""
        try:
            if not self.is_heard():
                return []
            mode = termios.tcgetattr(self._descriptor)
            if mode[tty.LFLAG] & termios.ICANON:  # at first, and again after the shell's `fg`
                self._mode = self._mode or mode
                tty.setcbreak(self._descriptor)
                keyed = termios.tcgetattr(self._descriptor)
                keyed[tty.IFLAG] &= ~termios.IXON  # Ctrl-S is a key too, and freezes no output
                termios.tcsetattr(self._descriptor, termios.TCSANOW, keyed)
            typed = os.read(self._descriptor, 4096).decode(errors="replace")
        except (OSError, termios.error):
            return []
        pressed = []
        for key in _KEY.findall(typed):
            name, now = _NAMES.get(key, key.lower()), time.monotonic()
            is_new = name != self._last or now - self._last_at > _REPEAT_S
            if is_new or (repeating if isinstance(repeating, bool) else name in repeating):
                pressed.append(name)
            self._last, self._last_at = name, now
        return pressed

    def close(self) -> None:
        with suppress(OSError, termios.error):
            if self._mode and self.is_heard():
                termios.tcsetattr(self._descriptor, termios.TCSAFLUSH, self._mode)
        os.close(self._descriptor)

    def is_heard(self) -> bool:
        """False in the background, and once the terminal is lost."""
        try:
            return os.tcgetpgrp(self._descriptor) == os.getpgrp()
        except OSError:
            return False


def is_key(name: str) -> bool:
    return len(name) == 1 or name in _NAMES.values()


def parse_bindings(text: str, actions: Collection[str]) -> dict[str, str]:
    """Read "space=toggle, d=discard" into the action of each key or button."""
    bindings = {}
    for pair in re.sub(r"\s*=\s*", "=", text.lower()).replace(",", " ").split():
        key, _, action = pair.partition("=")
        if action not in actions:
            raise UserError(f"'{pair}' is not KEY=ACTION. {suggest(action, actions)}")
        bindings[key] = action
    return bindings
