"""Where results are kept that are slow to make and safe to delete."""

import hashlib
import os
from pathlib import Path

from pydantic import BaseModel

_REVISION = 3  # raise it when the network, a default or what the prior shows changes


def cache_path(kind: str, *inputs: object) -> Path:
    """A path in the user's cache that changes with the inputs."""
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    # A setting that a later release adds, at its default, leaves the path as it is.
    values = [
        x.model_dump(exclude_defaults=True) if isinstance(x, BaseModel) else x for x in inputs
    ]
    name = hashlib.sha256(repr((_REVISION, *values)).encode()).hexdigest()[:20]
    return root / "geoentropy_ros" / kind / name
