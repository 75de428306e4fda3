"""Episode lists: which of a data set's episodes to use, and why. See docs/curate.md."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from geoentropy_ros.datasets.dataset import Dataset
from geoentropy_ros.datasets.destination import check_replaceable
from geoentropy_ros.durable import write_text
from geoentropy_ros.episodes.cleaning import valid_rows
from geoentropy_ros.episodes.config import Config, check_version, parse_config
from geoentropy_ros.episodes.episode import Episode
from geoentropy_ros.episodes.settings import Settings
from geoentropy_ros.errors import UserError

FORMAT, FORMAT_VERSION = "geoentropy episode list", 1
MAX_LIST_BYTES = 256 << 20
_SAME_WITHIN_M = 1e-4
_PROBES = 4  # episodes that are compared at once; the others are as they are loaded

Fingerprint = tuple[float, float, float]


class ListedEpisode(Config, coerce_numbers_to_str=True):
    id: str
    keep: bool
    reason: str = ""
    fingerprint: Fingerprint | None = None  # None if it had no valid pose


class EpisodeList(Config):
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    dataset: str  # for people; what ties the list to its data is the fingerprints
    goal: str = ""
    h_g: float | None = None  # of the kept episodes
    settings: Settings = Field(default_factory=Settings)  # that they were scored with
    episodes: tuple[ListedEpisode, ...]


def fingerprint(episode: Episode) -> Fingerprint | None:
    """The hand's mean position [m]. It tells episodes apart, and survives a copy or a move."""
    valid = valid_rows(episode.pose)
    if not valid.any():
        return None
    x, y, z = episode.pose.positions[valid].mean(axis=0, dtype=float).round(5).tolist()
    return x, y, z


def read_episode_list(file: Path) -> EpisodeList:
    document = _read_document(file)
    check_version(document, FORMAT_VERSION, file)
    listing = parse_config(EpisodeList, document, file)
    seen = set()
    for entry in listing.episodes:
        if entry.id in seen:
            raise UserError(f"{file} lists episode {entry.id} twice. Remove one of the lines.")
        seen.add(entry.id)
    return listing


def check_destination(file: Path) -> None:
    check_replaceable(file, f'"{FORMAT}"', "an episode list")


def write_episode_list(file: Path, listing: EpisodeList) -> None:
    """Write JSON with one episode a line, so that people can read, edit and compare lists."""
    check_destination(file)
    document = listing.model_dump(mode="json")
    episodes = ",\n".join(f"    {_json(entry)}" for entry in document.pop("episodes"))
    head = "".join(f"  {_json(key)}: {_json(value)},\n" for key, value in document.items())
    write_text(file, f'{{\n{head}  "episodes": [\n{episodes}\n  ]\n}}\n')


def apply_episode_list(dataset: Dataset, file: Path) -> Dataset:
    """The episodes that a list keeps, in the data set's order and with the list's settings."""
    listing = read_episode_list(file)
    kept = {entry.id: entry.fingerprint for entry in listing.episodes if entry.keep}
    if not kept:
        raise UserError(f'{file} keeps no episode. Set "keep" to true for some, or curate again.')

    def refusal(cause: str) -> UserError:
        return UserError(
            f"{file} was made for {listing.dataset} and does not fit {dataset.path}: {cause}. "
            "Read that data set with the options that it was curated with, or curate this one."
        )

    def differs(episode_id: str, episode: Episode) -> bool:
        listed, found = kept[episode_id], fingerprint(episode)
        if listed is None or found is None:
            return False
        return bool(np.abs(np.subtract(listed, found)).max() > _SAME_WITHIN_M)

    def load(episode_id: str) -> Episode:
        if differs(episode_id, episode := dataset.load(episode_id)):
            raise UserError(f"It has changed since {file} was made. Curate again.")
        return episode

    held = set(dataset.ids)
    if missing := [episode_id for episode_id in kept if episode_id not in held]:
        raise refusal(f"{len(missing)} of its episodes are not there, such as {missing[0]}")
    ids = [episode_id for episode_id in dataset.ids if episode_id in kept]
    changed = []
    for episode_id in ids[:: max(1, len(ids) // _PROBES)]:
        with suppress(UserError):  # a damaged episode is named when it is used
            changed += [episode_id] * differs(episode_id, dataset.load(episode_id))
    if changed:
        raise refusal(f"episode {changed[0]} holds another motion")

    note = f"{file} keeps {len(ids)} of the {len(dataset)} episodes."
    if unlisted := len(held - {entry.id for entry in listing.episodes}):
        note += f" It does not name {unlisted}, which are left out too."
    settings = dataset.settings.overridden_by(listing.settings)
    return replace(dataset, ids=ids, load=load, settings=settings, notes=(*dataset.notes, note))


def _read_document(file: Path) -> dict[str, Any]:
    remedy = "A list is what geoentropy curate writes."
    try:
        if file.stat().st_size > MAX_LIST_BYTES:
            raise UserError(f"{file} is over 256 MiB, too large for an episode list. {remedy}")
        document = json.loads(file.read_bytes())
    except OSError as error:
        raise UserError(f"Cannot read the episode list {file}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise UserError(f"{file} is not valid JSON: {error}. {remedy}") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise UserError(f"{file} is not an episode list. {remedy}")
    return document


def _json(value: object) -> str:
    # A name from a file system may hold bytes that are no text; JSON's escapes carry them.
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "backslashreplace").decode()
