"""Between physical units and the network's. Training and inference both pass through here."""

import cv2
import numpy as np

from geoentropy_ros.policy.spec import Statistics

POSITION, QUATERNION, CLOSURE = np.s_[..., :3], np.s_[..., 3:7], np.s_[..., 7:]

# Least standard deviations: 1 cm, about 6 degrees, and a fifth of the gripper's range.
# Without them, sensor noise on a value that never changed in training would be huge.
_MIN_STD = np.array([0.01] * 3 + [0.05] * 4 + [0.2])
_IDENTITY = np.array([0.0, 0.0, 0.0, 1.0])
_CONJUGATE = np.array([-1.0, -1.0, -1.0, 1.0])


def prepare_image(rgb: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Scale the whole of an (H, W, 3) uint8 image to a height and width."""
    return cv2.resize(rgb, size[::-1], interpolation=cv2.INTER_AREA)


def aligned(quaternions: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Of q and -q, which are one rotation, the one nearer to the reference."""
    opposed = (quaternions * reference).sum(axis=-1, keepdims=True) < 0
    return np.where(opposed, -quaternions, quaternions)


def unit(quaternions: np.ndarray) -> np.ndarray:
    return quaternions / np.linalg.norm(quaternions, axis=-1, keepdims=True)


class Normaliser:
    """Maps states (..., 8) and the chunks of actions (..., K, 8) that follow them."""

    def __init__(self, statistics: Statistics, relative: bool) -> None:
        self.statistics, self._relative = statistics, relative
        self._reference = np.array(statistics.reference_quaternion)

    @classmethod
    def fit(cls, states: np.ndarray, chunks: np.ndarray, relative: bool) -> "Normaliser":
        # The main axis of the quaternions is their mean, whatever their signs.
        reference = np.linalg.eigh(states[QUATERNION].T @ states[QUATERNION])[1][:, -1]
        reference *= np.sign(reference[np.abs(reference).argmax()])
        states = _canonical(states, reference)
        targets = _targets(states, chunks, relative).reshape(-1, chunks.shape[-1])
        statistics = Statistics(
            state_mean=states.mean(axis=0).tolist(),
            state_std=np.maximum(states.std(axis=0), _MIN_STD).tolist(),
            action_mean=targets.mean(axis=0).tolist(),
            action_std=np.maximum(targets.std(axis=0), _MIN_STD).tolist(),
            reference_quaternion=reference.tolist(),
        )
        return cls(statistics, relative)

    def state(self, states: np.ndarray) -> np.ndarray:
        centred = _canonical(states, self._reference) - self.statistics.state_mean
        return (centred / self.statistics.state_std).astype(np.float32)

    def targets(self, states: np.ndarray, chunks: np.ndarray) -> np.ndarray:
        targets = _targets(_canonical(states, self._reference), chunks, self._relative)
        centred = targets - self.statistics.action_mean
        return (centred / self.statistics.action_std).astype(np.float32)

    def actions(self, states: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """The inverse of `targets`, with unit quaternions on the side of the state's."""
        chunks = outputs * np.array(self.statistics.action_std) + self.statistics.action_mean
        positions, quaternions = chunks[POSITION], unit(chunks[QUATERNION])
        hand = states[..., None, :]
        turn = unit(hand[QUATERNION])
        if self._relative:
            positions = hand[POSITION] + _rotate(turn, positions)
            quaternions = _multiply(turn, quaternions)
        return _join(positions, aligned(quaternions, turn), chunks[CLOSURE].clip(0, 1))


def _canonical(states: np.ndarray, reference: np.ndarray) -> np.ndarray:
    return _join(states[POSITION], aligned(unit(states[QUATERNION]), reference), states[CLOSURE])


def _targets(states: np.ndarray, chunks: np.ndarray, relative: bool) -> np.ndarray:
    hand = states[..., None, :]
    if not relative:
        quaternions = aligned(chunks[QUATERNION], hand[QUATERNION])
        return _join(chunks[POSITION], quaternions, chunks[CLOSURE])
    base_to_hand = hand[QUATERNION] * _CONJUGATE
    return _join(
        _rotate(base_to_hand, chunks[POSITION] - hand[POSITION]),
        aligned(_multiply(base_to_hand, chunks[QUATERNION]), _IDENTITY),
        chunks[CLOSURE],
    )


def _join(*parts: np.ndarray) -> np.ndarray:
    return np.concatenate(parts, axis=-1)


# SciPy's rotations neither broadcast over chunks in every release nor let NaN through.
def _multiply(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    u, s, v, t = a[..., :3], a[..., 3:], b[..., :3], b[..., 3:]
    return _join(s * v + t * u + np.cross(u, v), s * t - (u * v).sum(axis=-1, keepdims=True))


def _rotate(quaternions: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    u, s = quaternions[..., :3], quaternions[..., 3:]
    return vectors + 2 * np.cross(u, np.cross(u, vectors) + s * vectors)
