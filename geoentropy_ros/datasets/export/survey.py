"""The first pass of a conversion: what the episodes have in common, and so what is written."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from geoentropy_ros.datasets.dataset import Dataset
from geoentropy_ros.datasets.export.plan import MAX_RATE_HZ, POSES, TRACKS, Plan
from geoentropy_ros.datasets.export.robot import Robot
from geoentropy_ros.episodes.episode import CameraTrack, Episode, has_swapped_sides
from geoentropy_ros.episodes.resample import consistent_signs, natural_rate
from geoentropy_ros.errors import UserError


class Survey:
    """Gathers a `Plan` from the episodes, and keeps nothing large of them."""

    def __init__(self, to: str, for_training: bool, image_size: tuple[int, int] | None) -> None:
        self.to, self.for_training, self.image_size = to, for_training, image_size
        self.notes: list[str] = []
        self.ids: list[str] = []
        self.rates: list[float] = []
        self.tracks: Counter[str] = Counter()
        self.turned: Counter[str] = Counter()
        self.cameras: Counter[str] = Counter()
        self.sizes: dict[str, tuple[int, int]] = {}
        self.names: dict[str, str] = {}  # of the cameras that are written, by the source's
        self.tasks: set[str] = set()
        self.reference: np.ndarray | None = None  # a quaternion whose sign all episodes share
        self.bounds = np.array([[np.inf] * 3, [-np.inf] * 3])

    def add(self, episode: Episode) -> None:
        self.rates.append(natural_rate(episode))
        self.ids.append(episode.id)
        self.tasks.add(episode.task)
        tracks = {name: track for name in TRACKS if (track := getattr(episode, name))}
        self.tracks.update(tracks.keys())
        self.turned.update(n for n in POSES if n in tracks and tracks[n].quaternions is not None)
        if self.reference is None and episode.pose.quaternions is not None:
            self.reference = consistent_signs(episode.pose.quaternions[:1])[0]
        for track in filter(None, (episode.pose, episode.commanded_pose)):
            self.bounds[0] = np.minimum(self.bounds[0], track.positions.min(axis=0))
            self.bounds[1] = np.maximum(self.bounds[1], track.positions.max(axis=0))
        for name, camera in episode.cameras.items():
            self.cameras[name] += bool(camera)
            if camera and name not in self.sizes and self.to != "csv":
                with suppress(UserError):  # writing the episode names the damage
                    self.sizes[name] = next(camera.read([0])).shape[:2]

    def plan(self, rate_hz: float | None, dataset: Dataset) -> Plan:
        if self.for_training:
            rate_hz = rate_hz or self._usual_rate()
        if self.to != "csv":
            self._note_what_is_filled_in()
        for name, count in self.cameras.items():
            if self.to == "csv":
                self.notes.append(f"left out the camera {name}: a table holds no images")
            elif name not in self.sizes or (self.for_training and count < len(self.ids) / 2):
                cause = (
                    f"only {count} episodes have it" if name in self.sizes else "it is unreadable"
                )
                self.notes.append(f"left out the camera {name}: {cause}")
            else:
                self.names[name] = self._safe_name(name)
        self._refuse_swapped_sides()
        cameras = {safe: self.image_size or self.sizes[name] for name, safe in self.names.items()}
        return Plan(
            self.ids,
            rate_hz,
            cameras,
            frozenset(self.tracks),
            frozenset(self.turned),
            frozenset(self.tasks),
            self.bounds,
            dataset.settings,
            Robot.of(dataset.profile, self.names, cameras),
        )

    def with_planned_cameras(self, episode: Episode, plan: Plan) -> Episode:
        cameras = {}
        for name, safe in self.names.items():
            if not (camera := episode.cameras.get(name)):
                if self.for_training:
                    raise UserError(f"It lacks the camera {name}, which the other episodes have.")
            elif self.image_size or self.for_training:
                cameras[safe] = _sized(
                    camera, name, plan.cameras[safe], scale=bool(self.image_size)
                )
            else:
                cameras[safe] = camera
        return replace(episode, cameras=cameras)

    def _usual_rate(self) -> float:
        rate = min(sorted(self.rates)[len(self.rates) // 2], MAX_RATE_HZ)
        return max(1, round(rate)) if self.to == "lerobot" else float(f"{rate:.6g}")

    def _refuse_swapped_sides(self) -> None:
        """`train` and `prior` take the height first, so the mistake is easily made."""
        if self.image_size and has_swapped_sides(self.image_size, self.sizes.values()):
            height, width = self.image_size
            own_height, own_width = next(iter(self.sizes.values()))
            raise UserError(
                f"--image-size {width}x{height} would distort images of {own_width}x{own_height}. "
                f"Give the width first: --image-size {height}x{width}."
            )

    def _note_what_is_filled_in(self) -> None:
        fillings = [(self.turned["pose"], "no orientation, so it is 0, 0, 0, 1")]
        if self.for_training:
            fillings += [
                (self.tracks["gripper"], "no gripper, so it is open"),
                (self.tracks["commanded_pose"], "no commands, so the action is the next pose"),
            ]
        for count, filling in fillings:
            if lacking := len(self.ids) - count:
                self.notes.append(f"{lacking} of {len(self.ids)} episodes have {filling}")

    def _safe_name(self, name: str) -> str:
        """A camera's name becomes part of a path, a key or a topic."""
        safe = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:100]
        safe = safe if safe[:1].isalpha() else f"camera_{safe}".rstrip("_")
        while safe in self.names.values():
            safe += "_2"
        if safe != name:
            self.notes.append(f"the camera {name} is now called {safe}")
        return safe


def _sized(camera: CameraTrack, name: str, size: tuple[int, int], scale: bool) -> CameraTrack:
    def read(indices: Sequence[int]) -> Iterator[np.ndarray]:
        for image in camera.read(indices):
            if image.shape[:2] == size:
                yield image
            elif scale:
                import cv2

                yield cv2.resize(image, size[::-1], interpolation=cv2.INTER_AREA)
            else:
                raise UserError(
                    f"Its camera {name} gives {image.shape[1]}x{image.shape[0]} pixels, not "
                    f"{size[1]}x{size[0]} as before. --image-size would scale them all."
                )

    return CameraTrack(camera.t, read)
