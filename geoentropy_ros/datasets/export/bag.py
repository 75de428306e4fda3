"""Writing one of our own data sets."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from geoentropy_ros.datasets.export.plan import Plan
from geoentropy_ros.datasets.recorded import RECORDING
from geoentropy_ros.datasets.recorded_writer import add_episode
from geoentropy_ros.datasets.store import Store
from geoentropy_ros.episodes.encoding import standard_profile
from geoentropy_ros.episodes.episode import Episode


def episode_numbers(ids: Sequence[str]) -> dict[str, str]:
    """Our episodes are numbered: by the last number in each id, if that tells them all apart."""
    numbers = [int(found[-1]) for i in ids if (found := re.findall(r"[0-9]{1,18}", i))]
    distinct = numbers if len(set(numbers)) == len(ids) else range(len(ids))
    return dict(zip(ids, map(str, distinct), strict=True))


class BagExport:
    def __init__(self, path: Path, plan: Plan) -> None:
        task = min(plan.tasks) if len(plan.tasks) == 1 else ""
        profile = plan.robot.profile if plan.robot else standard_profile
        self._store = Store(path, profile(plan.cameras), task, plan.settings)
        self._numbers = episode_numbers(plan.ids)

    def add(self, episode: Episode) -> None:
        self._store.next_id = self._numbers[episode.id]
        if self._store.next_id != episode.id:
            episode = replace(episode, notes=(*episode.notes, f"was episode {episode.id}"))
        try:
            add_episode(self._store, episode)
        finally:
            shutil.rmtree(self._store.root / RECORDING, ignore_errors=True)

    def finish(self) -> None:
        """Each episode was complete when it was added."""

    def close(self) -> None:
        self._store.close()
