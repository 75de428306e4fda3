"""One of our own data sets, or a folder within it, as the path that a user names."""

from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

from geoentropy_ros.datasets.bag import describe_sources
from geoentropy_ros.datasets.dataset import Dataset
from geoentropy_ros.datasets.recorded import (
    SAVED,
    episode_folders,
    load_recorded,
    open_episode_bag,
    open_recorded,
    read_manifest,
)
from geoentropy_ros.errors import UserError


def open_part(root: Path, place: Path) -> Dataset:
    """The episodes at `place`: the root, the folder of one state, or that of one episode."""
    dataset, manifest = open_recorded(root), read_manifest(root)
    below = place.relative_to(root.resolve()).parts if place.is_dir() else ()
    state, *name = below or [SAVED]
    folders = {i: f for i, f in episode_folders(root, state).items() if name in ([], [f.name])}
    if below:
        dataset = replace(dataset, path=place, format=f"part of a {dataset.format}", notes=())

    @cache
    def survey() -> tuple[Counter[str], list[str]]:
        counts: Counter[str] = Counter()
        damage = []
        for folder in folders.values():
            try:
                topics = open_episode_bag(folder).topics
                counts.update({topic: found.messages for topic, found in topics.items()})
            except UserError as error:
                damage.append(str(error))
        return counts, damage

    return replace(
        dataset,
        ids=list(folders),
        load=lambda episode_id: load_recorded(folders[episode_id], manifest, episode_id),
        count_streams=lambda: survey()[0],
        find_damage=lambda: survey()[1],
        sources=describe_sources(manifest.profile),
        profile=manifest.profile,
    )
