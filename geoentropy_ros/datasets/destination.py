"""Guarding a user's files against a mistyped output name."""

from pathlib import Path

from geoentropy_ros.errors import UserError

_HEAD_BYTES = 200


def check_replaceable(file: Path, signature: str, kind: str) -> None:
    """Refuse `file` unless it is new, is empty, or has `signature` near its start."""
    if not file.parent.is_dir():
        raise UserError(f"The folder {file.parent} does not exist. Create it first.")
    if file.is_file():
        with file.open("rb") as old:
            if not (head := old.read(_HEAD_BYTES)) or signature.encode() in head:
                return
    if file.exists():
        raise UserError(f"{file} exists and is not {kind}, so it is left alone. Choose a new name.")
