"""Temporary copies, for inputs that cannot be read where they lie without being changed."""

import os
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Protocol

from geoentropy_ros.errors import UserError

_RESERVE_BYTES = 200 << 20  # of the temporary folder's disk, which a copy leaves free
_BLOCK_BYTES = 1 << 20


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Scratch:
    """A temporary folder that lasts as long as this object."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="geoentropy-"))
        weakref.finalize(self, _remove, self.folder, os.getpid())

    def copy(self, source: Readable, original: Path) -> Path:
        """Write a stream into the folder, under the name of the file that it stands for."""
        room = shutil.disk_usage(self.folder).free - _RESERVE_BYTES
        path = self.folder / original.name
        with path.open("wb") as copy:
            while block := source.read(_BLOCK_BYTES):
                if (room := room - len(block)) < 0:
                    raise UserError(
                        f"{original} is read from a temporary copy, for which "
                        f"{self.folder.parent} has no room. Set TMPDIR to a folder that has."
                    )
                copy.write(block)
        return path


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # a forked worker shares its parent's folders
        shutil.rmtree(folder, ignore_errors=True)
