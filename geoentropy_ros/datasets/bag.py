"""An episode from the messages in a bag, as a robot profile describes them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from geoentropy_ros.episodes.cdr import Batch, MessageType
from geoentropy_ros.episodes.decoding import PoseDecoder, decoder_for
from geoentropy_ros.episodes.episode import CameraTrack, Episode
from geoentropy_ros.episodes.profile import GripperSource, PoseSource, Profile
from geoentropy_ros.errors import UserError


class BagTopic(NamedTuple):
    message_type: MessageType
    messages: int
    # Of the definition: ros2msg, ros2idl or ros1msg. For a topic that no ROS type describes,
    # that of its messages.
    encoding: str = "ros2msg"


class Frames(NamedTuple):
    """Bulky messages in order of time, which are read only when asked for by index."""

    times_ns: np.ndarray
    read: Callable[[Sequence[int]], Iterator[bytes]]


class Bag(Protocol):
    @property
    def topics(self) -> Mapping[str, BagTopic]: ...

    def batches(self, topics: Sequence[str]) -> dict[str, Batch]:
        """All messages on each topic, in order of time."""

    def frames(self, topic: str) -> Frames: ...


def compressed_topic(topic: str) -> str:
    """Where the images of a raw topic are recorded, by the convention of image_transport."""
    return f"{topic}/compressed"


def describe_sources(profile: Profile) -> dict[str, str]:
    """Where each track and camera is read from, in words."""
    motion = {name.replace("_", " "): _where(s) for name, s in profile.motion_sources().items()}
    return motion | {f"camera {name}": source.topic for name, source in profile.cameras.items()}


def _where(source: PoseSource | GripperSource) -> str:
    if isinstance(source, GripperSource):
        ends = f"open at {source.open:.4g}, closed at {source.closed:.4g}"
        return f"{source.topic} ({source.joint or source.field}; {ends})"
    part = f"{source.tf.tool} in {source.tf.base}" if source.tf else ", ".join(source.position)
    return f"{source.topic} ({part})"


def read_episode(
    bag: Bag, profile: Profile, episode_id: str, pose: PoseDecoder | None = None
) -> Episode:
    """`pose` decodes the pose's topic, where the profile cannot say how."""
    held = {topic for topic, found in bag.topics.items() if found.messages}
    if profile.pose.topic not in held:
        raise UserError(f"There is no message on the pose topic {profile.pose.topic}.")
    batches = {
        topic: (bag.topics[topic].message_type, batch)
        for topic, batch in bag.batches(sorted(profile.motion_topics() & held)).items()
    }
    origin_ns = int(batches[profile.pose.topic][1].times_ns[0])

    tracks: dict[str, Any] = {}
    notes = []
    for name, source in profile.motion_sources().items():
        decoder = pose if pose and name == "pose" else decoder_for(source)
        if (track := decoder.decode(batches, origin_ns)) is None:
            continue
        if len(track):
            tracks[name] = track
        elif name == "pose":
            raise UserError(f"There is no pose on {source.topic}: {decoder.missing()}.")
        else:
            notes.append(f"no {name.replace('_', ' ')} on {source.topic}: {decoder.missing()}")
    cameras = {
        name: _camera(bag, topic, origin_ns)
        for name, source in profile.cameras.items()
        for topic in (source.topic, compressed_topic(source.topic))  # the later one wins
        if topic in held
    }
    return Episode(episode_id, **tracks, cameras=cameras, notes=tuple(notes))


def _camera(bag: Bag, topic: str, origin_ns: int) -> CameraTrack:
    frames, message_type = bag.frames(topic), bag.topics[topic].message_type

    def read(indices: Sequence[int]) -> Iterator[np.ndarray]:
        from geoentropy_ros.episodes.images import decode_rgb

        for data in frames.read(indices):
            try:
                image = decode_rgb(message_type, data)
            except (LookupError, TypeError, AttributeError, RecursionError) as error:
                raise UserError(f"The bag's definition of {topic}'s type is damaged.") from error
            yield image

    return CameraTrack((frames.times_ns - origin_ns) / 1e9, read)
