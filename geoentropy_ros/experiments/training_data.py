"""From a data set to the samples that a policy learns from, with what was left out and why."""

import itertools
import math
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from geoentropy_ros.audit.scoreboard import Progress, Scoreboard
from geoentropy_ros.audit.summary import summarise
from geoentropy_ros.datasets.dataset import Dataset
from geoentropy_ros.episodes.config import suggest
from geoentropy_ros.episodes.episode import Episode
from geoentropy_ros.episodes.resample import natural_rate
from geoentropy_ros.errors import UserError
from geoentropy_ros.policy.frames import FrameCache
from geoentropy_ros.policy.presets import Preset
from geoentropy_ros.policy.samples import Demonstration, Samples, demonstration
from geoentropy_ros.policy.spec import PolicySpec, Provenance

_SURVEYED_EPISODES = 9
_VALIDATION_SHARE = 0.1
_MIN_EPISODES_TO_VALIDATE = 5


@dataclass(frozen=True)
class Layout:
    cameras: dict[str, tuple[int, int]]  # recorded height and width
    image_size: tuple[int, int]
    rate_hz: float


@dataclass(frozen=True)
class TrainingData:
    spec: PolicySpec
    training: Samples
    validation: Samples | None


def survey(dataset: Dataset, preset: Preset, wanted: Sequence[str] = ()) -> Layout:
    """The cameras and the rate of the first episodes that have images."""
    found = itertools.islice(_filmed(dataset), _SURVEYED_EPISODES)
    sizes: dict[str, tuple[int, int]] = {}
    rates = []
    for episode_sizes, rate in found:
        sizes = episode_sizes | sizes
        rates.append(rate)
    if not sizes:
        raise UserError(
            f"{dataset.path} has no readable camera images, and a policy needs them. Record with "
            "cameras in the robot profile; geoentropy info lists what a data set holds."
        )
    for name in wanted:
        if name not in sizes:
            raise UserError(f"{dataset.path} has no camera '{name}'. {suggest(name, sizes)}")
    cameras = {name: sizes[name] for name in sorted(set(wanted or sizes))}
    rate_hz = statistics.median_low(rates)
    # A whole fraction of the cameras' rate keeps the frames evenly spaced.
    rate_hz /= math.ceil(rate_hz / preset.max_rate_hz - 0.1) or 1
    return Layout(cameras, preset.size_for(max(cameras.values(), key=math.prod)), rate_hz)


def _filmed(dataset: Dataset) -> Iterator[tuple[dict[str, tuple[int, int]], float]]:
    for episode in dataset:
        with suppress(UserError):  # reading it for training names the damage
            if isinstance(episode, Episode):
                cameras = [(name, track) for name, track in episode.cameras.items() if len(track)]
                if sizes := {name: next(track.read([0])).shape[:2] for name, track in cameras}:
                    yield sizes, natural_rate(episode)


@contextmanager
def read_training_data(
    dataset: Dataset, layout: Layout, preset: Preset, seed: int, folder: Path, progress: Progress
) -> Iterator[TrainingData]:
    """Read every episode once. The images stay in `folder`, unseen, until the context ends."""
    with closing(FrameCache(folder, layout.image_size)) as cache:
        usable: list[Demonstration] = []
        left_out, summaries = {}, {}
        for episode_id in progress(dataset.ids, len(dataset), f"Reading {dataset.path}"):
            try:
                episode = dataset.load(episode_id)
                if not episode.success:
                    raise UserError("marked as failed")
                cameras, settings = list(layout.cameras), dataset.settings
                usable.append(demonstration(episode, cameras, layout.rate_hz, settings, cache))
                summaries[episode.id] = summarise(episode, settings)
            except UserError as error:
                left_out[episode_id] = str(error)
        if not usable:
            raise UserError(f"No episode of {dataset.path} can be used: {count_reasons(left_out)}.")

        training, validation = _split(usable, seed)
        samples, board = Samples(training, cache), Scoreboard(dataset.settings)
        for each in training:
            board.add_summary(summaries[each.id])
        h_g, trimmed_s = board.report().h_g, sum(each.trimmed_s for each in usable)
        spec = PolicySpec(
            architecture=preset.architecture,
            **vars(layout),
            workspace=samples.workspace(),
            start_pose=samples.start_pose(),
            statistics=samples.fit_normaliser(preset.architecture).statistics,
            trained_on=Provenance(
                dataset=str(dataset.path),
                episodes=samples.ids,
                validation_episodes=tuple(each.id for each in validation),
                left_out=left_out,
                h_g=h_g if math.isfinite(h_g) else None,
                idle_trimmed_s=round(trimmed_s, 3),
                notes=dataset.notes,
                repaired={each.id: each.notes for each in usable if each.notes},
            ),
        )
        yield TrainingData(spec, samples, Samples(validation, cache) if validation else None)


def count_reasons(left_out: dict[str, str]) -> str:
    counts = Counter(reason.rstrip(".") for reason in left_out.values())
    return "; ".join(f"{reason} ({count})" for reason, count in counts.most_common(5))


def _split(
    episodes: list[Demonstration], seed: int
) -> tuple[list[Demonstration], list[Demonstration]]:
    """Whole episodes are held out, since neighbouring frames are nearly the same sample."""
    count = len(episodes)
    held = max(1, round(_VALIDATION_SHARE * count)) if count >= _MIN_EPISODES_TO_VALIDATE else 0
    order = np.random.default_rng(seed).permutation(count)
    return [episodes[i] for i in sorted(order[held:])], [episodes[i] for i in sorted(order[:held])]
