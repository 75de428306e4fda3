"""Running the jobs that are left, each in a process of its own, here or on a Dask cluster."""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path

from geoentropy_ros.errors import UserError, needs_extra
from geoentropy_ros.experiments.studies.cells import Job

RESULT_FILE, LOG_FILE = "result.json", "log.txt"
_CONNECT_S = 10


def is_done(job: Job, root: Path) -> bool:
    return (job.folder(root) / RESULT_FILE).exists()


def jobs_left(cells: Iterable[Job], root: Path) -> list[Job]:
    """The unfinished cells, each after what it still needs."""
    left = (cell for cell in cells if not is_done(cell, root))
    return list(dict.fromkeys(job for cell in left for job in (*jobs_left(cell.needs, root), cell)))


def run_jobs(jobs: list[Job], root: Path, executor: Executor) -> Iterator[tuple[Job, str | None]]:
    """Yield each job as it ends, with the cause if it failed."""
    waiting = {job: set(job.needs) for job in jobs}
    unfinished, failed = set(jobs), set[Job]()
    running: dict[Future[None], Job] = {}
    while unfinished:
        ended: list[tuple[Job, str | None]] = []
        for job in [job for job, needs in waiting.items() if needs.isdisjoint(unfinished)]:
            if lacking := waiting.pop(job) & failed:
                ended.append((job, f"It needs a job that failed: {lacking.pop()}."))
            else:
                running[executor.submit(run_job, job, root)] = job
        if not ended:
            done = wait(running, return_when=FIRST_COMPLETED).done
            ended = [(running.pop(future), _cause(future)) for future in done]
        for job, cause in ended:
            unfinished.remove(job)
            if cause:
                failed.add(job)
            yield job, cause


def _cause(future: Future[None]) -> str | None:
    if future.cancelled():
        return "The cluster cancelled it."
    error = future.exception()
    return None if error is None else str(error) or type(error).__name__


def run_job(job: Job, root: Path) -> None:
    """A process of its own keeps a crash from other jobs. It ends when its input is closed."""
    if not root.is_dir():
        raise UserError(f"A worker cannot see {root}. Give an --out that all machines share.")
    log = job.folder(root) / LOG_FILE
    log.parent.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-m", f"{__package__}.worker"]
    environment = {"OMP_NUM_THREADS": "1", **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    with (
        log.open("ab") as output,
        subprocess.Popen(
            command, bufsize=0, stdin=subprocess.PIPE, stdout=output, stderr=output, env=environment
        ) as process,
    ):
        assert process.stdin
        with suppress(BrokenPipeError):
            process.stdin.write(pickle.dumps((job, root)))
        status = process.wait()
    if status:
        last_lines = log.read_text("utf-8", "replace").strip().splitlines()[-1:]
        cause = f"It was ended by signal {-status}." if status < 0 else "".join(last_lines)
        raise UserError(f"{cause} See {log}.")


@contextmanager
def open_executor(scheduler: str | None, processes: int) -> Iterator[Executor]:
    if scheduler is None:
        pool = ThreadPoolExecutor(processes)
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
        return
    with needs_extra("cluster"):
        from distributed import Client
    try:
        client = Client(scheduler, timeout=_CONNECT_S)
    except (OSError, ValueError) as error:
        raise UserError(
            f"No Dask scheduler answers at {scheduler}: {error}. Give the address that "
            "dask scheduler printed."
        ) from error
    with client:
        yield client.get_executor(pure=False)
