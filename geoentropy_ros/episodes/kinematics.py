"""The tool's pose from joint angles, by a URDF."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from lxml import etree  # type: ignore[import-untyped]
from pytransform3d.batch_rotations import (
    matrices_from_compact_axis_angles,
    quaternions_from_matrices,
)
from pytransform3d.urdf import UrdfException, parse_urdf

from geoentropy_ros.episodes.config import suggest
from geoentropy_ros.errors import UserError

MAX_URDF_BYTES = 16 << 20
_BLOCK_ROWS = 8192  # whose matrices fit the cache


@dataclass(frozen=True, eq=False)
class Chain:
    """The joints from a URDF's root link to the tool."""

    tool_link: str
    joints: list[Any]  # pytransform3d's, the fixed ones included

    @property
    def moving(self) -> list[Any]:
        return [joint for joint in self.joints if joint.joint_type != "fixed"]

    @property
    def names(self) -> list[str]:
        return [joint.joint_name for joint in self.moving]

    @property
    def limits(self) -> np.ndarray:
        """(2, J) least and greatest values, infinite where the URDF gives none."""
        free = (-np.inf, np.inf)
        return np.array([free if j.joint_type == "continuous" else j.limits for j in self.moving]).T

    @property
    def turns(self) -> np.ndarray:
        """Which of the moving joints turn rather than slide."""
        return np.array([joint.joint_type != "prismatic" for joint in self.moving])

    def tool_poses(self, values: np.ndarray) -> np.ndarray:
        """(N, 7) positions and `xyzw` quaternions in the root's frame, for (N, J) rad or m."""
        poses = np.full((len(values), 7), np.nan)
        finite = np.flatnonzero(np.isfinite(values).all(axis=1))
        for start in range(0, len(finite), _BLOCK_ROWS):
            rows = finite[start : start + _BLOCK_ROWS]
            poses[rows] = self._forward(values[rows])
        return poses

    def _forward(self, values: np.ndarray) -> np.ndarray:
        position, rotation = np.zeros((len(values), 3)), np.tile(np.eye(3), (len(values), 1, 1))
        columns = iter(values.T)
        for joint in self.joints:
            position += rotation @ joint.child2parent[:3, 3]
            rotation = rotation @ joint.child2parent[:3, :3]
            if joint.joint_type == "fixed":
                continue
            axis, value = joint.joint_axis / np.linalg.norm(joint.joint_axis), next(columns)
            if joint.joint_type == "prismatic":
                position += rotation @ axis * value[:, None]
            else:
                rotation = rotation @ matrices_from_compact_axis_angles(np.outer(value, axis))
        return np.hstack([position, np.roll(quaternions_from_matrices(rotation), -1, axis=1)])


def load_chain(urdf: Path, tool_link: str | None) -> Chain:
    """The chain that ends at `tool_link`, which a URDF with only one end need not name."""
    joints = {joint.child: joint for joint in _read_joints(urdf)}
    if tool_link is None:
        ends = sorted(joints.keys() - {joint.parent for joint in joints.values()})
        if len(ends) != 1:
            raise UserError(f"{urdf} ends in the links {ends}. Name the tool's with --tool-link.")
        tool_link = ends[0]
    if tool_link not in joints:
        raise UserError(f"No joint of {urdf} leads to '{tool_link}'. {suggest(tool_link, joints)}")
    path, link = [], tool_link
    while joint := joints.pop(link, None):
        path.append(joint)
        link = joint.parent
    chain = Chain(tool_link, path[::-1])
    if not chain.moving:
        raise UserError(f"No joint of {urdf} moves '{tool_link}'. Name another --tool-link.")
    for joint in chain.moving:
        if np.shape(joint.joint_axis) != (3,) or not np.any(joint.joint_axis):
            raise UserError(f"{urdf}: the joint '{joint.joint_name}' needs an axis of 3 numbers.")
    return chain


def _read_joints(urdf: Path) -> list[Any]:
    try:
        with urdf.open("rb") as file:
            data = file.read(MAX_URDF_BYTES + 1)
        if len(data) > MAX_URDF_BYTES:
            raise UserError(f"{urdf} is larger than {MAX_URDF_BYTES >> 20} MiB, the limit.")
        robot = etree.fromstring(data.lstrip(), etree.XMLParser(resolve_entities=False))
        if robot.getroottree().docinfo.doctype:
            raise UserError(f"{urdf} has a DOCTYPE, whose entities are not expanded. Remove it.")
        if any("xacro" in str(element.tag) for element in robot.iter()):
            raise UserError(f"{urdf} is a xacro file. Expand it first: xacro {urdf} > arm.urdf")
        # Only the joints matter, so a fault in a link's looks is no reason to refuse.
        etree.strip_elements(robot, "{*}visual", "{*}collision", "{*}inertial", "{*}material")
        return parse_urdf(etree.tostring(robot, encoding="unicode"))[2]
    except OSError as error:
        raise UserError(f"Cannot read {urdf}: {error.strerror}.") from error
    except (etree.XMLSyntaxError, UrdfException, ValueError, IndexError) as error:
        raise UserError(f"{urdf} is not a valid URDF: {error}") from error
