"""What every reader gives: a data set whose episodes are loaded one at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from geoentropy_ros.episodes.episode import Episode, UnreadableEpisode
from geoentropy_ros.episodes.profile import Profile
from geoentropy_ros.episodes.settings import Settings
from geoentropy_ros.errors import UserError


def no_progress(items: Iterable[str], _total: int, _label: str) -> Iterable[str]:
    return items


@dataclass(frozen=True)
class ReadOptions:
    """What a user may have to say about data that does not describe itself."""

    robot: Profile | None = None  # of a bag
    columns: Mapping[str, str] = field(default_factory=dict)  # the data's own names, by ours
    urdf: Path | None = None  # for data with joint angles only
    tool_link: str | None = None
    mask: str | None = None  # of a robomimic file
    episodes: Path | None = None  # a curated list
    topics: Mapping[str, str] = field(default_factory=dict)  # of a bag without a profile, by role
    split: str = "auto"  # where a long bag is cut into episodes
    # Passes on (items, how many, what is being done), where opening takes a pass over many files.
    progress: Callable[[Iterable[str], int, str], Iterable[str]] = field(
        default=no_progress, compare=False
    )


@dataclass(frozen=True)
class Dataset:
    path: Path
    format: str  # in words, for people
    ids: Sequence[str]  # in the order of recording
    load: Callable[[str], Episode]  # by id; raises UserError for a damaged episode
    count_streams: Callable[[], Mapping[str, int]]  # samples per topic, column group or key
    settings: Settings = field(default_factory=Settings)  # those stored with the data, if any
    notes: tuple[str, ...] = ()  # what the reader inferred or left out
    sources: Mapping[str, str] = field(default_factory=dict)  # where pose, gripper, ... come from
    profile: Profile | None = None  # by which its bags are read
    # Looks through all its files, and names those that are damaged or unfinished.
    find_damage: Callable[[], Sequence[str]] = tuple
    problem: str = ""  # why it gives no episodes; `open_dataset` raises this

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Episode | UnreadableEpisode]:
        for episode_id in self.ids:
            try:
                yield self.load(episode_id)
            except UserError as error:
                yield UnreadableEpisode(episode_id, str(error))
