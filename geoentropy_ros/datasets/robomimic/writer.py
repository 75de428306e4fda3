"""Writing a robomimic file."""

import json
import math
import os
from contextlib import suppress
from itertools import islice
from pathlib import Path

import h5py
import numpy as np

from geoentropy_ros.datasets.export.extras import CONVENTIONS, EpisodeExtras, Extras
from geoentropy_ros.datasets.export.plan import Plan, frames, target_rows
from geoentropy_ros.datasets.robomimic import keys
from geoentropy_ros.episodes.actions import COLUMNS, actions, states
from geoentropy_ros.episodes.episode import Episode
from geoentropy_ros.errors import UserError

_GYM = 2  # of robomimic's three kinds of environment, the one that promises least
_LEAST_SCALE_M = 0.01
_MARGIN_BYTES = 4 << 20
_BATCH_BYTES = 1 << 19  # of images; h5py takes long over each write, however small


class RobomimicWriter:
    def __init__(self, path: Path, plan: Plan) -> None:
        self._plan, self._file = plan, h5py.File(path, "w", locking=False)
        self._data = self._file.create_group("data")
        self._success: dict[str, bool] = {}
        self._rows = 0
        # robomimic wants actions between -1 and 1.
        low, high = plan.bounds
        self._offset = np.r_[(low + high) / 2, 0, 0, 0, 0, 0.5]
        self._scale = np.r_[np.maximum((high - low) / 2, _LEAST_SCALE_M), 1, 1, 1, 1, 0.5]

    def add(self, episode: Episode) -> None:
        name = f"demo_{len(self._success)}"
        self._reserve(len(episode.pose))
        try:
            self._write(self._data.create_group(name), episode)
        except UserError:
            del self._data[name]
            raise
        self._success[name] = episode.success
        self._rows += len(episode.pose)

    def finish(self) -> None:
        plan = self._plan
        env_name = min(plan.tasks) if len(plan.tasks) == 1 else ""
        env_args = {
            "env_name": env_name,
            "type": _GYM,
            "env_kwargs": {"control_freq": plan.rate_hz},
        }
        conventions = CONVENTIONS | {
            keys.ACTIONS: f"{', '.join(COLUMNS)}; equal to actions * action_scale + action_offset"
        }
        self._data.attrs.update(
            total=self._rows,
            env_args=json.dumps(env_args),
            action_scale=self._scale,
            action_offset=self._offset,
        )
        self._data.attrs[keys.EXTRAS] = Extras(
            conventions=conventions, settings=plan.settings, robot=plan.robot
        ).dump()
        if not all(self._success.values()):
            for mask, wanted in (("successful", True), ("failed", False)):
                names = [name for name, success in self._success.items() if success == wanted]
                self._file[f"mask/{mask}"] = np.array(names, "S")
        self._file.flush()
        path, end = self._file.filename, self._file.id.get_filesize()
        self._file.close()
        os.truncate(path, end)  # what was reserved and not needed

    def close(self) -> None:
        with suppress(OSError, RuntimeError):  # only an abandoned output is still open
            self._file.close()

    def _reserve(self, rows: int) -> None:
        """Claim an episode's room first, because HDF5 does not survive a write that fails."""
        row_bytes = 1024 + sum(3 * height * width for height, width in self._plan.cameras.values())
        with Path(self._file.filename).open("r+b") as file:
            end = self._file.id.get_filesize()
            os.posix_fallocate(file.fileno(), end, rows * row_bytes + _MARGIN_BYTES)

    def _write(self, demo: h5py.Group, episode: Episode) -> None:
        state, action = states(episode), actions(episode, self._plan.settings)
        length = len(state)
        following, is_last = np.r_[1:length, length - 1], np.arange(length) == length - 1
        for key, columns in keys.STATE.items():
            demo[key], demo[f"next_{key}"] = state[:, columns], state[following, columns]
        demo[keys.ACTIONS] = action
        demo["actions"] = np.clip((action - self._offset) / self._scale, -1, 1)
        demo["dones"], demo["rewards"] = is_last.astype(int), is_last * float(episode.success)
        if "target" in self._plan.tracks:
            demo[keys.TARGET] = target_rows(episode)
        for name, size in self._plan.cameras.items():
            key = f"obs/{name}{keys.CAMERA_SUFFIX}"
            images = demo.create_dataset(key, (length, *size, 3), np.uint8)
            source, batch = frames(episode, name), math.ceil(_BATCH_BYTES / math.prod((*size, 3)))
            for row in range(0, length, batch):
                images[row : row + batch] = np.stack(list(islice(source, batch)))
            demo.create_virtual_dataset(f"next_{key}", _shifted(images))
        demo.attrs.update(num_samples=length, success=episode.success)
        demo.attrs[keys.EXTRAS] = Extras(episodes=[EpisodeExtras.of(episode)]).dump()


def _shifted(images: h5py.Dataset) -> h5py.VirtualLayout:
    """A view of each row's next image, which takes no room."""
    source = h5py.VirtualSource(".", images.name, images.shape, images.dtype)
    layout = h5py.VirtualLayout(images.shape, images.dtype)
    if len(images) > 1:
        layout[:-1] = source[1:]
    layout[-1] = source[-1]
    return layout
