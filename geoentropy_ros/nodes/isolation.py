"""Keeping a demo or a test away from any real robot."""

import os
import random
import socket

# Domains whose DDS ports lie below Linux's ephemeral range; labs mostly use the low numbers.
_DOMAINS = range(50, 102)


def private_ros_environment() -> dict[str, str]:
    """Variables that confine ROS to this machine, on a domain that nothing here is using."""
    local_only = (
        {"ROS_LOCALHOST_ONLY": "1"}
        if os.environ.get("ROS_DISTRO") == "humble"
        else {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    )
    domains = random.SystemRandom().sample(_DOMAINS, len(_DOMAINS))
    domain = next(filter(_is_free, domains), domains[0])
    no_peers = {"ROS_STATIC_PEERS": "", "ROS_DISCOVERY_SERVER": ""}
    return {"ROS_DOMAIN_ID": str(domain), **local_only, **no_peers}


def _is_free(domain: int) -> bool:
    first_participant_port = 7400 + 250 * domain + 10
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        try:
            probe.bind(("127.0.0.1", first_participant_port))
        except OSError:
            return False
    return True
