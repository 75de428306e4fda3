"""Reading a robomimic file."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from geoentropy_ros.datasets.channels.layout import Layout, find_layout, sample
from geoentropy_ros.datasets.channels.selection import Values, hint
from geoentropy_ros.datasets.dataset import Dataset, ReadOptions
from geoentropy_ros.datasets.export.extras import EpisodeExtras, Extras, parse_extras
from geoentropy_ros.datasets.robomimic import hdf5, keys, sources
from geoentropy_ros.episodes.config import suggest
from geoentropy_ros.episodes.episode import CameraTrack, Episode
from geoentropy_ros.errors import UserError

MAX_WIDTH = 4096  # of a key that may hold a pose


def open_robomimic(path: Path, options: ReadOptions | None = None) -> Dataset:
    options = options or ReadOptions()
    with hdf5.reading(path):
        return _Reader(path, options).dataset(options.mask)


class _Reader:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self.file = path, h5py.File(path, "r", locking=False)
        self.notes: list[str] = []
        self.data = hdf5.member(self.file, "data", h5py.Group)
        names = [name for name in self.data or () if re.fullmatch(r"demo_\d{1,18}", name)]
        if not names:
            raise UserError(f"{path} is HDF5, but has no data/demo_0, as robomimic's files do.")
        self.names = sorted(names, key=lambda name: int(name[5:]))
        self.env_args = hdf5.json_attribute(self.data, "env_args")
        self.rate_hz = self._rate(hint(options.columns, "rate"))
        self.features, self.cameras = self._survey()
        self.rewards_tell = False
        self.is_ours = keys.EXTRAS in self.data.attrs
        if self.is_ours:
            self.extras = parse_extras(self.data.attrs[keys.EXTRAS], path)
            self.source = "geoentropy_ros"
            if options.columns or options.urdf:
                self.notes.append("the file describes itself, so no --column or --urdf names a key")
            self.layout = Layout(
                [*keys.STATE, keys.ACTIONS], sources={"pose": ", ".join(keys.STATE)}
            )
            return
        arm, version = hint(options.columns, "arm"), self.file.attrs.get("format_version")
        sources.require_one_arm(self.features, arm)
        self.source, usual = sources.recognise(self.features, self.env_args, version, arm)
        self.extras, self.layout = (
            Extras(),
            find_layout(self.features, options, self._sample, usual),
        )

    def dataset(self, mask: str | None) -> Dataset:
        masks = hdf5.member(self.file, "mask", h5py.Group) or {}
        names = self.names if mask is None else self._masked(mask, list(masks))
        if masks and mask is None:
            self.notes.append(f"read all demonstrations; --mask picks from {', '.join(masks)}")
        by_id: dict[str, str] = {}
        for name in names:
            episode_id = name
            with suppress(UserError):  # loading it names the damage
                episode_id = self._labels(name).id if self.is_ours else name
            by_id[name if episode_id in by_id else episode_id] = name
        return Dataset(
            self.path,
            f"robomimic HDF5{f' from {self.source}' if self.source else ''}, {self.rate_hz:g} Hz",
            list(by_id),
            lambda episode_id: self._load(by_id[episode_id]),
            lambda: self._count_streams(names),
            self.extras.settings,
            (*self.layout.notes, *self.notes),
            self.layout.sources | {f"camera {name}": key for name, key in self.cameras.items()},
            self.extras.profile(self.cameras),
            gripper_guess=self.layout.gripper_guess,
        )

    def _rate(self, stated: str) -> float:
        try:
            rate = float(stated) if stated else sources.stated_rate(self.env_args)
        except ValueError:
            rate = np.nan
        if rate is None:
            self.notes.append(
                f"the file gives no rate, so {sources.USUAL_RATE_HZ:g} Hz is assumed; "
                "state another with --column rate=HZ"
            )
            return sources.USUAL_RATE_HZ
        if not 0 < rate < np.inf:
            raise UserError(f"'{stated or rate}' is no rate. State one like --column rate=30.")
        return rate

    def _demo(self, name: str) -> h5py.Group:
        with hdf5.reading(f"{self.path}: {name}"):
            if (demo := hdf5.member(self.data, name, h5py.Group)) is None:
                raise UserError(f"{self.path}: {name} is no group.")
            return demo

    def _arrays(self, name: str) -> dict[str, h5py.Dataset]:
        demo = self._demo(name)
        with hdf5.reading(f"{self.path}: {name}"):
            observed = [f"obs/{key}" for key in hdf5.member(demo, "obs", h5py.Group) or ()]
            arrays = {key: hdf5.member(demo, key) for key in (*observed, *demo)}
        return {key: array for key, array in arrays.items() if array is not None and array.ndim}

    def _survey(self) -> tuple[dict[str, list[str]], dict[str, str]]:
        """The keys of the fullest of a few demonstrations, since any one may be damaged."""
        arrays = max(sample(self.names, self._arrays, most=5), key=len)
        if not any(key.startswith("obs/") for key in arrays):
            raise UserError(
                f"{self.path} has no observations. If it holds simulator states, make them with "
                "robomimic's dataset_states_to_obs.py."
            )
        features = {
            key: [""] * hdf5.width_of(array)
            for key, array in arrays.items()
            if hdf5.is_vector(array) and hdf5.width_of(array) <= MAX_WIDTH
        }
        cameras: dict[str, str] = {}
        for key in (key for key, array in arrays.items() if hdf5.is_colour(array)):
            name = re.sub(r"^obs/|_(image|rgb)$", "", key)
            cameras[key if name in cameras else name] = key
        return features, cameras

    def _masked(self, mask: str, known: list[str]) -> list[str]:
        if mask not in known or (array := hdf5.member(self.file, f"mask/{mask}")) is None:
            raise UserError(f"{self.path} has no mask '{mask}'. {suggest(mask, known)}")
        if not 0 < array.size <= hdf5.MAX_NUMBERS // 100:
            raise UserError(f"The mask '{mask}' of {self.path} lists {array.size:,} names.")
        listed = set(array.asstr()[()])
        absent = sorted(listed - set(self.names))  # each is excluded by name
        return [name for name in self.names if name in listed] + absent

    def _values(self, name: str, wanted: Sequence[str]) -> Values:
        demo = self._demo(name)
        with hdf5.reading(f"{self.path}: {name}"):
            values = {key: hdf5.numbers(demo, key, len(self.features[key])) for key in wanted}
        if len({len(rows) for rows in values.values()}) > 1:
            lengths = ", ".join(f"{key} has {len(rows)}" for key, rows in values.items())
            raise UserError(f"{self.path}: the rows of {name} do not match: {lengths}.")
        return values

    def _sample(self, wanted: list[str]) -> list[Values]:
        wanted = [*wanted, *self.features.keys() & {"rewards"}]
        episodes = sample(self.names, lambda name: self._values(name, wanted))
        if "rewards" in wanted:  # a sparse reward is 1 where the task is done
            self.rewards_tell = {r for e in episodes for r in np.unique(e["rewards"])} == {0, 1}
        return episodes

    def _labels(self, name: str) -> EpisodeExtras:
        where = f"{self.path}: {name}"
        with hdf5.reading(where):
            return parse_extras(self._demo(name).attrs[keys.EXTRAS], where).episodes[0]

    def _load(self, name: str) -> Episode:
        extra = ["rewards"] if self.rewards_tell else self.features.keys() & {keys.TARGET}
        demo, values = self._demo(name), self._values(name, [*self.layout.keys, *extra])
        t = np.arange(len(values[self.layout.keys[0]])) / self.rate_hz
        with hdf5.reading(f"{self.path}: {name}"):
            cameras = {camera: self._camera(demo, key, t) for camera, key in self.cameras.items()}
            if self.is_ours:
                state, target = np.hstack([values[k] for k in keys.STATE]), values.get(keys.TARGET)
                episode = self._labels(name).episode(t, state, values[keys.ACTIONS], target)
                return replace(episode, cameras=cameras)
            rewarded = not self.rewards_tell or values["rewards"].any()
            task = (
                hdf5.json_attribute(demo, "ep_meta").get("lang")
                or hdf5.json_attribute(self.data, "problem_info").get("language_instruction")
                or self.env_args.get("env_name")
            )
            tracks = self.layout.tracks(t, values)
            if self.source in ("robosuite", "LIBERO") and "commanded_gripper" in tracks:
                command = tracks["commanded_gripper"]
                tracks["gripper"] = sources.without_settling(tracks["gripper"], command)
            return Episode(
                name,
                **tracks,
                cameras=cameras,
                success=bool(demo.attrs.get("success", rewarded)),
                task=str(task or ""),
            )

    def _camera(self, demo: h5py.Group, key: str, t: np.ndarray) -> CameraTrack:
        images, where = hdf5.member(demo, key), f"{self.path}: {demo.name}/{key}"
        if images is None or not hdf5.is_colour(images) or len(images) != len(t):
            raise UserError(f"{where} does not hold an image for each of the {len(t)} rows.")

        def read(indices: Sequence[int]) -> Iterator[np.ndarray]:
            with hdf5.reading(where):
                yield from hdf5.images(images, indices)

        return CameraTrack(t, read)

    def _count_streams(self, names: list[str]) -> Counter[str]:
        counts: Counter[str] = Counter()
        for name in names:
            with suppress(UserError):
                counts.update({key: len(array) for key, array in self._arrays(name).items()})
        return counts
