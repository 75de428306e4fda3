"""Between the tool pose that an arm reports and the link pose that its controller takes."""

import numpy as np
from scipy.spatial.transform import Rotation

from geoentropy_ros.episodes.deployment import Deployment, Transform

# An arm's own calibration differs from its nominal model by some millimetres.
_AGREEMENT_M, _AGREEMENT_RAD = 0.01, 0.035


def steered_pose(pose: np.ndarray, deployment: Deployment) -> tuple[np.ndarray, Rotation]:
    """Where the steered link must be, in the controller's frame, for the tool to be at `pose`."""
    tool = deployment.tool_offset or Transform()
    position, rotation = _in_command_frame(pose, deployment)
    link_rotation = rotation * Rotation.from_quat(tool.quaternion).inv()
    return position - link_rotation.apply(tool.position), link_rotation


def disagreement(pose: np.ndarray, link_pose: np.ndarray, deployment: Deployment) -> str:
    """Why the first command would move the arm, given where TF has the steered link now."""
    link_rotation = Rotation.from_quat(link_pose[3:7])
    position, rotation = steered_pose(pose, deployment)
    off_m = float(np.linalg.norm(position - link_pose[:3]))
    off_rad = float((rotation * link_rotation.inv()).magnitude())
    if off_m <= _AGREEMENT_M and off_rad <= _AGREEMENT_RAD:
        return ""
    tool_position, tool_rotation = _in_command_frame(pose, deployment)
    offset = link_rotation.inv().apply(tool_position - link_pose[:3]).round(3) + 0.0
    turn = (link_rotation.inv() * tool_rotation).as_quat().round(3) + 0.0
    return (
        f"The tool offset or the frame is wrong: targets would be {off_m * 100:.1f} cm and "
        f"{np.degrees(off_rad):.0f}° off. If the arm is at rest and the frames are right, "
        f"deploy.tool_offset is {{position: {offset.tolist()}, quaternion: {turn.tolist()}}}."
    )


def _in_command_frame(pose: np.ndarray, deployment: Deployment) -> tuple[np.ndarray, Rotation]:
    frame = deployment.arm.pose_frame
    turn = Rotation.from_quat(frame.quaternion)
    return turn.apply(pose[:3]) + frame.position, turn * Rotation.from_quat(pose[3:7])
