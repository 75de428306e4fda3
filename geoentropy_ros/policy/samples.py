"""Episodes as rows to learn from: images, a state, and the chunk of actions that follows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from geoentropy_ros.episodes.actions import actions, states
from geoentropy_ros.episodes.episode import Episode
from geoentropy_ros.episodes.faults import idle_start_s
from geoentropy_ros.episodes.resample import resample_episode
from geoentropy_ros.episodes.settings import Settings
from geoentropy_ros.errors import UserError
from geoentropy_ros.policy.frames import FrameCache
from geoentropy_ros.policy.observation import POSITION, Normaliser
from geoentropy_ros.policy.spec import Architecture, Workspace

_MAX_FITTED_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Demonstration:
    id: str
    states: np.ndarray  # (N, 8)
    actions: np.ndarray  # (N, 8)
    frames: np.ndarray  # (N, cameras) indices in the cache
    trimmed_s: float
    notes: tuple[str, ...]  # what was repaired or bridged


def demonstration(
    episode: Episode, cameras: Sequence[str], rate_hz: float, settings: Settings, cache: FrameCache
) -> Demonstration:
    """The episode at one rate, without its idle start: that would teach a policy to wait."""
    episode = resample_episode(episode, rate_hz)
    if missing := [name for name in cameras if name not in episode.cameras]:
        raise UserError(f"no images from {', '.join(missing)}")
    if episode.pose.quaternions is None:
        raise UserError("the poses have no orientation, which a policy must command")
    first = round(idle_start_s(episode) * rate_hz)
    rows = range(first, len(episode.pose))
    if len(rows) < 2:
        raise UserError("the hand never moves")
    frames = [[cache.add(image) for image in episode.cameras[name].read(rows)] for name in cameras]
    return Demonstration(
        episode.id,
        states(episode)[first:],
        actions(episode, settings)[first:],
        np.array(frames).T,
        first / rate_hz,
        episode.notes,
    )


class Samples:
    """The rows of several demonstrations, end to end."""

    def __init__(self, demonstrations: Sequence[Demonstration], cache: FrameCache) -> None:
        self.ids = tuple(each.id for each in demonstrations)
        self.states = np.concatenate([each.states for each in demonstrations])
        self._actions = np.concatenate([each.actions for each in demonstrations])
        self._frames = np.concatenate([each.frames for each in demonstrations])
        self._cache = cache
        lengths = [len(each.states) for each in demonstrations]
        self._ends = np.repeat(np.cumsum(lengths), lengths)

    def __len__(self) -> int:
        return len(self.states)

    def images(self, rows: np.ndarray) -> np.ndarray:
        return self._cache.read(self._frames[rows])

    def chunks(self, rows: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
        """(B, length, 8) actions, padded with an episode's last, and which of them are real."""
        steps, ends = rows[:, None] + np.arange(length), self._ends[rows, None]
        return self._actions[np.minimum(steps, ends - 1)], steps < ends

    def spread_rows(self, most: int) -> np.ndarray:
        return np.linspace(0, len(self) - 1, min(most, len(self))).round().astype(int)

    def fit_normaliser(self, architecture: Architecture) -> Normaliser:
        rows, relative = self.spread_rows(_MAX_FITTED_ROWS), architecture.relative_actions
        chunks, _ = self.chunks(rows, architecture.chunk if relative else 1)
        return Normaliser.fit(self.states[rows], chunks, relative)

    def workspace(self) -> Workspace:
        positions = np.vstack([self.states[POSITION], self._actions[POSITION]])
        return Workspace(low=positions.min(axis=0).tolist(), high=positions.max(axis=0).tolist())

    def start_pose(self) -> tuple[float, ...]:
        """A start that really happened: a mean of them might lie inside an obstacle."""
        starts = self.states[np.r_[0, np.unique(self._ends)[:-1]]]
        offsets = starts[POSITION] - np.median(starts[POSITION], axis=0)
        return tuple(starts[np.linalg.norm(offsets, axis=1).argmin()].tolist())
