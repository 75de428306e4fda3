"""Output that appears whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from geoentropy_ros.durable import sync
from geoentropy_ros.errors import UserError


def require_free(out: Path) -> None:
    """An empty folder counts as free."""
    if out.is_symlink() or (out.exists() and (not out.is_dir() or any(out.iterdir()))):
        raise UserError(f"{out} exists, and nothing is overwritten. Choose another name.")
    if out.is_dir() and (out.is_mount() or out.samefile(".")):
        raise UserError(f"{out} cannot be replaced. Name a new path inside it.")


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """A hidden path to make a file or folder at, which becomes `out` if all goes well."""
    require_free(out)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(".partial", f".{out.name[:100]}.", out.parent))
        try:
            yield (draft := scratch / "draft")
            for path in (*draft.rglob("*"), draft) if draft.is_dir() else (draft,):
                sync(path)
            require_free(out)
            if out.is_dir():
                out.rmdir()
            draft.rename(out)
            sync(out.parent)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise UserError(f"Cannot write {out}: {cause}. Nothing was written.") from error
