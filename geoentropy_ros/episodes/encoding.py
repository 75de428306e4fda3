"""From an episode to the standard messages that a robot would have published."""

import heapq
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from geoentropy_ros.episodes.actions import pose_rows
from geoentropy_ros.episodes.episode import CameraTrack, Episode
from geoentropy_ros.episodes.profile import PoseSource, Profile, Source, load_profile
from geoentropy_ros.episodes.standard_types import (
    COMPRESSED_IMAGE,
    serialise_compressed,
    serialise_joint,
    serialise_poses,
)


class Message(NamedTuple):
    time_ns: int
    topic: str
    data: bytes


def standard_profile(cameras: Iterable[str] = ()) -> Profile:
    """The generic profile, with a compressed topic for each named camera."""
    sources = {
        name: Source(topic=f"/{name}/image_raw/compressed", type=COMPRESSED_IMAGE)
        for name in cameras
    }
    return load_profile("generic").model_copy(update={"cameras": sources})


def encode_episode(episode: Episode, profile: Profile, origin_ns: int) -> Iterator[Message]:
    """A clean episode's samples in order of time, under a `standard_profile`."""
    streams: list[Iterable[Message]] = []
    for name, source in profile.motion_sources().items():
        if (track := getattr(episode, name)) is not None:
            stamps = _stamps(track.t, origin_ns)
            if isinstance(source, PoseSource):
                payloads = serialise_poses(stamps, profile.frame, pose_rows(track))
            else:
                payloads = serialise_joint(stamps, str(source.joint), source.reading(track.closure))
            streams.append(
                list(map(Message, stamps.tolist(), [source.topic] * len(track), payloads))
            )
    for name, camera in episode.cameras.items():
        if name in profile.cameras:
            streams.append(_frames(camera, profile.cameras[name].topic, name, origin_ns))
    return heapq.merge(*streams, key=lambda message: message.time_ns)


def _stamps(t: np.ndarray, origin_ns: int) -> np.ndarray:
    return origin_ns + np.round(t * 1e9).astype(np.int64)


def _frames(camera: CameraTrack, topic: str, frame_id: str, origin_ns: int) -> Iterator[Message]:
    from geoentropy_ros.episodes.images import encode_jpeg

    stamps = _stamps(camera.t, origin_ns).tolist()
    for stamp, rgb in zip(stamps, camera.read(range(len(camera))), strict=True):
        yield Message(stamp, topic, serialise_compressed(stamp, frame_id, "jpeg", encode_jpeg(rgb)))
