"""Telling what channels hold from the names that data sets give them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from geoentropy_ros.datasets.channels.selection import (
    GRIPPERS,
    VECTORS,
    Channel,
    Features,
    Roles,
    all_channels,
)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NOT_A_POSITION = _words(
    "vel velocity velocities speed twist force torque wrench effort current load acc accel "
    "acceleration gyro imu delta rel relative next"
)
_COMMAND = _words("action actions cmd command commanded")
_TARGET = _words("target goal")
_TOOL = _words("ee eef tcp tool effector endeffector cartesian hand gripper flange")
_QUATERNION = _words("quat quaternion")
_ROTVEC = _words("rotvec axisangle")
_EULER = _words("euler rpy")
_TURN = _words("orientation ori rot rotation angle") | _QUATERNION | _ROTVEC | _EULER
_OPENS, _CLOSES = _words("open opening openness width"), _words("closed close closure closedness")
_FILLER = _words("observation observations obs state states pos position pose qpos end abs joint")
_FILLER |= _COMMAND | _TOOL | _TURN | _OPENS | _CLOSES | _words("finger fingers status")
_AXES = {
    **{name: (kind, name) for kind, names in VECTORS.items() for name in names},
    **{f"r{axis}": ("unclear", f"r{axis}") for axis in "xyz"},
    **{f"w{axis}": ("rotvec", f"r{axis}") for axis in "xyz"},  # LeRobot's ee.wx
    **{f"axisangle{i}": ("rotvec", f"r{axis}") for i, axis in enumerate("xyz", 1)},
    "rw": ("unclear", "rw"),
    "w": ("unclear", "rw"),
}


@dataclass
class _Body:
    """The channels whose names differ only in what they measure."""

    roles: Roles
    is_tool: bool = False


def words(text: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()
    return re.findall(
        r"[a-z0-9]+", re.sub(r"axis.?angle[_.]?(?=\d|$)|axis.?angle", "axisangle", spaced)
    )


def candidates(features: Features, arm: str, commanded: bool) -> list[Channel]:
    """The channels that may be a position, of the named arm if there is one."""
    return [
        channel
        for channel in all_channels(features)
        if not (found := {*words(channel.key), *words(channel.name)}) & _NOT_A_POSITION
        and bool(found & _COMMAND) == commanded
        and found.issuperset(words(arm))
    ]


def named_roles(features: Features, arm: str) -> Roles:
    """The roles that the names make plain. "grippers" holds those among which nothing decides."""
    roles: Roles = {}
    for prefix in ("", "cmd_"):
        bodies = _bodies(features, candidates(features, arm, bool(prefix)), arm)
        placed = {owner: body for owner, body in bodies.items() if "position" in body.roles}
        tools = [o for o, body in placed.items() if body.is_tool and (prefix or not o & _TARGET)]
        owner = frozenset() if frozenset() in placed else tools[0] if len(tools) == 1 else None
        tool = {} if owner is None else bodies[owner].roles
        if not tool.keys() & set(GRIPPERS):
            tool = tool | _lone_gripper(list(bodies.values()), one_arm=owner is not None)
        roles |= {prefix + kind: channels for kind, channels in tool.items()}
        targets = [body for o, body in placed.items() if o & _TARGET and not body.is_tool]
        if not prefix and len(targets) == 1 and "unclear" not in targets[0].roles:
            roles |= {f"target_{kind}": channels for kind, channels in targets[0].roles.items()}
    return roles


def _bodies(
    features: Features, channels: Sequence[Channel], arm: str
) -> dict[frozenset[str], _Body]:
    bodies: dict[frozenset[str], _Body] = {}
    parts: dict[tuple[frozenset[str], str, str], list[tuple[str, Channel]]] = {}
    for channel in sorted(channels, key=lambda c: c.key not in ("observation.state", "action")):
        name = words(channel.name)
        found = {re.sub(r"^(gripper|finger)\d$", r"\1", w) for w in (*words(channel.key), *name)}
        if not (meaning := _meaning(channel, name, found, features[channel.key])):
            continue
        kind, axis = meaning
        owner = frozenset(found - _FILLER - _AXES.keys() - set(words(arm)))
        parts.setdefault((owner, channel.key, kind), []).append((axis, channel))
        bodies.setdefault(owner, _Body({})).is_tool |= kind == "position" and bool(found & _TOOL)
    for (owner, _, kind), members in parts.items():
        axes = dict(members)
        if kind == "unclear" and axes.keys() == {"rx", "ry", "rz", "rw"}:
            kind, axes = "quaternion", {f"q{axis[1]}": c for axis, c in members}
        if kind in GRIPPERS or (kind == "unclear" and len(members) > 2):
            bodies[owner].roles.setdefault(kind, tuple(channel for _, channel in members))
        elif axes.keys() == set(VECTORS.get(kind, ())) and len(axes) == len(members):
            bodies[owner].roles.setdefault(kind, tuple(axes[axis] for axis in VECTORS[kind]))
    return bodies


def _meaning(
    channel: Channel, name: list[str], found: set[str], siblings: Sequence[str]
) -> tuple[str, str] | None:
    """A channel's kind, and its axis in that."""
    named = [word for word in name if word in _AXES]
    if named and named[-1] in ("x", "y", "z"):
        axis = named[-1]
        if found & (_ROTVEC | _EULER):
            kind = "rotvec" if found & _ROTVEC else "euler"
            return kind, VECTORS[kind]["xyz".index(axis)]
        turns = found & _TURN or channel.name in siblings[: channel.index]  # x y z x y z w
        return ("unclear", f"r{axis}") if turns else ("position", axis)
    if named:
        return _AXES[named[-1]]
    if not name and found & _TOOL:
        if found & _TURN:
            return "unclear", ""
        if len(siblings) == 3 and found & {"pos", "position"} and "gripper" not in found:
            return "position", "xyz"[channel.index]
    if found & {"gripper", "grip", "finger", "fingers"}:
        return GRIPPERS[0 if found & _CLOSES else 1 if found & _OPENS else 2], ""
    return None


def _lone_gripper(bodies: Sequence[_Body], one_arm: bool) -> Roles:
    found = [(k, body.roles[k]) for body in bodies for k in GRIPPERS if k in body.roles]
    channels = tuple(channel for _, members in found for channel in members)
    if not found:
        return {}
    are_fingers = one_arm and len(channels) == 2 and channels[0].key == channels[1].key
    return {found[0][0] if len(found) == 1 or are_fingers else "grippers": channels}
