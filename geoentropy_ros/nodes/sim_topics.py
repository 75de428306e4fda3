"""Where the simulated arm is published and commanded."""

from dataclasses import dataclass

from std_msgs.msg import Bool

from geoentropy_ros.episodes.profile import GripperSource, Profile, load_profile
from geoentropy_ros.errors import UserError
from geoentropy_ros.nodes.topics import Topic

RESET_SERVICE = "/sim_arm/reset"
SUCCEEDED = Topic("/sim_arm/succeeded", Bool, latched=True)


@dataclass(frozen=True)
class SimTopics:
    profile: Profile
    gripper: GripperSource
    pose_command: str
    gripper_command: str

    @classmethod
    def of(cls, robot: str) -> "SimTopics":
        """Only simulated profiles are taken, so that nothing here can command a real arm."""
        profile = load_profile(robot)
        deploy = profile.deploy
        if not (profile.name.startswith("sim_") and profile.gripper and deploy and deploy.gripper):
            raise UserError(
                f"'{robot}' is no simulated arm. Use sim_ur5e, sim_xarm7 or sim_gen3, "
                "or a profile that extends one."
            )
        return cls(profile, profile.gripper, deploy.arm.topic, deploy.gripper.topic)
