"""Keeping a demo or a test away from any real robot."""

import os
import random
import socket

# Domains whose DDS ports lie below Linux's ephemeral range; labs mostly use the low numbers.
_DOMAINS = range(50, 102)

# Peers named through these are contacted even when discovery is local.
_WAYS_OUT = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "CYCLONEDDS_URI",
)


def isolate_ros() -> None:
    """Confine this process and its children to this machine, on a domain that nothing is using."""
    for name in _WAYS_OUT:
        os.environ.pop(name, None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    if "zenoh" in os.environ.get("RMW_IMPLEMENTATION", ""):  # it goes through a router instead
        os.environ["RMW_IMPLEMENTATION"] = "rmw_fastrtps_cpp"
    domains = random.SystemRandom().sample(_DOMAINS, len(_DOMAINS))
    os.environ["ROS_DOMAIN_ID"] = str(next(filter(_is_free, domains), domains[0]))


def _is_free(domain: int) -> bool:
    first_participant_port = 7400 + 250 * domain + 10
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        try:
            probe.bind(("127.0.0.1", first_participant_port))
        except OSError:
            return False
    return True
