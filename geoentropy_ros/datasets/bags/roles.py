"""What a topic's name tells of its role."""

import re
from collections.abc import Sequence

_NOT_MEASURED = re.compile(
    r"target|goal|cmd|command|desired|setpoint|reference|equilibrium|action|object|marker|aruco"
    r"|initial|odom|amcl|camera|(?<![a-z])(vr|tag|joy|des)(?![a-z])",
    re.IGNORECASE,
)
_LEADER = re.compile("master|leader", re.IGNORECASE)
_MAX_LISTED = 12


def is_measured(topic: str) -> bool:
    """Whether it may be the arm's own state, and is no command and nothing else's pose."""
    return not _NOT_MEASURED.search(topic)


def likeliest(topics: Sequence[str]) -> list[str]:
    """Those that may be the working arm's state. A leader arm is that only if it is alone."""
    measured = list(filter(is_measured, topics))
    return [topic for topic in measured if not _LEADER.search(topic)] or measured


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    return ", ".join(names[:_MAX_LISTED]) + more
