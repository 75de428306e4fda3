"""A rehearsal of collection that keeps nothing, and what it shows."""

import os
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from geoentropy_ros.collection.calibration import GripperRange, measure_range
from geoentropy_ros.collection.disk import check_disk
from geoentropy_ros.collection.recorder import Recorder
from geoentropy_ros.datasets.bag_writer import BagWriter
from geoentropy_ros.datasets.recorded import MANIFEST_FILE, episode_folders, read_manifest
from geoentropy_ros.episodes.profile import GripperSource, Profile
from geoentropy_ros.sensing.health import DISCOVERY_S, Finding, Level, check_inputs
from geoentropy_ros.sensing.inputs import Arrivals, Inputs, Motion, Timed

_POLL_S = 0.02


class Checkup:
    """Listens to a robot through `take`, which gives the messages since its last call."""

    def __init__(self, inputs: Inputs, take: Callable[[], Arrivals]) -> None:
        self._inputs, self._take = inputs, take

    def wait_for_drivers(self, timeout_s: float) -> None:
        started = time.monotonic()
        while (waited_s := time.monotonic() - started) < timeout_s:
            self._poll()
            is_ready = all(f.level < Level.ERROR for f in check_inputs(self._inputs))
            is_all_heard = all(stream.count for stream in self._inputs.streams.values())
            if is_ready and (is_all_heard or waited_s > DISCOVERY_S):
                return

    def measure_bytes_per_s(self, seconds: float) -> float:
        """Record into a temporary bag, exactly as an episode would be."""
        cameras = {source.topic for source in self._inputs.profile.cameras.values()}
        with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as encoders:
            recorder = Recorder(BagWriter(Path(folder), "check.mcap"), encoders, cameras)
            self._poll()
            started, elapsed_s = time.monotonic(), 0.0
            while elapsed_s < seconds:
                lot, _ = self._poll()
                elapsed_s = time.monotonic() - started
                for timed in lot:
                    recorder.write(timed)
                recorder.keep_up()
            recorder.drain()
            recorder.bag.close()
            self._poll()  # so that no topic looks silent for the time that this took
            size = Path(folder, "check.mcap").stat().st_size
            return size / elapsed_s if recorder.bag.counts else 0.0

    def grippers(self) -> dict[str, GripperSource]:
        """The measured and the commanded gripper, as far as they are published."""
        return {
            name: source
            for name, source in self._inputs.profile.motion_sources().items()
            if isinstance(source, GripperSource)
            and (name in self._inputs.latest or source.on_change)
            and self._inputs.streams[source.topic].has_publisher
        }

    def measure_ranges(self, is_done: Callable[[], bool]) -> dict[str, GripperRange | None]:
        closures: dict[str, list[float]] = defaultdict(list)
        grippers, is_last = self.grippers(), False
        while not is_last:
            is_last = is_done()
            _, motion = self._poll()
            for name in grippers:
                if track := getattr(motion, name):
                    closures[name] += track.closure.tolist()
        return {
            name: measure_range(source, np.array(closures[name]))
            for name, source in grippers.items()
        }

    def _poll(self) -> tuple[list[Timed], Motion]:
        time.sleep(_POLL_S)
        lot = self._inputs.add(self._take(), self._inputs.timeline())
        return lot, self._inputs.decode(lot, origin_ns=0)


def free_bytes(dataset: Path) -> int:
    return shutil.disk_usage(_nearest_existing(dataset)).free


def check_dataset(dataset: Path, profile: Profile, bytes_per_s: float) -> list[Finding]:
    """Whether there is room, and whether the collector would take the folder."""
    findings = [check_disk(free_bytes(dataset), bytes_per_s)]
    existing, problem = _nearest_existing(dataset), ""
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        problem = f"{existing} is no folder that can be written to."
    elif not (dataset / MANIFEST_FILE).exists():
        if any(dataset.glob("[!.]*")):
            problem = f"{dataset} holds files but is no geoentropy data set."
    elif episode_folders(dataset) and (
        read_manifest(dataset).profile.as_recorded() != profile.as_recorded()
    ):
        problem = f"{dataset} was recorded with another profile, which it keeps."
    if problem:
        findings.append(Finding("data set", Level.ERROR, f"{problem} Choose another folder."))
    return findings


def _nearest_existing(path: Path) -> Path:
    return next(each for each in (path, *path.absolute().parents) if each.exists())
