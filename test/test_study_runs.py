"""Studies that really run: on this machine, and on a Dask cluster on loopback."""

import csv
import fcntl
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from geoentropy_ros.experiments.studies.design import load_study
from geoentropy_ros.experiments.studies.runner import (
    LOG_FILE,
    RESULT_FILE,
    is_done,
    jobs_left,
    open_executor,
    run_jobs,
)

MEASURE = (
    "question: How varied?\nkind: measure\ngrid: {detour: [0/0, 0.1/0], episodes: 10, seed: 0}"
)
TRAINING = """
question: Does it learn?
grid: {task: pick, episodes: 2, image_size: 16, init: scratch, steps: 2, seed: 0, trials: 1,
       evaluation_seed: 0}
"""


def design(folder, text):
    (path := folder / "tiny.yaml").write_text(text)
    return path


def rows_of(table):
    return list(csv.DictReader(table.read_text().splitlines()))


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def test_a_failed_cell_stops_no_other_and_is_the_only_one_run_again(tmp_path, geoentropy):
    path, out = design(tmp_path, MEASURE), tmp_path / "out"
    broken, sound = load_study(path).cells
    (obstacle := broken.folder(out) / f".{RESULT_FILE}.partial").mkdir(parents=True)

    status, _, err = geoentropy("study", "run", path, "--out", out)
    assert status == 1
    assert f"FAILED: {broken}" in err
    assert str(broken.folder(out) / LOG_FILE) in err
    assert {row["detour"] for row in rows_of(out / "tiny-small.csv")} == {"0.1/0"}

    obstacle.rmdir()
    finished_at = (sound.folder(out) / RESULT_FILE).stat().st_mtime_ns
    status, text, err = geoentropy("study", "run", path, "--out", out)
    assert status == 0
    assert "Jobs left: 1." in err
    assert (sound.folder(out) / RESULT_FILE).stat().st_mtime_ns == finished_at
    assert "| 0.1/0 | 3.667 |" in text
    assert (out / "tiny-small.png").stat().st_size > 10_000

    h_g = {(r["detour"], r["frame"]): float(r["h_g"]) for r in rows_of(out / "tiny-small.csv")}
    assert h_g["0.1/0", "tool"] > h_g["0/0", "tool"] + 0.3
    assert h_g["0/0", "target"] > h_g["0/0", "tool"] + 0.1  # the cubes' quarter turns


def test_a_cell_records_trains_and_evaluates(tmp_path, geoentropy):
    path, out = design(tmp_path, TRAINING), tmp_path / "out"
    assert geoentropy("study", "run", path, "--out", out)[0] == 0
    (row,), (cell,) = rows_of(out / "tiny-small.csv"), load_study(path).cells
    assert (row["successes"], row["trials"]) == ("0", "1")
    run = json.loads((cell.folder(out) / "policy" / "policy.json").read_text())["run"]
    assert (run["step"], run["spec"]["robot"]) == (2, "sim_ur5e")
    assert run["spec"]["trained_on"]["episodes"] == ["0-0", "0-1"]


def test_what_needs_a_failed_job_is_not_started(tmp_path):
    (cell,) = load_study(design(tmp_path, TRAINING)).cells
    (recording,) = cell.needs
    (recording.folder(tmp_path) / LOG_FILE).mkdir(parents=True)
    with open_executor(None, 2) as executor:
        causes = dict(run_jobs(jobs_left([cell], tmp_path), tmp_path, executor))
    assert LOG_FILE in causes[recording]
    assert str(recording) in causes[cell]
    assert not cell.folder(tmp_path).exists()


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address and two workers. Even with no dashboard, each serves HTTP."""
    pytest.importorskip("distributed")
    file = tmp_path / "scheduler.json"
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    with ExitStack() as stack:

        def start(program, *options):
            command = sys.executable, "-m", f"distributed.cli.dask_{program}", *local, *options
            process = stack.enter_context(subprocess.Popen([*command, "--scheduler-file", file]))
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0")
        options = "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path
        workers = [start("worker", *options) for _ in range(2)]
        wait_for(lambda: file.exists() and file.read_text().strip().endswith("}"))
        yield json.loads(file.read_text())["address"], scheduler, workers


def test_a_cluster_finishes_the_cell_of_a_killed_worker(tmp_path, cluster, geoentropy):
    import psutil
    from distributed import Client

    address, scheduler, workers = cluster
    path, out = design(tmp_path, MEASURE), tmp_path / "out"
    cells = load_study(path).cells
    with Client(address) as client:
        client.wait_for_workers(2, timeout=120)
    for process in (scheduler, *workers):
        sockets = psutil.Process(process.pid).net_connections()
        assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}

    def kill_a_busy_worker():
        with locks:  # no cell can end before this
            (job,) = wait_for(psutil.Process(workers[0].pid).children)
            workers[0].kill()
            wait_for(lambda: not job.is_running() or job.status() == psutil.STATUS_ZOMBIE)

    locks = ExitStack()
    for cell in cells:
        cell.folder(out).mkdir(parents=True)
        fcntl.flock(locks.enter_context((cell.folder(out) / ".lock").open("a")), fcntl.LOCK_EX)
    with ThreadPoolExecutor(1) as beside:
        killing = beside.submit(kill_a_busy_worker)
        status, _, err = geoentropy("study", "run", path, "--out", out, "--scheduler", address)
        killing.result()
    assert status == 0, err
    assert all(is_done(cell, out) for cell in cells)
    assert len(rows_of(out / "tiny-small.csv")) == 2 * 3
