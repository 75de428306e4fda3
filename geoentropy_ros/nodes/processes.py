"""Child processes that never outlive their parent."""

import ctypes
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from types import TracebackType

from geoentropy_ros.errors import UserError

_PR_SET_PDEATHSIG = 1
_GRACE_S = 15.0


class Processes:
    """Stops what it started, last first, on leaving the `with` block for any reason."""

    def __init__(self) -> None:
        self._children: list[subprocess.Popen[bytes]] = []

    def start(self, command: list[str]) -> "subprocess.Popen[bytes]":
        prctl = ctypes.CDLL(None).prctl
        child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,  # standard output is kept for the result
            start_new_session=True,  # Ctrl-C reaches us alone, and we stop them in order
            preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
        )
        self._children.append(child)
        return child

    def __enter__(self) -> "Processes":
        self._on_terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        signal.signal(signal.SIGTERM, self._on_terminate)
        for child in reversed(self._children):
            child.terminate()
        for child in self._children:
            try:
                child.wait(_GRACE_S)
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()


def check_running(needed: Mapping[str, "subprocess.Popen[bytes]"]) -> None:
    for name, child in needed.items():
        if child.poll() is not None:
            raise UserError(f"The {name} stopped, for the reason above.")


def wait_until(
    condition: Callable[[], object],
    needed: Mapping[str, "subprocess.Popen[bytes]"],
    timeout_s: float = float("inf"),
) -> None:
    """Wait for a condition, and fail if one of the named processes ends first."""
    deadline = time.monotonic() + timeout_s
    while not condition():
        check_running(needed)
        if time.monotonic() > deadline:
            raise UserError("The nodes do not hear each other. Does a firewall block loopback UDP?")
        time.sleep(0.02)
