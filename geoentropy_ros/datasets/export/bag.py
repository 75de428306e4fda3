"""Writing one of our own data sets."""

import shutil
from dataclasses import replace
from pathlib import Path

from geoentropy_ros.datasets.export.plan import Plan
from geoentropy_ros.datasets.recorded import RECORDING
from geoentropy_ros.datasets.recorded_writer import add_episode
from geoentropy_ros.datasets.store import Store
from geoentropy_ros.episodes.encoding import standard_profile
from geoentropy_ros.episodes.episode import Episode


class BagExport:
    def __init__(self, path: Path, plan: Plan) -> None:
        task = min(plan.tasks) if len(plan.tasks) == 1 else ""
        self._store = Store(path, standard_profile(plan.cameras), task, plan.settings)
        self._keeps_ids = all(i.isdecimal() and len(i) < 19 and i == str(int(i)) for i in plan.ids)

    def add(self, episode: Episode) -> None:
        if self._keeps_ids:
            self._store.next_id = episode.id
        else:
            episode = replace(episode, notes=(*episode.notes, f"was episode {episode.id}"))
        try:
            add_episode(self._store, episode)
        finally:
            shutil.rmtree(self._store.root / RECORDING, ignore_errors=True)

    def finish(self) -> None:
        """Each episode was complete when it was added."""

    def close(self) -> None:
        self._store.close()
