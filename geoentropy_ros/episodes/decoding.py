"""From serialised messages to tracks, as a robot profile describes them."""

from collections.abc import Callable, Mapping

import numpy as np

from geoentropy_ros.episodes.cdr import Batch, Group, MessageType, select
from geoentropy_ros.episodes.episode import GripperTrack, PoseTrack
from geoentropy_ros.episodes.profile import GripperSource, PoseSource
from geoentropy_ros.episodes.transforms import TransformTree
from geoentropy_ros.errors import UserError

Batches = Mapping[str, tuple[MessageType, Batch]]  # by topic

_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}


class PoseDecoder:
    """Decodes a source's batches, in order of time. A malformed message gives a NaN sample."""

    def __init__(self, source: PoseSource) -> None:
        self.source = source
        self._tree = TransformTree(source.tf.base, source.tf.tool) if source.tf else None

    def decode(self, batches: Batches, origin_ns: int) -> PoseTrack | None:
        """The samples among `batches`, timed in seconds since `origin_ns`."""
        source = self.source
        if source.tf and self._tree and source.tf.static_topic in batches:
            self._tree.update(*batches[source.tf.static_topic])
        if source.topic not in batches:
            return None
        message_type, batch = batches[source.topic]
        if self._tree:
            rows, values = self._tree.update(message_type, batch)
        else:
            width = 6 if source.rpy else 7
            rows, values = _gather(source.topic, message_type, batch, width, self._read)
        t = (batch.times_ns[rows] - origin_ns) / 1e9
        positions = values[:, :3] * _METRES[source.length_unit]
        return PoseTrack(t, positions, self._quaternions(values[:, 3:]))

    def missing(self) -> str:
        """Why messages that arrive may hold no sample."""
        return self._tree.missing() if self._tree else "its messages hold no valid pose"

    def _read(self, group: Group) -> np.ndarray:
        source = self.source
        orientation = source.rpy or source.quaternion or ("pose.orientation",)
        position = _numbers(group, source.position, 3)
        return np.hstack([position, _numbers(group, orientation, 3 if source.rpy else 4)])

    def _quaternions(self, values: np.ndarray) -> np.ndarray:
        if self.source.rpy:
            return quaternions_from_rpy(
                np.radians(values) if self.source.angle_unit == "deg" else values
            )
        return np.roll(values, -1, axis=1) if self.source.quaternion_order == "wxyz" else values


class GripperDecoder:
    def __init__(self, source: GripperSource) -> None:
        self.source = source
        self._joints_seen: set[str] = set()

    def decode(self, batches: Batches, origin_ns: int) -> GripperTrack | None:
        source = self.source
        if source.topic not in batches:
            return None
        message_type, batch = batches[source.topic]
        rows, values = _gather(source.topic, message_type, batch, 1, self._read)
        closure = (values[:, 0] - source.open) / (source.closed - source.open)
        return GripperTrack((batch.times_ns[rows] - origin_ns) / 1e9, closure)

    def missing(self) -> str:
        if self.source.joint is None:
            return "its messages hold no finite reading"
        return (
            f"its messages hold no position for the joint '{self.source.joint}'. "
            f"Joints seen: {', '.join(sorted(self._joints_seen)) or 'none'}"
        )

    def _read(self, group: Group) -> np.ndarray | None:
        joint = self.source.joint
        if joint is None:
            return _numbers(group, (str(self.source.field),), 1)
        names = select(group.layout, "name")
        if len(self._joints_seen) < 100:
            self._joints_seen.update(names)
        matches = [joint] if joint in names else [name for name in names if name.endswith(joint)]
        if len(matches) > 1:
            raise UserError(f"The joint '{joint}' may mean {' or '.join(matches)}; name one.")
        if not matches or names.index(matches[0]) >= select(group.layout, "position").length:
            return None
        return _numbers(group, (f"position[{names.index(matches[0])}]",), 1)


def decoder_for(source: PoseSource | GripperSource) -> PoseDecoder | GripperDecoder:
    return PoseDecoder(source) if isinstance(source, PoseSource) else GripperDecoder(source)


def quaternions_from_rpy(angles: np.ndarray) -> np.ndarray:
    """(N, 4) quaternions of Rz(yaw) Ry(pitch) Rx(roll). Unlike SciPy's, it lets NaN through."""
    with np.errstate(invalid="ignore"):
        (cr, cp, cy), (sr, sp, sy) = np.cos(angles.T / 2), np.sin(angles.T / 2)
    x, y = sr * cp * cy - cr * sp * sy, cr * sp * cy + sr * cp * sy
    z, w = cr * cp * sy - sr * sp * cy, cr * cp * cy + sr * sp * sy
    return np.stack([x, y, z, w], axis=1)


def _numbers(group: Group, paths: tuple[str, ...], count: int) -> np.ndarray:
    values = group.numbers(*(select(group.layout, path) for path in paths))
    if values.shape[1] != count:
        raise UserError(f"'{', '.join(paths)}' holds {values.shape[1]} numbers, not {count}.")
    return values


def _gather(
    topic: str,
    message_type: MessageType,
    batch: Batch,
    width: int,
    read: Callable[[Group], np.ndarray | None],
) -> tuple[np.ndarray, np.ndarray]:
    """Read each group, and return the rows that hold a sample with their (N, width) values.

    `read` gives None for messages that are about something else. Fields that fit no message
    at all are a mistake in the profile; those that miss only some give NaN there.
    """
    values = np.full((len(batch), width), np.nan)
    relevant = np.ones(len(batch), bool)
    failure, fitted = None, False
    for group in message_type.groups(batch):
        try:
            numbers = read(group)
        except UserError as error:
            failure = error
            continue
        fitted = True
        if numbers is None:
            relevant[group.rows] = False
        else:
            values[group.rows] = numbers
    if failure and not fitted:
        raise UserError(f"The profile does not fit {topic} ({message_type.name}). {failure}")
    return np.flatnonzero(relevant), values[relevant]
