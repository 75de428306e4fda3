"""Data sets to audit."""

import csv
from pathlib import Path

import numpy as np

from geoentropy_ros.audit.findings import Audit
from geoentropy_ros.audit.scoreboard import score_dataset
from geoentropy_ros.datasets.dataset import Dataset
from geoentropy_ros.motion.pick_place import pick_and_place


def detours(radii_m, seed=0, **options):
    rng = np.random.default_rng(seed)
    return [
        pick_and_place(rng, str(index), radius_m=radius_m, rate_hz=20, **options)
        for index, radius_m in enumerate(radii_m)
    ]


def in_memory(episodes, name="demos"):
    by_id = {episode.id: episode for episode in episodes}
    return Dataset(Path(name), "test data", list(by_id), by_id.__getitem__, dict)


def audit_of(episodes, name="demos", settings=None):
    dataset = in_memory(episodes, name)
    return Audit(dataset, score_dataset(dataset, settings))


def as_table(path, episodes):
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["episode", "t", "x", "y", "z", "gripper_closed", "success"])
        for e in episodes:
            for t, position, closure in zip(e.pose.t, e.pose.positions, e.gripper.closure):
                writer.writerow([e.id, t, *position, closure, int(e.success)])
    return path
