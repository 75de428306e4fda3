"""Settling, from names and from a sample of episodes, how a data set's rows become tracks."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from geoentropy_ros.datasets.channels.gripper import settle_grippers
from geoentropy_ros.datasets.channels.joints import in_si, match_joints, settle_unit
from geoentropy_ros.datasets.channels.naming import candidates, named_roles
from geoentropy_ros.datasets.channels.selection import (
    GRIPPERS,
    ORIENTATIONS,
    PREFIXES,
    Channel,
    Features,
    Roles,
    Values,
    gather,
    hint,
    listed,
    spelled,
    stated_roles,
)
from geoentropy_ros.datasets.dataset import ReadOptions
from geoentropy_ros.episodes.episode import GripperTrack, PoseTrack
from geoentropy_ros.errors import UserError

Item = TypeVar("Item")
Found = TypeVar("Found")
Reader = Callable[[Values], np.ndarray]  # gives (N,) closures, or (N, 3) or (N, 7) poses

SAMPLED_EPISODES = 100
_MAX_TRAVEL_M = 5.0
_POSES = dict(zip(PREFIXES, ("pose", "commanded_pose", "target"), strict=True))
_KINDS = {
    "quaternion": "a quaternion",
    "rotvec": "a rotation vector",
    "euler": "roll, pitch and yaw about fixed axes",
}


@dataclass
class Layout:
    keys: list[str]  # that `tracks` needs
    readers: dict[str, Reader] = field(default_factory=dict)  # by track
    sources: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    gripper_guess: tuple[str, str] | None = None

    def tracks(self, t: np.ndarray, values: Values) -> dict[str, Any]:
        tracks: dict[str, Any] = {}
        for name, read in self.readers.items():
            if (rows := read(values)).ndim == 1:
                tracks[name] = GripperTrack(t, rows)
            else:
                tracks[name] = PoseTrack(t, rows[:, :3], rows[:, 3:] if rows.shape[1] > 3 else None)
        return tracks


def sample(
    episodes: Sequence[Item], read: Callable[[Item], Found], most: int = SAMPLED_EPISODES
) -> list[Found]:
    """What is read of some episodes from all over a data set. Damaged ones are passed over."""
    found, errors = [], []
    for episode in episodes[:: -(-len(episodes) // most)]:
        try:
            found.append(read(episode))
        except UserError as error:
            errors.append(error)
    if not found:
        raise errors[0]
    return found


def find_layout(
    features: Features,
    options: ReadOptions,
    read_sample: Callable[[list[str]], list[Values]],
    usual: Mapping[str, str],
) -> Layout:
    """What the user states overrides what is `usual` for the data's source, and that the names."""
    arm, stated = hint(options.columns, "arm"), stated_roles(features, options.columns)
    roles = _overridden(named_roles(features, arm), stated_roles(features, usual))
    roles, chain = _overridden(roles, stated), None
    if options.urdf:
        from geoentropy_ros.episodes.kinematics import load_chain

        chain = load_chain(options.urdf, options.tool_link)
        roles = _with_joints(roles, chain.names, features, arm)
    _require_clarity(roles, features)

    layout = Layout(sorted({channel.key for channels in roles.values() for channel in channels}))
    settler = _Settler(layout, roles, stated.keys(), read_sample(layout.keys))
    if chain:
        settler.add_joints(chain, hint(options.columns, "joint_unit"))
    for prefix in PREFIXES:
        settler.add_pose(prefix)
    settler.check_commanded_pose()
    signals, notes = settle_grippers(roles, stated.keys(), settler.episodes, settler.values)
    for track, signal in signals.items():
        layout.readers[track] = signal.closure
        layout.sources[track] = f"{spelled(signal.channels)}, where {signal.stroke}"
        layout.gripper_guess = layout.gripper_guess or signal.guess
    layout.notes += notes
    return layout


def _overridden(roles: Roles, others: Roles) -> Roles:
    """An orientation or a gripper among `others` replaces one of any kind."""
    families = [
        {prefix + kind for kind in kinds}
        for prefix in PREFIXES
        for kinds in (ORIENTATIONS, (*GRIPPERS, "grippers"))
    ]
    replaced = set().union(*(family for family in families if family & others.keys()))
    kept = {role: channels for role, channels in roles.items() if role not in replaced}
    return {role: channels for role, channels in (kept | others).items() if channels}


def _with_joints(roles: Roles, names: list[str], features: Features, arm: str) -> Roles:
    """The roles with the joints in place of any pose that the data names."""
    poses = {prefix + kind for prefix in PREFIXES[:2] for kind in ("position", *ORIENTATIONS)}
    roles = {role: channels for role, channels in roles.items() if role not in poses}
    for role in ("joints", "cmd_joints"):
        channels = candidates(features, arm, commanded=role != "joints")
        if found := roles.get(role) or match_joints(names, channels):
            roles[role] = found
        if len(found or ()) != len(names) and (found or role == "joints"):
            raise UserError(
                f"The URDF's joints {', '.join(names)} do not each match one of the data's: "
                f"{listed(features)}. Name those {len(names)} in order, as in --column "
                f"'{role}=KEY[0:{len(names)}]', or pick one of two arms with --column arm=left."
            )
    return roles


