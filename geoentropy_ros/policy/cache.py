"""Where results are kept that are slow to make and safe to delete."""

import hashlib
import os
from pathlib import Path

_REVISION = 2  # raise it when the network, or what the prior shows, changes


def cache_path(kind: str, *inputs: object) -> Path:
    """A path in the user's cache that changes with the inputs."""
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    name = hashlib.sha256(repr((_REVISION, *inputs)).encode()).hexdigest()[:20]
    return root / "geoentropy_ros" / kind / name
