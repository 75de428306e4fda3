"""File operations that are on disk when they return, and never half done."""

import os
from pathlib import Path


def sync(path: Path) -> None:
    """Flush a file's contents, or a folder's entries, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_text(path: Path, text: str) -> None:
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(text, "utf-8")
    sync(partial)
    partial.replace(path)
    sync(path.parent)


def move_folder(source: Path, destination: Path) -> None:
    """Rename a folder in one step. It fails rather than replace one that holds anything."""
    destination.parent.mkdir(exist_ok=True)
    source.rename(destination)
    for folder in {destination.parent, source.parent, destination.parent.parent}:
        sync(folder)
