"""How each program that writes robomimic files names its keys and gives its rate."""

from contextlib import suppress
from typing import Any

import numpy as np

from geoentropy_ros.datasets.channels.selection import Features
from geoentropy_ros.episodes.episode import GripperTrack
from geoentropy_ros.errors import UserError

_ROBOSUITE, _GYM = 1, 2  # the `type` in `env_args`; Isaac Lab calls itself Gym
USUAL_RATE_HZ = 20.0  # of robosuite, and of Isaac Lab's manipulation tasks
_SETTLING_S = 1.0


def recognise(
    features: Features, env_args: dict[str, Any], format_version: object, arm: str
) -> tuple[str, dict[str, str]]:
    """The program's name, and its keys as --column would give them."""
    arm = arm or "robot0"
    position, orientation, gripper, command = "", {}, "", ""
    if f"obs/{arm}_eef_pos" in features:
        source, position, gripper = "robosuite", f"obs/{arm}_eef_pos", f"obs/{arm}_gripper_qpos"
        orientation = {"qx,qy,qz,qw": f"obs/{arm}_eef_quat"}
        is_alone = "obs/robot1_eef_pos" not in features
        command = "cmd_gripper_closed" if env_args.get("type") == _ROBOSUITE and is_alone else ""
    elif {"obs/ee_pos", "obs/ee_ori", "obs/gripper_states"} <= features.keys():
        source, position, gripper = "LIBERO", "obs/ee_pos", "obs/gripper_states"
        orientation, command = {"rx,ry,rz": "obs/ee_ori"}, "cmd_gripper_closed"
    elif "obs/eef_pos" in features and env_args.get("type") == _GYM:
        source, position, gripper = "Isaac Lab", "obs/eef_pos", "obs/gripper_pos"
        # It moved the scalar to the end when it began to give its files a version.
        orientation = {"qx,qy,qz,qw" if format_version else "qw,qx,qy,qz": "obs/eef_quat"}
        command = "cmd_gripper_open"
    else:
        return "", {}
    usual = {"x,y,z": position, **orientation, "gripper": gripper}
    usual = {ours: key for ours, key in usual.items() if key in features}
    if command and gripper in features and "actions" in features:
        usual[command] = "actions[-1]"
    return source, usual


def require_one_arm(features: Features, arm: str) -> None:
    if "obs/robot1_eef_pos" in features and not arm:
        raise UserError("There are two arms. Pick one: --column arm=robot0 or --column arm=robot1.")


def stated_rate(env_args: dict[str, Any]) -> float | None:
    with suppress(KeyError, TypeError, ValueError):
        return float(env_args["env_kwargs"]["control_freq"])
    with suppress(KeyError, TypeError, ZeroDivisionError):
        return round(1 / (env_args["sim_args"]["dt"] * env_args["sim_args"]["decimation"]), 6)
    return None


def without_settling(gripper: GripperTrack, command: GripperTrack) -> GripperTrack:
    """robosuite starts its fingers half closed. Their drift to open is no release."""
    resting = np.logical_and.accumulate((command.closure < 0.5) & (command.t <= _SETTLING_S))
    if not resting.any():
        return gripper
    return GripperTrack(gripper.t, np.where(resting, gripper.closure[resting][-1], gripper.closure))
