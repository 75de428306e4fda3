"""From a data set to the samples that a policy learns from, with what was left out and why."""

import itertools
import math
import statistics
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from geoentropy_ros.audit.scoreboard import Scoreboard
from geoentropy_ros.audit.summary import summarise
from geoentropy_ros.datasets.dataset import Dataset, Progress
from geoentropy_ros.episodes.cleaning import clean_track
from geoentropy_ros.episodes.config import suggest
from geoentropy_ros.episodes.episode import Episode, has_swapped_sides
from geoentropy_ros.episodes.faults import timing
from geoentropy_ros.episodes.resample import natural_rate
from geoentropy_ros.errors import UserError
from geoentropy_ros.policy.frames import FrameCache
from geoentropy_ros.policy.presets import Preset
from geoentropy_ros.policy.samples import Demonstration, Samples, demonstration
from geoentropy_ros.policy.spec import PolicySpec, Provenance

_SURVEYED_EPISODES = 9
_MAX_GAP_S = 0.5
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
    """The commonest cameras, sizes and rate among episodes from all over the data set."""
    found = list(itertools.islice(_filmed(dataset, wanted), _SURVEYED_EPISODES))
    if not found:
        raise UserError(
            f"{dataset.path} has no readable camera images, and a policy needs them. Record with "
            "cameras in the robot profile; geoentropy info lists what a data set holds."
        )
    known = {name for sizes, _ in found for name in sizes}
    for name in wanted:
        if name not in known:
            raise UserError(f"{dataset.path} has no camera '{name}'. {suggest(name, known)}")
    names = set(wanted) or statistics.mode(frozenset(sizes) for sizes, _ in found)
    cameras = {
        name: statistics.mode(sizes[name] for sizes, _ in found if name in sizes)
        for name in sorted(names)
    }
    rate_hz = statistics.median_low(rate for _, rate in found)
    # A whole fraction of the cameras' rate keeps the frames evenly spaced.
    rate_hz /= math.ceil(rate_hz / preset.max_rate_hz - 0.1) or 1
    largest = max(cameras.values(), key=math.prod)
    height, width = size = preset.size_for(largest)
    if has_swapped_sides(size, cameras.values()):
        raise UserError(
            f"--image-size {height}x{width} would distort images that are {largest[0]} high and "
            f"{largest[1]} wide. Give the height first: --image-size {width}x{height}."
        )
    return Layout(cameras, size, rate_hz)


def _filmed(
    dataset: Dataset, wanted: Sequence[str]
) -> Iterator[tuple[dict[str, tuple[int, int]], float]]:
    stride = max(1, len(dataset) // _SURVEYED_EPISODES)
    for index in sorted(range(len(dataset)), key=lambda index: index % stride):
        with suppress(UserError):  # reading it for training names the damage
            episode = dataset.load(dataset.ids[index])
            if sizes := _sizes(episode):
                yield sizes, natural_rate(_seen_by(episode, wanted or sizes))


def _sizes(episode: Episode) -> dict[str, tuple[int, int]]:
    return {name: next(c.read([0])).shape[:2] for name, c in episode.cameras.items() if len(c)}


def _seen_by(episode: Episode, cameras: Collection[str]) -> Episode:
    return replace(episode, cameras={n: c for n, c in episode.cameras.items() if n in cameras})


def _require_fit(episode: Episode, layout: Layout) -> None:
    """Refuse what a running policy is never given: other images, or any that have gone stale."""
    if not episode.success:
        raise UserError("marked as failed")
    for name, size in _sizes(episode).items():
        if size != layout.cameras[name]:
            raise UserError(f"the images from {name} are {size[1]}x{size[0]}, unlike most")
    pose = clean_track(episode.pose)
    streams = {"the pose": pose.t, **{f"camera {n}": c.t for n, c in episode.cameras.items()}}
    for name, t in streams.items():
        if len(t) and len(pose) > 1:
            found = timing(t, pose.t[0], pose.t[-1])
            if found.longest_gap_s > max(_MAX_GAP_S, 3 / (found.rate_hz or math.inf)):
                raise UserError(f"{name} is silent for over {_MAX_GAP_S:g} s")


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
                episode = _seen_by(dataset.load(episode_id), layout.cameras)
                _require_fit(episode, layout)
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
