"""What every reader gives: a data set whose episodes are loaded one at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from geoentropy_ros.episodes.episode import Episode, UnreadableEpisode
from geoentropy_ros.episodes.settings import Settings
from geoentropy_ros.errors import UserError


@dataclass(frozen=True)
class Dataset:
    path: Path
    format: str  # in words, for people
    ids: Sequence[str]  # in the order of recording
    load: Callable[[str], Episode]  # by id; raises UserError for a damaged episode
    count_streams: Callable[[], Mapping[str, int]]  # samples per topic, column group or key
    settings: Settings = field(default_factory=Settings)  # those stored with the data, if any
    notes: tuple[str, ...] = ()  # what the reader inferred or left out

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Episode | UnreadableEpisode]:
        for episode_id in self.ids:
            try:
                yield self.load(episode_id)
            except UserError as error:
                yield UnreadableEpisode(episode_id, str(error))
