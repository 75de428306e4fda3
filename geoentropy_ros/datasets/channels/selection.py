"""Channels, the single numbers in a data set's rows, and how a user names them with --column."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from geoentropy_ros.episodes.config import suggest
from geoentropy_ros.errors import UserError

Features = Mapping[str, Sequence[str]]  # per key, the name of each of its numbers, or ""
Values = Mapping[str, np.ndarray]  # per key, one episode's (N, width) numbers

PREFIXES = ("", "cmd_", "target_")
VECTORS = {
    "position": ("x", "y", "z"),
    "quaternion": ("qx", "qy", "qz", "qw"),
    "rotvec": ("rx", "ry", "rz"),
    "euler": ("roll", "pitch", "yaw"),
}
ORIENTATIONS = ("quaternion", "rotvec", "euler", "unclear")
GRIPPERS = ("gripper_closed", "gripper_open", "gripper")  # by what a greater reading means
HINTS = ("arm", "joint_unit", "rate")  # --column takes these too, though they name no channel
NONE = "none"

_UNITS = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "rad": 1.0, "deg": np.pi / 180}
_UNIT = re.compile(rf"\s*\[({'|'.join(_UNITS)})\]$")
_PART = re.compile(r"(.+)\[(-?\d+|-?\d*:-?\d*)\]")


@dataclass(frozen=True)
class Channel:
    key: str
    index: int
    name: str
    scale: float | None = None  # to metres or radians, if the user stated a unit


# By prefix and kind, such as "cmd_position". An empty one was ruled out by the user.
Roles = dict[str, tuple[Channel, ...]]


def all_channels(features: Features) -> list[Channel]:
    return [Channel(key, i, name) for key in features for i, name in enumerate(features[key])]


def gather(values: Values, channels: Sequence[Channel]) -> np.ndarray:
    return np.column_stack([values[c.key][:, c.index] * (c.scale or 1.0) for c in channels])


def spelled(channels: Sequence[Channel]) -> str:
    """Channels as --column takes them."""
    first, count = channels[0], len(channels)
    run = [(first.key, first.index + offset) for offset in range(count)]
    if count > 1 and [(c.key, c.index) for c in channels] == run:
        return f"{first.key}[{first.index}:{first.index + count}]"
    return ",".join(f"{c.key}[{c.index}]" for c in channels)


def listed(features: Features) -> str:
    """What a data set holds, for a message."""
    return "; ".join(
        f"{key} ({', '.join(names[:40]) if any(names) else f'{len(names)} unnamed'})"
        for key, names in list(features.items())[:40]
    )


def stated_roles(features: Features, columns: Mapping[str, str]) -> Roles:
    """The roles that pairs such as `x,y,z=observation.state[0:3]` give."""
    whole = {p + kind for p in PREFIXES[:2] for kind in (*GRIPPERS, "joints")}
    vectors = {p + kind: [p + n for n in VECTORS[kind]] for p in PREFIXES for kind in VECTORS}
    known = whole.union(*vectors.values(), HINTS)
    given: Roles = {}
    for ours, theirs in columns.items():
        names = [name.strip().lower() for name in ours.split(",")]
        for name in set(names) - known:
            raise UserError(f"There is no column '{name}' to map to. {suggest(name, known)}")
        if names[0] in HINTS:
            continue
        if theirs.lower() == NONE:
            given |= dict.fromkeys(names, ())
            continue
        channels = _select(features, theirs, commanded=names[0].startswith("cmd_"))
        if len(names) == 1 and names[0] in whole:
            given[names[0]] = channels
        elif len(names) == len(channels):
            given |= {name: (channel,) for name, channel in zip(names, channels, strict=True)}
        else:
            raise UserError(
                f"--column {ours}={theirs} maps {len(channels)} numbers to {len(names)}. "
                f"Pick as many, as in {channels[0].key}[0:{len(names)}]."
            )
    roles = {name: given[name] for name in whole & given.keys()}
    for role, names in vectors.items():
        if present := [name for name in names if name in given]:
            if present != names or len({len(given[name]) for name in names}) > 1:
                raise UserError(f"--column must map all of {','.join(names)}, or none of them.")
            roles[role] = tuple(channel for name in names for channel in given[name])
    return roles


def hint(columns: Mapping[str, str], name: str) -> str:
    return next((text.lower() for ours, text in columns.items() if ours.lower() == name), "")


def _select(features: Features, text: str, commanded: bool) -> tuple[Channel, ...]:
    unit = _UNIT.search(text)
    channels = [
        channel
        for piece in _UNIT.sub("", text).split(",")
        for channel in _select_one(features, piece.strip(), commanded)
    ]
    return tuple(replace(c, scale=_UNITS[unit[1]]) if unit else c for c in channels)


def _select_one(features: Features, text: str, commanded: bool) -> list[Channel]:
    if text in features:
        found = all_channels({text: features[text]})
    elif (part := _PART.fullmatch(text)) and part[1] in features:
        ends = [int(end) if end else None for end in part[2].split(":")]
        rows = slice(*ends) if len(ends) == 2 else slice(ends[0], int(part[2]) + 1 or None)
        found = all_channels({part[1]: features[part[1]]})[rows]
    else:
        named = [c for c in all_channels(features) if c.name.lower() == text.lower()]
        found = [c for c in named if c.key.startswith("action") == commanded] or named
        if len({c.key for c in found}) > 1:
            raise UserError(f"'{text}' names several numbers. Pick one of {spelled(found)}.")
    if not found:
        raise UserError(f"--column names '{text}', but the data holds {listed(features)}.")
    return found
