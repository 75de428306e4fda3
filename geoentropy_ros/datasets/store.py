"""Adding to one of our own data sets. An episode changes state by one atomic rename."""

import fcntl
import shutil
from pathlib import Path
from typing import Any

from geoentropy_ros.datasets.bag_writer import BagWriter
from geoentropy_ros.datasets.recorded import (
    DISCARDED,
    INFO_FILE,
    INTERRUPTED,
    MANIFEST_FILE,
    RECORDING,
    SAVED,
    EpisodeInfo,
    Manifest,
    episode_folders,
    folder_name,
    read_manifest,
)
from geoentropy_ros.durable import move_folder, sync, write_text
from geoentropy_ros.episodes.config import dump_config
from geoentropy_ros.episodes.profile import Profile, load_profile
from geoentropy_ros.episodes.settings import Settings
from geoentropy_ros.errors import UserError

_STATES = (SAVED, RECORDING, DISCARDED, INTERRUPTED)


class Store:
    """The only writer of a data set, for as long as it is open.

    What is not given is taken from the data set. What is given must agree with it, once it holds
    an episode.
    """

    def __init__(
        self,
        root: Path,
        profile: Profile | None = None,
        task: str = "",
        settings: Settings | None = None,
    ) -> None:
        self.root = root
        try:
            self._lock = _lock(root)
        except OSError as error:
            raise UserError(f"Cannot record into {root}: {error.strerror}.") from error
        try:
            numbers = [i for s in _STATES for i in episode_folders(root, s) if i.isdecimal()]
            self.next_id = str(max(map(int, numbers), default=-1) + 1)
            self.manifest = self._settle_manifest(profile, task, settings, is_empty=not numbers)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._lock.close()

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.root).free

    def folder(self, episode_id: str, state: str = SAVED) -> Path:
        return self.root / state / str(folder_name(episode_id))

    def begin(self, info: EpisodeInfo) -> tuple[str, BagWriter]:
        """Open the next episode, and return its id and its bag."""
        episode_id, self.next_id = self.next_id, str(int(self.next_id) + 1)
        self.folder(episode_id, RECORDING).mkdir(parents=True)
        self._write_info(episode_id, info)
        return episode_id, BagWriter(self.folder(episode_id, RECORDING))

    def finish(self, episode_id: str, bag: BagWriter, info: EpisodeInfo, state: str) -> None:
        """Put the episode on disk, whole, and only then give it its state."""
        bag.close()
        self._write_info(episode_id, info)
        self.move(episode_id, RECORDING, state)

    def move(self, episode_id: str, source: str, destination: str) -> None:
        move_folder(self.folder(episode_id, source), self.folder(episode_id, destination))

    def restore(self, episode_id: str) -> None:
        """Bring back a discarded or an interrupted episode."""
        for state in (DISCARDED, INTERRUPTED):
            if (folder := self.folder(episode_id, state)).is_dir():
                BagWriter.recover(folder)
                return self.move(episode_id, state, SAVED)
        aside = [i for state in (DISCARDED, INTERRUPTED) for i in episode_folders(self.root, state)]
        raise UserError(
            f"Episode '{episode_id}' is neither discarded nor interrupted. "
            f"Those that are: {', '.join(aside) or 'none'}."
        )

    def set_aside_unfinished(self) -> list[str]:
        """Recover what a crash or a fault left unfinished, and return the episodes' ids."""
        unfinished = [i for i in episode_folders(self.root, RECORDING) if i.isdecimal()]
        for episode_id in unfinished:
            BagWriter.recover(self.folder(episode_id, RECORDING))
            self.move(episode_id, RECORDING, INTERRUPTED)
        return unfinished

    def update_settings(self, settings: Settings) -> None:
        self.manifest = self._write(self.manifest.model_copy(update={"settings": settings}))

    def _write_info(self, episode_id: str, info: EpisodeInfo) -> None:
        write_text(self.folder(episode_id, RECORDING) / INFO_FILE, info.model_dump_json(indent=2))

    def _write(self, manifest: Manifest) -> Manifest:
        write_text(self.root / MANIFEST_FILE, dump_config(manifest))
        return manifest

    def _settle_manifest(
        self, profile: Profile | None, task: str, settings: Settings | None, *, is_empty: bool
    ) -> Manifest:
        if (self.root / MANIFEST_FILE).exists():
            stored = read_manifest(self.root)
        else:
            stored = Manifest(settings=Settings(), profile=profile or load_profile("generic"))
        wanted = Manifest(
            task=task or stored.task,
            settings=stored.settings.overridden_by(settings or Settings()),
            profile=(profile or stored.profile).model_copy(update={"deploy": None}),
        )
        if is_empty:
            return self._write(wanted)
        was, now = (m.model_dump() | {"profile": m.profile.as_recorded()} for m in (stored, wanted))
        if changes := _differences(was, now):
            raise UserError(
                f"{self.root} was recorded otherwise: {'; '.join(changes)}. Leave these out to "
                "carry on as it was recorded, or choose another data set folder."
            )
        return stored


def _lock(root: Path) -> Any:
    root.mkdir(parents=True, exist_ok=True)
    sync(root.parent)
    has_files = any(not entry.name.startswith(".") for entry in root.iterdir())
    if has_files and not (root / MANIFEST_FILE).exists():
        raise UserError(f"{root} holds files but is no geoentropy data set. Choose another folder.")
    file = (root / ".lock").open("a")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise UserError(
            f"Another collector is recording into {root}. Stop it, or choose another folder."
        ) from None
    return file


def _differences(stored: Any, wanted: Any, key: str = "") -> list[str]:
    if isinstance(stored, dict) and isinstance(wanted, dict):
        return [
            change
            for name in stored | wanted
            for change in _differences(stored.get(name), wanted.get(name), f"{key}.{name}")
        ]
    return [] if stored == wanted else [f"{key[1:]} was {stored!r}, not {wanted!r}"]
