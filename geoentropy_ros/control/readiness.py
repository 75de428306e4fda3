"""What must be true of a checkpoint and a profile before an arm may move."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from geoentropy_ros.episodes.actions import HOLDING_CLOSURE
from geoentropy_ros.episodes.deployment import Deployment
from geoentropy_ros.episodes.profile import Profile
from geoentropy_ros.policy.spec import PolicySpec


def mismatches(spec: PolicySpec, profile: Profile) -> list[str]:
    problems = []
    if spec.robot is None:
        problems.append(
            f"The checkpoint does not say which robot it is for. Train with --robot {profile.name}."
        )
    elif spec.robot != profile.name:
        problems.append(f"The checkpoint is for the robot '{spec.robot}', not '{profile.name}'.")
    if spec.frame not in (None, profile.frame):
        problems.append(f"Its poses are in the frame '{spec.frame}', not '{profile.frame}'.")
    if missing := [name for name in spec.cameras if name not in profile.cameras]:
        problems.append(
            f"It needs the cameras {', '.join(missing)}, and the profile has "
            f"{', '.join(profile.cameras) or 'none'}."
        )
    return problems


def size_mismatches(spec: PolicySpec, images: Mapping[str, np.ndarray]) -> list[str]:
    """Another size of image is mostly another field of view."""
    return [
        f"The camera '{name}' gives {image.shape[1]}x{image.shape[0]}, and the checkpoint was "
        f"trained on {spec.cameras[name][1]}x{spec.cameras[name][0]}."
        for name, image in images.items()
        if image.shape[:2] != spec.cameras[name]
    ]


def grip_of(pose: Sequence[float] | np.ndarray) -> Literal["open", "closed"]:
    return "closed" if pose[7] > HOLDING_CLOSURE else "open"


def unconfirmed(deployment: Deployment, spec: PolicySpec) -> list[str]:
    problems = []
    if deployment.workspace is None:
        low, high = (
            np.round(corner, 3).tolist() for corner in (spec.workspace.low, spec.workspace.high)
        )
        problems.append(
            "No workspace is confirmed. Measure the box in which the tool can move freely, and "
            "write it as deploy.workspace in a profile of your own (docs/deploy.md). The "
            f"demonstrations stayed within {{low: {low}, high: {high}}}."
        )
    if deployment.tool_offset is None:
        problems.append(
            "No tool offset is confirmed. Write the offset of the measured tool from the steered "
            "link as deploy.tool_offset, such as {position: [0, 0, 0.15]}, or {} for none."
        )
    return problems
