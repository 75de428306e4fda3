"""Matching a data set's joints to a URDF's, by name and in unit."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from geoentropy_ros.datasets.channels.naming import words
from geoentropy_ros.datasets.channels.selection import Channel
from geoentropy_ros.errors import UserError

if TYPE_CHECKING:
    from geoentropy_ros.episodes.kinematics import Chain

_UNITS = {"rad": "radians", "deg": "degrees", "nor": "-100 to 100 between the URDF's limits"}
_REMEDY = "State it: --column joint_unit=rad, joint_unit=deg or joint_unit=normalised."
_LIMIT_MARGIN = 0.3  # a real joint may pass its URDF's limit by this much
_MAX_RADIANS = 4 * np.pi


def match_joints(names: Sequence[str], channels: Sequence[Channel]) -> tuple[Channel, ...] | None:
    """For each joint, the one channel of a key whose name is, or ends in, the joint's."""
    for key in dict.fromkeys(channel.key for channel in channels):
        plain = {c: _plain(c.name) for c in channels if c.key == key and c.name}
        found = [
            [c for c in plain if plain[c] == joint]
            or [c for c in plain if plain[c].endswith(joint)]
            for joint in map(_plain, names)
        ]
        if all(len(matches) == 1 for matches in found):
            matched = tuple(matches[0] for matches in found)
            # Data that counts from joint_0 would match a URDF that counts from 1, one joint off.
            zeroth = re.sub(r"\d+$", "0", plain[matched[0]])
            if zeroth == plain[matched[0]] or zeroth not in plain.values():
                return matched
    return None


def settle_unit(chain: "Chain", values: np.ndarray, stated: str) -> tuple[str, str]:
    """The unit of (N, J) joint values, and a note. It is stated, or else only one is possible."""
    if stated and stated[:3] not in _UNITS:
        raise UserError(f"'{stated}' is no unit of joints. {_REMEDY}")
    if not len(values := values[np.isfinite(values).all(axis=1)]):
        raise UserError("No row has a number for every joint.")
    extremes = np.quantile(values, [0.01, 0.99], axis=0)
    greatest = np.abs(extremes[:, chain.turns]).max(initial=0)
    if not stated and _MAX_RADIANS < greatest <= 100:
        raise UserError(
            f"The joints reach {greatest:.4g}, which may be degrees or LeRobot's range of -100 to "
            f"100 (its use_degrees option decides). {_REMEDY}"
        )
    unit = stated[:3] or ("rad" if greatest <= _MAX_RADIANS else "deg")
    if unit == "nor" and not np.isfinite(chain.limits).all():
        raise UserError("Normalised joints need a lower and an upper limit each in the URDF.")
    note = f"computed the pose of {chain.tool_link} from the joints, read as {_UNITS[unit]}"
    (low, high), (lower, upper) = in_si(chain, extremes, unit), chain.limits
    if (beyond := (low < lower - _LIMIT_MARGIN) | (high > upper + _LIMIT_MARGIN)).any():
        i = int(np.argmax(beyond))
        problem = (
            f"{chain.names[i]} runs from {low[i]:.3g} to {high[i]:.3g}, and its limits in the "
            f"URDF are {lower[i]:.3g} and {upper[i]:.3g}"
        )
        if not stated:
            raise UserError(
                f"Read as {_UNITS[unit]}, {problem}. Check that the URDF has the data's zero "
                f"positions and directions. If so, the unit may be another. {_REMEDY}"
            )
        note += f"; {problem}, so its zero or direction may differ"
    return unit, note


def in_si(chain: "Chain", values: np.ndarray, unit: str) -> np.ndarray:
    if unit == "nor":
        lower, upper = chain.limits
        return lower + (values + 100) / 200 * (upper - lower)
    return np.where(chain.turns, np.radians(values), values) if unit == "deg" else values


def _plain(name: str) -> str:
    """Such as _joint_1, for Joint1.pos."""
    parts = [word for word in words(name) if word not in ("pos", "position")]
    return "_" + re.sub(r"(?<=[a-z])(?=\d)", "_", "_".join(parts))
