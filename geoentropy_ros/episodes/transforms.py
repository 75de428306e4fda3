"""The pose of one TF frame in another, from the raw messages of /tf and /tf_static."""

from collections import defaultdict

import numpy as np

from geoentropy_ros.episodes.cdr import Batch, MessageType, select

_MAX_FRAMES = 10_000


class TransformTree:
    """Holds each frame's latest transform: (x, y, z, qx, qy, qz, qw) in its parent."""

    def __init__(self, base: str, tool: str) -> None:
        self._base, self._tool = base.lstrip("/"), tool.lstrip("/")
        self._parents: dict[str, str] = {}
        self._latest: dict[str, np.ndarray] = {}

    def update(self, message_type: MessageType, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """Take in a batch. Return its rows that move the tool, and the (N, 7) poses there."""
        changes = self._read(message_type, batch)
        chains = self._chains()
        links = [*chains[0], *chains[1]] if chains else []
        moving = [changes[link][0] for link in links if link in changes]
        rows = np.unique(np.concatenate(moving)) if moving else np.empty(0, int)
        for link in links:  # no pose exists before every link has been heard once
            if link not in self._latest:
                rows = rows[rows >= changes[link][0][0]]
        poses = np.empty((0, 7))
        if chains and len(rows):
            base, tool = (self._compose(chain, rows, changes) for chain in chains)
            poses = _multiply(_invert(base), tool)
        self._latest.update({child: values[-1] for child, (_, values) in changes.items()})
        return rows, poses

    def missing(self) -> str:
        frames = sorted({*self._parents, *self._parents.values()})
        return (
            f"no chain of transforms joins '{self._base}' and '{self._tool}'. "
            f"Frames seen: {', '.join(frames[:40]) or 'none'}"
        )

    def _read(
        self, message_type: MessageType, batch: Batch
    ) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Per child frame: the rows that hold its transform, ascending, and the values."""
        pieces = defaultdict(list)
        for group in message_type.groups(batch):
            for transform in select(group.layout, "transforms"):
                child = transform["child_frame_id"].lstrip("/")
                if child in self._parents or len(self._parents) < _MAX_FRAMES:
                    self._parents[child] = transform["header"]["frame_id"].lstrip("/")
                    pieces[child].append((group.rows, group.numbers(transform["transform"])))
        changes = {}
        for child, parts in pieces.items():
            rows, values = map(np.concatenate, zip(*parts, strict=True))
            order = np.argsort(rows, kind="stable")
            changes[child] = rows[order], values[order]
        return changes

    def _chains(self) -> tuple[list[str], list[str]] | None:
        """The frames from the base, and from the tool, up to below their common ancestor."""
        base, tool = self._ancestry(self._base), self._ancestry(self._tool)
        common = next((frame for frame in base if frame in tool), None)
        return None if common is None else (base[: base.index(common)], tool[: tool.index(common)])

    def _ancestry(self, frame: str) -> list[str]:
        line = [frame]
        while line[-1] in self._parents and self._parents[line[-1]] not in line:
            line.append(self._parents[line[-1]])
        return line

    def _compose(
        self, chain: list[str], rows: np.ndarray, changes: dict[str, tuple[np.ndarray, np.ndarray]]
    ) -> np.ndarray:
        pose = np.tile([0.0, 0, 0, 0, 0, 0, 1], (len(rows), 1))
        for link in chain:
            changed_at, values = changes.get(link, (rows[:0], np.empty((0, 7))))
            history = np.vstack([self._latest.get(link, np.full(7, np.nan)), values])
            pose = _multiply(history[np.searchsorted(changed_at, rows, "right")], pose)
        return pose


# Written out because SciPy's rotations raise on the NaN and zero quaternions that /tf can carry.
def _rotate(quaternions: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    twice_cross = 2 * np.cross(quaternions[:, :3], vectors)
    return vectors + quaternions[:, 3:] * twice_cross + np.cross(quaternions[:, :3], twice_cross)


def _multiply(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    u, a, v, b = first[:, 3:6], first[:, 6:], second[:, 3:6], second[:, 6:]
    position = first[:, :3] + _rotate(first[:, 3:], second[:, :3])
    scalar = a * b - (u * v).sum(axis=1, keepdims=True)
    return np.hstack([position, a * v + b * u + np.cross(u, v), scalar])


def _invert(pose: np.ndarray) -> np.ndarray:
    conjugate = pose[:, 3:] * [-1, -1, -1, 1]
    return np.hstack([-_rotate(conjugate, pose[:, :3]), conjugate])
