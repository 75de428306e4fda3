"""Our own data set format, and its reader.

dataset.yaml           format version, robot profile, task and settings
episodes/000007/       a rosbag2 folder, with episode.json beside its metadata.yaml
recording/ discarded/ interrupted/    the same, for episodes that do not count
"""

from collections import Counter
from dataclasses import replace
from datetime import datetime
from functools import cache
from pathlib import Path

from pydantic import BaseModel, ValidationError

from geoentropy_ros.datasets.bag import describe_sources, read_episode
from geoentropy_ros.datasets.dataset import Dataset
from geoentropy_ros.datasets.mcap_file import McapFile
from geoentropy_ros.episodes.config import Config, check_version, parse_config, read_yaml
from geoentropy_ros.episodes.episode import Episode
from geoentropy_ros.episodes.profile import Profile
from geoentropy_ros.episodes.settings import Settings
from geoentropy_ros.errors import UserError

FORMAT_VERSION = 1
MANIFEST_FILE = "dataset.yaml"
INFO_FILE = "episode.json"
SAVED, RECORDING, DISCARDED, INTERRUPTED = "episodes", "recording", "discarded", "interrupted"


class Manifest(Config):
    format_version: int = FORMAT_VERSION
    task: str = ""
    settings: Settings
    profile: Profile


class EpisodeInfo(BaseModel, frozen=True, defer_build=True):
    operator: str = ""
    recorded_at: datetime | None = None
    success: bool = True
    notes: tuple[str, ...] = ()
    task: str = ""  # its own, in a data set that names none for all
    placement: str = ""


def read_manifest(root: Path) -> Manifest:
    path = root / MANIFEST_FILE
    data = read_yaml(path)
    check_version(data, FORMAT_VERSION, path)
    return parse_config(Manifest, data, path)


def episode_folders(root: Path, state: str = SAVED) -> dict[str, Path]:
    """The episodes in one state, by id, oldest first. Any folder with an episode.json is one."""
    folders = [
        folder
        for folder in (root / state).glob("*/")
        if folder.name.isdecimal() or (folder / INFO_FILE).exists()
    ]
    numbered = sorted((int(f.name), f) for f in folders if f.name == folder_name(f.name))
    others = sorted(f for f in folders if f.name != folder_name(f.name))
    return {str(number): f for number, f in numbered} | {f"{state}/{f.name}": f for f in others}


def folder_name(episode_id: str) -> str | None:
    return f"{int(episode_id):06d}" if episode_id.isdecimal() else None


def read_info(folder: Path) -> EpisodeInfo:
    try:
        return EpisodeInfo.model_validate_json((folder / INFO_FILE).read_bytes())
    except OSError as error:
        raise UserError(f"Cannot read {folder / INFO_FILE}: {error.strerror}.") from error
    except ValidationError as error:
        raise UserError(f"{folder / INFO_FILE} is damaged: {error.errors()[0]['msg']}.") from error


def open_episode_bag(folder: Path) -> McapFile:
    return McapFile(next(folder.glob("*.mcap"), folder / f"{folder.name}_0.mcap"))


def load_recorded(folder: Path, manifest: Manifest, episode_id: str) -> Episode:
    info = read_info(folder)
    episode = read_episode(open_episode_bag(folder), manifest.profile, episode_id)
    return replace(
        episode,
        success=info.success,
        operator=info.operator,
        placement=info.placement,
        task=manifest.task or info.task,
        recorded_at=info.recorded_at,
        notes=info.notes + episode.notes,
    )


def open_recorded(root: Path, place: Path | None = None) -> Dataset:
    """The saved episodes or, with a resolved `place`, those in one state's or episode's folder."""
    manifest = read_manifest(root)
    below = place.relative_to(root.resolve()).parts if place and place.is_dir() else ()
    state, *name = below or [SAVED]
    folders = {i: f for i, f in episode_folders(root, state).items() if name in ([], [f.name])}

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

    notes = tuple(
        f"{count} more in {aside}/, not counted"
        for aside in (RECORDING, DISCARDED, INTERRUPTED)
        if not below and (count := len(episode_folders(root, aside)))
    )
    return Dataset(
        root.joinpath(*below),
        f"{'part of a ' if below else ''}geoentropy data set (robot {manifest.profile.name})",
        list(folders),
        lambda episode_id: load_recorded(folders[episode_id], manifest, episode_id),
        count_streams=lambda: survey()[0],
        find_damage=lambda: survey()[1],
        settings=manifest.settings,
        notes=notes,
        sources=describe_sources(manifest.profile),
        profile=manifest.profile,
    )
