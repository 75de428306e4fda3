"""What every reader gives: a data set whose episodes are loaded one at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from geoentropy_ros.episodes.episode import Episode, UnreadableEpisode
from geoentropy_ros.episodes.profile import Profile
from geoentropy_ros.episodes.settings import Settings
from geoentropy_ros.errors import UserError

# Passes on (items, how many, what is being done), and may show how far they have come.
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]


def no_progress(items: Iterable[Any], _total: int, _label: str) -> Iterable[Any]:
    return items


@dataclass(frozen=True)
class ReadOptions:
    """What a user may have to say about data that does not describe itself."""

    robot: Profile | None = None  # of a bag, or of other data that names none
    columns: Mapping[str, str] = field(default_factory=dict)  # the data's own names, by ours
    urdf: Path | None = None  # for data with joint angles only
    tool_link: str | None = None
    mask: str | None = None  # of a robomimic file
    episodes: Path | None = None  # a curated list
    topics: Mapping[str, str] = field(default_factory=dict)  # of a bag without a profile, by role
    split: str = "auto"  # where a long bag is cut into episodes
    progress: Progress = field(default=no_progress, compare=False)  # of a pass over many files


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
    profile: Profile | None = None  # of its robot, by which any bags are read
    # Looks through all its files, and names those that are damaged or unfinished.
    find_damage: Callable[[], Sequence[str]] = tuple
    problem: str = ""  # why it gives no episodes; `open_dataset` raises this
    # If the gripper was only taken to start open: the options that say so, and the opposite.
    gripper_guess: tuple[str, str] | None = None

    def require_known_gripper(self) -> None:
        """A wrong guess leaves H_G alone, but a policy would learn to open where it must close."""
        if self.gripper_guess:
            raise UserError(
                f"Nothing in {self.path} shows which end of the gripper is open, and a wrong "
                "guess would invert its actions. If the episodes start with it open, add "
                f"{self.gripper_guess[0]}. If they start with it closed, add "
                f"{self.gripper_guess[1]}."
            )

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Episode | UnreadableEpisode]:
        for episode_id in self.ids:
            try:
                yield self.load(episode_id)
            except UserError as error:
                yield UnreadableEpisode(episode_id, str(error))
