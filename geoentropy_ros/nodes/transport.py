"""Room in the middleware for a process that publishes images."""

import os

from geoentropy_ros.resources import config_dir

_PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")


def make_room_for_images() -> None:
    """Call before ROS is initialised. A Fast DDS profile of the user's own is left in force."""
    if not any(name in os.environ for name in _PROFILE_VARIABLES):
        is_old = os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy")
        os.environ[_PROFILE_VARIABLES[is_old]] = str(config_dir() / "fastdds_cameras.xml")
