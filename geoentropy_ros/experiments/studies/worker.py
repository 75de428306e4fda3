"""The process of one job, which `runner.run_job` starts."""

import fcntl
import json
import os
import pickle
import sys
import threading
from pathlib import Path
from typing import Any

from geoentropy_ros.durable import write_text
from geoentropy_ros.errors import UserError
from geoentropy_ros.experiments.studies.cells import Job, Measurement, Recording
from geoentropy_ros.experiments.studies.runner import RESULT_FILE, is_done


def perform(job: Job, root: Path) -> None:
    folder = job.folder(root)
    with (folder / ".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # another study in this folder may be at the same job
        if not is_done(job, root):
            about = {"format_version": 1, "settings": job.model_dump()}
            write_text(folder / RESULT_FILE, json.dumps(about | {"rows": _rows(job, root)}))


def _rows(job: Job, root: Path) -> list[dict[str, Any]]:
    from geoentropy_ros.experiments.studies import demonstrations

    if isinstance(job, Measurement):
        return demonstrations.measure(job)
    if isinstance(job, Recording):
        demonstrations.record(job, root)
        return []
    from geoentropy_ros.experiments.studies import policies  # imports torch

    return policies.learn(job, root)


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    order = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        perform(*order)
    except UserError as error:
        sys.exit(str(error))
