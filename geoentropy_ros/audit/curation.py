"""Choosing which episodes to train on, with a reason for each. See docs/curate.md."""

import math
from dataclasses import dataclass

import numpy as np

from geoentropy_ros.audit.report import Report
from geoentropy_ros.audit.scoreboard import Scoreboard
from geoentropy_ros.datasets.episode_list import EpisodeList, ListedEpisode
from geoentropy_ros.entropy.subsets import Pool
from geoentropy_ros.errors import UserError

TOLERANCE = 0.02  # a target that is missed by more was not reached
EXTREMES = {"lowest": -math.inf, "highest": math.inf}


@dataclass(frozen=True)
class Goal:
    keep: int | None = None  # None keeps all that count
    target_h_g: float = math.nan  # or one of the EXTREMES
    drop_outliers: bool = False

    def __str__(self) -> str:
        parts = ["drop the episodes that stand out"] if self.drop_outliers else []
        if self.keep is not None:
            extreme = {value: f"the {name} H_G" for name, value in EXTREMES.items()}
            wanted = extreme.get(self.target_h_g, f"an H_G of {self.target_h_g:g}")
            parts.append(f"keep {self.keep} episodes with {wanted}")
        return ", then ".join(parts)


@dataclass(frozen=True)
class Curation:
    listing: EpisodeList
    before: Report
    after: Report  # what an audit with the list gives
    outliers: tuple[str, ...]
    reachable: tuple[float, float] | None  # the extremes found, if the target was not reached


def curate(board: Scoreboard, goal: Goal, dataset_name: str) -> Curation:
    before = board.report()
    if not math.isfinite(before.h_g):
        raise UserError(f"{dataset_name} has no H_G to curate by. {before.note}")
    reasons = {e.id: f"it does not count: {e.reason}" for e in before.episodes if e.reason}
    outliers = _outliers(board) if goal.drop_outliers else {}
    reasons |= outliers
    kept = [episode.id for episode in before.episodes if episode.id not in reasons]
    reachable = None
    if goal.keep is not None:
        if not 2 <= goal.keep <= len(kept):
            raise UserError(
                f"Cannot keep {goal.keep} episodes: {len(kept)} of the {len(board)} in "
                f"{dataset_name} can be chosen, and H_G needs 2. Keep from 2 to {len(kept)}."
            )
        pool = _pool(board, kept)
        chosen, reachable = _choose(pool, goal.keep, goal.target_h_g)
        for episode_id, taken, value in zip(kept, chosen, pool.with_each(chosen), strict=True):
            if not taken:
                reasons[episode_id] = f"not chosen; with it too, H_G would be {_number(value)}"
        kept = [episode_id for episode_id in kept if episode_id not in reasons]

    after = board.subset(kept).report()
    why_kept = "chosen" if goal.keep is not None else "it does not stand out"
    for episode in after.episodes:
        without = _number(after.h_g - episode.influence)
        reasons[episode.id] = f"{why_kept}; without it, H_G would be {without}"
    listing = EpisodeList(
        dataset=dataset_name,
        goal=str(goal),
        h_g=after.h_g if math.isfinite(after.h_g) else None,
        settings=after.settings,
        episodes=_entries(board, before, set(kept), reasons),
    )
    return Curation(listing, before, after, tuple(outliers), reachable)


def _outliers(board: Scoreboard) -> dict[str, str]:
    """Those that stand out, and then those that the first ones had hidden, with the reason."""
    reasons: dict[str, str] = {}
    while True:
        episodes = board.report().episodes
        if not (unusual := [episode for episode in episodes if episode.stands_out]):
            return reasons
        for episode in unusual:
            reasons[episode.id] = f"it stands out, and adds {_number(episode.influence)} to H_G"
        board = board.subset(episode.id for episode in episodes if not episode.stands_out)


def _pool(board: Scoreboard, ids: list[str]) -> Pool:
    index, phases = {name: i for i, name in enumerate(ids)}, board.subset(ids).phases()
    return Pool(
        [phase.shapes.reshape(-1, 3 * board.settings.waypoints) for phase in phases],
        [np.array([index[name] for name in phase.episodes], dtype=int) for phase in phases],
        len(ids),
    )


def _choose(pool: Pool, keep: int, target: float) -> tuple[np.ndarray, tuple[float, float] | None]:
    def reached(chosen: np.ndarray) -> bool:
        return math.isinf(target) or abs(pool.estimate(chosen).value - target) <= TOLERANCE

    if reached(chosen := pool.nearest(keep, target)):
        return chosen, None
    extremes = [pool.nearest(keep, extreme) for extreme in EXTREMES.values()]
    if reached(chosen := pool.nearest(keep, target, chosen, *extremes)):
        return chosen, None
    values = [pool.estimate(subset).value for subset in (chosen, *extremes)]
    return chosen, (min(values), max(values))


def _entries(
    board: Scoreboard, report: Report, kept: set[str], reasons: dict[str, str]
) -> tuple[ListedEpisode, ...]:
    return tuple(
        ListedEpisode(
            id=episode.id,
            keep=episode.id in kept,
            reason=reasons[episode.id],
            fingerprint=board.summary(episode.id).fingerprint,
        )
        for episode in report.episodes
    )


def _number(value: float) -> str:
    return f"{value:.4f}" if math.isfinite(value) else "undefined"
