"""Reading `--image-size`."""

import re

from geoentropy_ros.errors import UserError


def two_sides(text: str, example: str) -> tuple[int, int]:
    """The sides in the order given. One number is a square."""
    if not (sides := re.fullmatch(r"(\d{1,9})(?:\s*[x×]\s*(\d{1,9}))?", text.strip().lower())):
        raise UserError(f"'{text}' is no image size; write it like --image-size {example}, or 224.")
    return int(sides[1]), int(sides[2] or sides[1])
