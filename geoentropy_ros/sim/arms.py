"""The arms' kinematics, as their makers publish them in ROS descriptions (all BSD-3-Clause).

UR5e: Universal_Robots_ROS2_Description, config/ur5e. xArm7: xarm_ros2, xarm_description.
Gen3: ros2_kortex, kortex_description. The base frame is each description's own.
"""

from dataclasses import dataclass
from math import pi, tau

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Joint:
    """A joint that turns about its own z axis, placed in the frame of the joint before it."""

    offset_m: Vector
    roll: float = 0.0
    yaw: float = 0.0
    limits: tuple[float, float] = (-tau, tau)  # also for a joint that turns without end


@dataclass(frozen=True)
class Arm:
    joints: tuple[Joint, ...]
    posture: tuple[float, ...]  # joint angles near the start pose, with the elbow up
    joint_rgb: Vector
    flange_z_m: float = 0.0  # in the last joint's frame
    flange_roll: float = 0.0


ARMS = {
    "ur5e": Arm(
        joints=(
            Joint((0, 0, 0.1625), yaw=pi),
            Joint((0, 0, 0), pi / 2),
            Joint((-0.425, 0, 0), limits=(-pi, pi)),
            Joint((-0.3922, 0, 0.1333)),
            Joint((0, -0.0997, 0), pi / 2),
            Joint((0, 0.0996, 0), -pi / 2),
        ),
        posture=(-0.3, -1.8, 2.0, -1.8, -pi / 2, -1.9),
        joint_rgb=(0.5, 0.68, 0.8),
    ),
    "xarm7": Arm(
        joints=(
            Joint((0, 0, 0.267)),
            Joint((0, 0, 0), -pi / 2, limits=(-2.059, 2.0944)),
            Joint((0, -0.293, 0), pi / 2),
            Joint((0.0525, 0, 0), pi / 2, limits=(-0.19198, 3.927)),
            Joint((0.0775, -0.3425, 0), pi / 2),
            Joint((0, 0, 0), pi / 2, limits=(-1.69297, pi)),
            Joint((0.076, 0.097, 0), -pi / 2),
        ),
        posture=(0, -0.25, 0, 1.0, 0, 1.25, 0),
        joint_rgb=(0.6, 0.6, 0.62),
    ),
    "gen3": Arm(
        joints=(
            Joint((0, 0, 0.15643), pi),
            Joint((0, 0.005375, -0.12838), pi / 2, limits=(-2.24, 2.24)),
            Joint((0, -0.21038, -0.006375), -pi / 2),
            Joint((0, 0.006375, -0.21038), pi / 2, limits=(-2.57, 2.57)),
            Joint((0, -0.20843, -0.006375), -pi / 2),
            Joint((0, 0.000175, -0.10593), pi / 2, limits=(-2.09, 2.09)),
            Joint((0, -0.10593, -0.000175), -pi / 2),
        ),
        posture=(0, 0.3, pi, -1.7, 0, -1.15, 0),
        joint_rgb=(0.3, 0.32, 0.36),
        flange_z_m=-0.061525,
        flange_roll=pi,
    ),
}
