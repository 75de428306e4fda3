"""The geometric prior and stored data: writing it as a data set, and modelling it on one."""

import multiprocessing
import os
import re
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from geoentropy_ros.datasets.dataset import Dataset, Progress, no_progress
from geoentropy_ros.datasets.export.atomic import staged
from geoentropy_ros.datasets.recorded_writer import add_episode
from geoentropy_ros.datasets.store import Store
from geoentropy_ros.durable import move_folder
from geoentropy_ros.episodes.cleaning import clean_episode
from geoentropy_ros.episodes.encoding import standard_profile
from geoentropy_ros.episodes.episode import Episode
from geoentropy_ros.episodes.profile import Profile, Scene
from geoentropy_ros.episodes.resample import consistent_signs, natural_rate
from geoentropy_ros.errors import UserError
from geoentropy_ros.prior.config import PriorConfig
from geoentropy_ros.prior.generate import prior_episode

CONFIG_FILE = "prior.json"
_BATCH = 10
_EPISODES_PER_PROCESS = 150  # fewer do not repay its start
_SURVEYED_EPISODES = 50
_STRAY_SHARE = 0.005  # of the positions, on each side of the workspace


def write_prior(
    out: Path,
    config: PriorConfig,
    count: int,
    progress: Progress = no_progress,
) -> None:
    """Write the first `count` episodes as a new data set, which appears whole or not at all."""
    with staged(out) as draft:
        _store(draft, config).close()
        batches = [range(count)[first : first + _BATCH] for first in range(0, count, _BATCH)]
        with _mapper(count // _EPISODES_PER_PROCESS) as each:
            written = each(partial(_write_batch, draft, config), batches)
            for _ in progress(chain.from_iterable(written), count, "Generating"):
                pass
        (draft / CONFIG_FILE).write_text(config.model_dump_json(indent=2))


def _store(root: Path, config: PriorConfig) -> Store:
    scene = config.model_dump(include={"workspace", "approach_axis", "rest_quaternion"})
    views = {camera.name: camera.model_dump(exclude={"name"}) for camera in config.cameras}
    described = Scene.model_validate(scene | {"cameras": views})
    profile = standard_profile(views).model_copy(update={"scene": described})
    return Store(root, profile, "geometric prior")


def _write_batch(draft: Path, config: PriorConfig, indices: range) -> range:
    """A data set has one writer at a time, so a batch is written apart and then moved in."""
    with closing(_store(draft.with_name(str(indices.start)), config)) as store:
        store.next_id = str(indices.start)
        for index in indices:
            episode = prior_episode(index, config)
            noted = replace(episode, notes=(f"generated {episode.task} motion",))
            folder = store.folder(add_episode(store, noted))
            move_folder(folder, draft / folder.relative_to(store.root))
    return indices


@contextmanager
def _mapper(most_processes: int) -> Iterator[Callable[..., Iterable[range]]]:
    """`map`, over as many of the cores as the work is worth."""
    processes = min(most_processes, os.cpu_count() or 1)
    if processes < 2:
        yield map
        return
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _follow_parent)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does, however that comes about."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def prior_like(dataset: Dataset, robot: Profile | None = None) -> PriorConfig:
    """A prior with a data set's workspace and typical orientation, and any cameras it has."""
    stride = max(1, len(dataset) // _SURVEYED_EPISODES)
    loaded = replace(dataset, ids=dataset.ids[::stride])
    cleaned = (clean_episode(episode) for episode in loaded if isinstance(episode, Episode))
    episodes = [episode for episode in cleaned if len(episode.pose) > 1]
    if not episodes:
        raise UserError(f"{dataset.path} holds no readable motion for the prior to resemble.")
    positions = np.concatenate([episode.pose.positions for episode in episodes])
    low, high = np.quantile(positions, [_STRAY_SHARE, 1 - _STRAY_SHARE], axis=0)

    seeing = max(episodes, key=lambda episode: sum(map(bool, episode.cameras.values())))
    sizes = {
        _topic_word(name): next(camera.read([0])).shape[:2]
        for name, camera in seeing.cameras.items()
        if camera
    }
    rate_hz = natural_rate(seeing) if sizes else PriorConfig().rate_hz
    quaternion = _typical_quaternion(episodes)
    return PriorConfig.like(low, high, sizes, rate_hz, quaternion, robot or dataset.profile)


def _typical_quaternion(episodes: Iterable[Episode]) -> np.ndarray | None:
    tracks = [each.pose.quaternions for each in episodes if each.pose.quaternions is not None]
    if not tracks:
        return None
    mean = Rotation.from_quat(np.concatenate(tracks)).mean().as_quat()
    return consistent_signs(mean[None], tracks[0][0])[0]


def _topic_word(name: str) -> str:
    word = re.sub(r"\W", "_", name, flags=re.ASCII)
    return word if word[:1].isalpha() else f"camera_{word}"
