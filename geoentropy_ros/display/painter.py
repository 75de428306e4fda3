"""A thread for drawing, so that no message waits for a picture."""

import logging
import threading
from collections.abc import Callable

Job = Callable[[], None]


class Painter:
    """Runs the requested jobs, then rests. A job requested many times meanwhile runs once."""

    def __init__(self, rest_s: float = 0.05) -> None:
        self._rest_s = rest_s
        self._pending: dict[Job, None] = {}  # an ordered set
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="painter", daemon=True)
        self._thread.start()

    def request(self, *jobs: Job) -> None:
        with self._changed:
            self._pending.update(dict.fromkeys(jobs))
            self._changed.notify()

    def close(self) -> None:
        """Finish the job under way and drop the others."""
        self._closing.set()
        self.request()
        self._thread.join()

    def _run(self) -> None:
        while not self._closing.is_set():
            with self._changed:
                self._changed.wait_for(lambda: self._pending or self._closing.is_set())
                jobs, self._pending = self._pending, {}
            for job in jobs:
                if self._closing.is_set():
                    return
                try:
                    job()
                except Exception:  # one bad picture must not be the last
                    logging.getLogger(__name__).exception("Drawing failed.")
            self._closing.wait(self._rest_s)