def _require_clarity(roles: Roles, features: Features) -> None:
    if "joints" in roles and "position" in roles:
        raise UserError("--column joints needs the arm's URDF. Add --urdf FILE.")
    if "joints" not in roles and "position" not in roles:
        raise UserError(
            f"The names do not show one tool position: {listed(features)}. If they are joints, "
            "add --urdf FILE and --tool-link LINK. If there are two arms, pick one, as in --column "
            "arm=left. Otherwise point it out, as in --column 'x,y,z=KEY[0:3]'."
        )
    if "grippers" in roles:
        several, first = spelled(roles["grippers"]), spelled(roles["grippers"][:1])
        raise UserError(
            f"There are several grippers: {several}. Pick an arm, as in --column arm=left, or one "
            f"of them, as in --column 'gripper={first}'."
        )
    if "unclear" in roles and not any(kind in roles for kind in _KINDS):
        where, is_quaternion = spelled(roles["unclear"]), len(roles["unclear"]) == 4
        one, other = (
            ("qx,qy,qz,qw", "qw,qx,qy,qz") if is_quaternion else ("rx,ry,rz", "roll,pitch,yaw")
        )
        doubt = (
            "have its scalar last or first" if is_quaternion else "be a rotation vector or angles"
        )
        raise UserError(
            f"The orientation in {where} may {doubt}. Say which: --column '{one}={where}' or "
            f"--column '{other}={where}'. To do without it: --column {one}=none."
        )


@dataclass
class _Settler:
    """Adds a reader for each pose to a layout, and checks it on the sample."""

    layout: Layout
    roles: Roles
    stated: Collection[str]
    episodes: list[Values]

    def __post_init__(self) -> None:
        self.values = {k: np.vstack([e[k] for e in self.episodes]) for k in self.layout.keys}

    def add_joints(self, chain: Any, stated_unit: str) -> None:
        joints = self.roles["joints"]
        stated_unit = "rad" if joints[0].scale else stated_unit
        unit, note = settle_unit(chain, gather(self.values, joints), stated_unit)
        self.layout.notes.append(note)

        def reader(channels: Sequence[Channel]) -> Reader:
            return lambda values: chain.tool_poses(in_si(chain, gather(values, channels), unit))

        for prefix in PREFIXES[:2]:
            if channels := self.roles.get(f"{prefix}joints"):
                self.layout.readers[_POSES[prefix]] = reader(channels)
                self.layout.sources[_POSES[prefix]] = f"{spelled(channels)}, through the URDF"

    def add_pose(self, prefix: str) -> None:
        if not (position := self.roles.get(f"{prefix}position")):
            return
        source, readers = spelled(position), [lambda values: gather(values, position)]
        travel = np.ptp(np.nanquantile(readers[0](self.values), [0.1, 0.9], axis=0), axis=0).max()
        if not prefix and travel > _MAX_TRAVEL_M and not position[0].scale:
            raise UserError(
                f"The position ranges over {travel:.4g}, too far for metres. State its unit (m, cm "
                f"or mm), as in --column 'x,y,z={source} [mm]'."
            )
        if kind := next((kind for kind in _KINDS if prefix + kind in self.roles), None):
            channels = self.roles[prefix + kind]
            read, unit = self._orientation(kind, channels, check=prefix != "cmd_")
            readers.append(read)
            source += f", with {spelled(channels)} as {_KINDS[kind]}{unit}"
            if not prefix and kind not in self.stated and kind != "quaternion":
                self.layout.notes.append(f"read {spelled(channels)} as {_KINDS[kind]}{unit}")
        self.layout.readers[_POSES[prefix]] = lambda v: np.hstack([read(v) for read in readers])
        self.layout.sources[_POSES[prefix]] = source

    def _orientation(self, kind: str, channels: Sequence[Channel], check: bool) -> tuple[Any, str]:
        sampled = gather(self.values, channels)
        if kind == "quaternion":
            norm = np.nanmedian(np.linalg.norm(sampled, axis=1))
            if check and abs(norm - 1) > 0.1:
                raise UserError(
                    f"{spelled(channels)} is no quaternion: its length is {norm:.3g}. Point out "
                    "the orientation with --column, or do without: --column qx,qy,qz,qw=none."
                )
            return lambda values: gather(values, channels), ""
        degrees = not channels[0].scale and np.nanquantile(np.abs(sampled), 0.99) > 4 * np.pi

        def read(values: Values) -> np.ndarray:
            from scipy.spatial.transform import Rotation

            rows = gather(values, channels) * (np.pi / 180 if degrees else 1)
            finite = np.abs(rows).max(axis=1, keepdims=True) < 1e6
            rows = np.where(finite, rows, 0)
            turn = (
                Rotation.from_euler("xyz", rows) if kind == "euler" else Rotation.from_rotvec(rows)
            )
            return np.where(finite, turn.as_quat(), np.nan)

        return read, "" if channels[0].scale else f", in {'degrees' if degrees else 'radians'}"

    def check_commanded_pose(self) -> None:
        """Actions go by the same names whether they are poses, steps or velocities."""
        readers = self.layout.readers
        if not (read := readers.get("commanded_pose")) or "cmd_position" in self.stated:
            return
        pose, command = readers["pose"](self.values), read(self.values)
        lag = np.nanmedian(np.linalg.norm(command[:, :3] - pose[:, :3], axis=1))
        if not lag < 0.005 + 0.5 * np.linalg.norm(np.nanstd(pose[:, :3], axis=0)):
            self._drop("commanded_pose", "it does not follow the pose, so it holds steps or speeds")
        elif pose.shape == command.shape and pose.shape[1] > 3:
            agreement = np.abs(np.einsum("ij,ij->i", pose[:, 3:], command[:, 3:]))
            if not np.nanmedian(agreement) > np.cos(0.25):
                readers["commanded_pose"] = lambda values: read(values)[:, :3]
                self.layout.notes.append("left out the commanded orientation: it is not the tool's")

    def _drop(self, track: str, reason: str) -> None:
        del self.layout.readers[track]
        source = self.layout.sources.pop(track).partition(", ")[0]
        self.layout.notes.append(f"left out {source}: {reason}")
