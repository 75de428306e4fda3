"""A data set from other people's bags: one per episode, or long ones that are cut."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from geoentropy_ros.datasets.bag import describe_sources
from geoentropy_ros.datasets.bag_file import reporting_damage
from geoentropy_ros.datasets.bags.episodes import BagEpisodes
from geoentropy_ros.datasets.bags.joints import JointPoseDecoder
from geoentropy_ros.datasets.bags.paths import BagPath, numbered_series, storage_name
from geoentropy_ros.datasets.bags.profile import (
    FoundProfile,
    held_types,
    infer_profile,
    pose_advice,
)
from geoentropy_ros.datasets.bags.rosbag import Rosbag
from geoentropy_ros.datasets.dataset import Dataset, ReadOptions
from geoentropy_ros.episodes.config import suggest
from geoentropy_ros.episodes.episode import Episode
from geoentropy_ros.episodes.splitting import METHODS
from geoentropy_ros.errors import UserError

# Of a folder, this many bags are read at first, to learn the topics and whether bags are long.
_SAMPLE_BAGS, _SAMPLE_MESSAGES = 5, 1_000_000
_SEAM_NS, _SEAM_IN_PERIODS = 10**8, 3  # the most time between the files of one split bag


def open_bags(path: Path, found: Sequence[BagPath], options: ReadOptions) -> Dataset:
    if options.split not in (known := ("auto", "none", *METHODS)):
        raise UserError(f"--split has no method '{options.split}'. {suggest(options.split, known)}")
    if options.robot and options.topics:
        raise UserError("A profile names its own topics. Give either --robot or --topic.")
    if options.robot and options.urdf:
        raise UserError("A profile says where a bag's pose is. Give either --robot or --urdf.")
    chain = None
    if options.urdf:
        from geoentropy_ros.episodes.kinematics import load_chain

        chain = load_chain(options.urdf, options.tool_link)
    bags = _named(path, [bag for series in numbered_series(found) for bag in _joined(series)])
    sample = _sample(bags)
    first = next(iter(sample.values()))
    survey = cache(_surveyor(bags, sample, options))
    dataset = Dataset(
        path,
        first.format if len(bags) == 1 else f"folder of bags, such as {first.format}",
        ids=(),
        load=_no_episode,
        count_streams=lambda: survey()[0],
        find_damage=lambda: survey()[1],
    )
    try:
        with reporting_damage(path, TypeError), np.errstate(all="ignore"):
            profile, notes, gripper_guess = _profile(list(sample.values()), options)
        pose = JointPoseDecoder(profile.pose, chain) if chain else None
        episodes = BagEpisodes(bags, sample, profile, options, pose)
    except UserError as error:
        problem = str(error) if str(path) in str(error) else f"{path}: {error}"
        damage = [note for note in (*first.losses, *first.notes) if note not in problem]
        return replace(dataset, problem=" ".join([*damage, problem]))
    sources = describe_sources(profile)
    if chain:
        sources["pose"] = f"{profile.pose.topic} ({chain.tool_link}, through the URDF)"
    return replace(
        dataset,
        ids=list(episodes.places),
        load=episodes.load,
        notes=tuple(dict.fromkeys((*notes, *episodes.notes))),
        sources=sources,
        profile=profile,
        gripper_guess=gripper_guess,
    )


def _no_episode(episode_id: str) -> Episode:
    raise UserError(f"There is no episode '{episode_id}'.")


def _joined(series: list[BagPath]) -> list[BagPath]:
    """Numbered files are the parts of one bag if the first two follow on without a break."""
    if len(series) > 1:
        with suppress(UserError, LookupError, ValueError):
            first, second = map(Rosbag, series[:2])
            topic = max(first.topics, key=lambda topic: first.topics[topic].messages)
            before, after = first.frames(topic).times_ns, second.frames(topic).times_ns
            period = (before[-1] - before[0]) / len(before)
            if 0 <= after[0] - before[-1] <= max(_SEAM_NS, _SEAM_IN_PERIODS * period):
                return [BagPath(series[0].path, tuple(bag.path for bag in series))]
    return series


def _named(root: Path, bags: Sequence[BagPath]) -> dict[str, BagPath]:
    """By their paths below the root, without the suffix where that is clear."""
    paths = [
        b.path.relative_to(root) if root in b.path.parents else b.path.absolute() for b in bags
    ]
    names = [path.name if path.is_absolute() else str(path) for path in paths]
    stems = [
        name if bag.path.is_dir() else storage_name(name).rpartition(".")[0]
        for name, bag in zip(names, bags, strict=True)
    ]
    return dict(zip(stems if len(set(stems)) == len(stems) else names, bags, strict=True))


def _sample(bags: dict[str, BagPath]) -> dict[str, Rosbag]:
    """A few bags from all over the folder, of those that open and hold something."""
    names = list(bags)
    spread = np.linspace(0, len(names) - 1, _SAMPLE_BAGS).round().astype(int)
    sample: dict[str, Rosbag] = {}
    poor: list[tuple[str, Rosbag]] = []
    errors = []
    for name in dict.fromkeys([*(names[i] for i in spread), *names]):
        try:
            bag = Rosbag(bags[name])
        except UserError as error:
            errors.append(error)
            continue
        if bag.losses or not bag.counts.total():
            poor = poor or [(name, bag)]
            continue
        sample[name] = bag
        messages = sum(each.counts.total() for each in sample.values())
        if len(sample) == _SAMPLE_BAGS or messages > _SAMPLE_MESSAGES:
            break
    if not sample and not poor:
        raise errors[0]
    return sample or dict(poor)


def _surveyor(
    bags: dict[str, BagPath], sample: dict[str, Rosbag], options: ReadOptions
) -> Callable[[], tuple[Counter[str], list[str]]]:
    """A function that counts the messages in all the bags, and names what is wrong with them."""
    known = {name: (bag.counts, bag.losses + bag.notes) for name, bag in sample.items()}

    def survey() -> tuple[Counter[str], list[str]]:
        total: Counter[str] = Counter()
        damage = []
        for name in options.progress(bags, len(bags), "Counting messages"):
            try:
                if name not in known:
                    bag = Rosbag(bags[name])
                    known[name] = bag.counts, bag.losses + bag.notes
                total.update(known[name][0])
                damage += known[name][1]
            except UserError as error:
                damage.append(str(error))
        return total, damage

    return survey


def _profile(sample: list[Rosbag], options: ReadOptions) -> FoundProfile:
    if not options.robot:
        return infer_profile(sample, options.topics, by_joints=bool(options.urdf))
    if (topic := options.robot.pose.topic) not in (types := held_types(sample)):
        raise UserError(
            f"There is no message on {topic}, the pose of the profile '{options.robot.name}'. "
            + pose_advice(types)
        )
    return FoundProfile(options.robot)
