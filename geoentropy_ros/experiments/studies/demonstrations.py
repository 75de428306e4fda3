"""The jobs in which the scripted demonstrator acts: recording, and measuring its diversity."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from statistics import fmean
from typing import Any, get_args

import numpy as np
from scipy.spatial.transform import Rotation

from geoentropy_ros.audit.report import Report
from geoentropy_ros.audit.scoreboard import Scoreboard
from geoentropy_ros.audit.summary import summarise
from geoentropy_ros.datasets.dataset import Dataset
from geoentropy_ros.datasets.formats import open_dataset
from geoentropy_ros.episodes.episode import Episode, PoseTrack
from geoentropy_ros.episodes.settings import Frame, Settings
from geoentropy_ros.experiments.sim_recording import record_demonstrations
from geoentropy_ros.experiments.studies.cells import Measurement, Recording, diversities
from geoentropy_ros.sim.demonstrator import demonstrate
from geoentropy_ros.sim.seeds import recording_seed
from geoentropy_ros.sim.simulation import Simulation

_DATASET = "dataset"
_SAMPLE_SIZES = (10, 15, 20, 30, 50, 75, 100, 150, 200, 300, 500, 750, 1000)


def record(job: Recording, root: Path) -> None:
    folder, (diversity,) = job.folder(root) / _DATASET, diversities(job.detour)
    if folder.exists():  # starting again gives the very episodes of an unbroken run
        shutil.rmtree(folder)
    simulation = Simulation(job.robot, job.task, job.image_size)
    retried = sum(record_demonstrations(folder, simulation, job.episodes, job.seed, diversity))
    print(f"Failed and retried: {retried}.")


def open_recordings(jobs: Sequence[Recording], root: Path) -> Dataset:
    """Several recordings as one data set."""
    parts = [open_dataset(job.folder(root) / _DATASET) for job in jobs]
    sources = {f"{n}-{name}": (part, name) for n, part in enumerate(parts) for name in part.ids}

    def load(episode_id: str) -> Episode:
        part, name = sources[episode_id]
        return replace(part.load(name), id=episode_id)

    return replace(parts[0], ids=list(sources), load=load)


def measure(job: Measurement) -> list[dict[str, Any]]:
    """A row for each frame and sample size. Failed demonstrations do not count."""
    summaries = [summarise(episode, Settings()) for episode in _stackings(job) if episode.success]
    sizes = [*(size for size in _SAMPLE_SIZES if size < len(summaries)), len(summaries)]
    rows = []
    for frame in get_args(Frame):
        board = Scoreboard(Settings(frame=frame))
        for count, summary in enumerate(summaries, 1):
            board.add_summary(summary)
            if count in sizes:
                rows.append({"frame": frame, **_scores(board.report(baselines=True))})
    return rows


def _stackings(job: Measurement) -> Iterator[Episode]:
    simulation, mix = Simulation(job.robot, "stack"), diversities(job.detour)
    for index in range(job.episodes):
        seed, diversity = recording_seed(job.seed, index), mix[index % len(mix)]
        episode = demonstrate(simulation, seed, diversity, with_images=False)
        yield replace(episode, target=_cubes(episode, simulation))


def _cubes(episode: Episode, simulation: Simulation) -> PoseTrack:
    """The cube that the hand is going to: the upper one until it is held, and then the lower.

    A layout's yaws span a quarter turn, as a cube looks the same after one. The paper's scene gives
    its cubes any yaw, so each is given some quarter turns more.
    """
    assert episode.commanded_gripper
    t, spots = episode.pose.t, simulation.layout.values()
    yaws = np.array([spot.yaw for spot in spots]) + simulation.rng.integers(4, size=2) * np.pi / 2
    which = (t > np.median(t[episode.commanded_gripper.closure > 0.5])).astype(int)
    quaternions = Rotation.from_rotvec(np.outer(yaws, (0, 0, 1))).as_quat()
    return PoseTrack(t, np.array([spot.at(0) for spot in spots])[which], quaternions[which])


def _scores(report: Report) -> dict[str, float]:
    baselines = [asdict(phase.baselines) for phase in report.phases if phase.baselines]
    return {
        "scored": report.scored,
        "h_g": report.h_g,
        "low": report.interval[0],
        "high": report.interval[1],
        "straight_line": report.straight_line_h_g,
        **{name: fmean(phase[name] for phase in baselines) for name in baselines[0]},
    }
