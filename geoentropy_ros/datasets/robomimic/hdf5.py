"""Reading an HDF5 file without following anything out of it."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import h5py
import numpy as np

from geoentropy_ros.errors import UserError

MAX_NUMBERS = 100_000_000  # in one array of numbers, or in one image


@contextmanager
def reading(where: object) -> Iterator[None]:
    """h5py reports damage by any of these."""
    try:
        yield
    except (OSError, KeyError, RuntimeError, ValueError, TypeError, IndexError) as error:
        raise UserError(f"{where} is damaged, unfinished or not HDF5: {error}") from error


def member(group: h5py.Group, path: str, kind: type = h5py.Dataset) -> Any:
    """What is stored at a path, or None if nothing of that kind is."""
    node = group
    for name in path.split("/"):
        if not isinstance(node, h5py.Group) or not node.id.links.exists(name.encode()):
            return None
        is_stored = node.id.links.get_info(name.encode()).type == h5py.h5l.TYPE_HARD
        node = node[name] if is_stored else None
        if node is None or (isinstance(node, h5py.Dataset) and (node.external or node.is_virtual)):
            raise UserError(
                f"{group.file.filename}: {group.name.rstrip('/')}/{path} is a link, and links "
                "are not followed. Store the data itself there."
            )
    return node if isinstance(node, kind) else None


def numbers(group: h5py.Group, path: str, width: int) -> np.ndarray:
    array = member(group, path)
    if (
        array is None
        or not is_vector(array)
        or width_of(array) != width
        or array.size > MAX_NUMBERS
    ):
        raise UserError(
            f"{group.file.filename}: {group.name} lacks {path} with {width} numbers a row, "
            f"and at most {MAX_NUMBERS:,} in all."
        )
    return array[()].astype(float).reshape(-1, width)


def is_vector(array: h5py.Dataset) -> bool:
    return array.ndim in (1, 2) and array.dtype.kind in "fiub" and array.size > 0


def width_of(array: h5py.Dataset) -> int:
    return array.shape[1] if array.ndim == 2 else 1


def is_colour(array: h5py.Dataset) -> bool:
    is_picture = array.ndim == 4 and array.shape[3] in (3, 4) and array.dtype == np.uint8
    return is_picture and 0 < array.shape[1] * array.shape[2] <= MAX_NUMBERS // 4


def json_attribute(node: h5py.HLObject, name: str) -> dict[str, Any]:
    """The object in an attribute, or an empty one."""
    try:
        found = json.loads(node.attrs.get(name, "{}"))
    except (ValueError, TypeError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def images(array: h5py.Dataset, indices: Sequence[int]) -> Iterator[np.ndarray]:
    """Frames that were compressed together are read together, and so unpacked only once."""
    step = max(1, min((array.chunks or (1,))[0], MAX_NUMBERS // (array.size // len(array))))
    first = None
    for index in indices:
        if first != index - index % step:
            first = index - index % step
            block = array[first : first + step]
        yield np.ascontiguousarray(block[index % step, :, :, :3])
