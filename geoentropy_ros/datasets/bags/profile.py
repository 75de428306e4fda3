"""A robot profile for bags that come with none, where their topics leave no doubt."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from geoentropy_ros.datasets.bags.gripper import find_gripper, gripper_topics
from geoentropy_ros.datasets.bags.roles import likeliest, listed
from geoentropy_ros.datasets.bags.rosbag import Rosbag
from geoentropy_ros.datasets.bags.types import ARX_POSE, ARX_STATUS, type_name
from geoentropy_ros.datasets.channels.selection import GRIPPERS
from geoentropy_ros.episodes.config import parse_config, suggest
from geoentropy_ros.episodes.profile import TF_TYPE, Profile
from geoentropy_ros.episodes.standard_types import (
    COMPRESSED_IMAGE,
    IMAGE,
    JOINT_STATE,
    POSE_STAMPED,
)
from geoentropy_ros.errors import UserError

_ROLES = ("pose", *GRIPPERS, "target")
_POSE_FIELDS: dict[str, dict[str, Any]] = {
    POSE_STAMPED: {},
    "geometry_msgs/msg/Pose": {"position": "position", "quaternion": "orientation"},
    "geometry_msgs/msg/PoseWithCovarianceStamped": {
        "position": "pose.pose.position",
        "quaternion": "pose.pose.orientation",
    },
    "geometry_msgs/msg/Transform": {"position": "translation", "quaternion": "rotation"},
    "geometry_msgs/msg/TransformStamped": {
        "position": "transform.translation",
        "quaternion": "transform.rotation",
    },
    ARX_STATUS: {"position": "end_pos[0:3]", "rpy": "end_pos[3:6]"},
    ARX_POSE: {"position": ["x", "y", "z"], "rpy": ["roll", "pitch", "yaw"]},
}
_NO_COLOUR = re.compile("depth|infra|disparity|mask|segment", re.IGNORECASE)
_PLAIN_WORDS = re.compile("(image|color|colour|rgb|raw|rect|compressed|_)+", re.IGNORECASE)


class FoundProfile(NamedTuple):
    profile: Profile
    notes: Sequence[str] = ()  # on what was inferred
    gripper_guess: tuple[str, str] | None = None


def infer_profile(
    bags: Sequence[Rosbag], named: Mapping[str, str], by_joints: bool
) -> FoundProfile:
    """A profile for these bags. `named` gives topics by role."""
    named = {role.lower(): topic for role, topic in named.items()}
    for role in named.keys() - set(_ROLES):
        raise UserError(f"--topic has no role '{role}'. {suggest(role, _ROLES)}")
    grip = next((role for role in GRIPPERS if role in named), "gripper")
    types = held_types(bags)
    if by_joints:
        pose = _joints(named.get("pose"), types)
    else:
        pose = _pose(named.get("pose") or _only_pose(types), types)
    sources = {"pose": pose, "cameras": _cameras(types)}
    if "target" in named:
        sources["target"] = _pose(named["target"], types)
    # One pass over each file serves the search for the gripper, and then the episode.
    heads = [camera["topic"] for camera in sources["cameras"].values()]
    wanted = sorted({pose["topic"], *gripper_topics(types, named.get(grip)), *heads})
    gripper, notes, guess = find_gripper(
        _readable(bags, wanted, heads), types, pose["topic"], named.get(grip), grip
    )

    used = {source["topic"] for source in (pose, sources.get("target", pose))}
    if unused := [t for t, kind in types.items() if kind in _POSE_FIELDS and t not in used]:
        notes.insert(
            0,
            f"The pose is taken from {pose['topic']}, and not from {listed(unused)}. Name another "
            "with --topic pose=TOPIC, or a target's with --topic target=TOPIC.",
        )
    data = {"name": "inferred", **sources, "gripper": gripper}
    return FoundProfile(parse_config(Profile, data, "Its topics"), notes, guess)


def held_types(bags: Sequence[Rosbag]) -> dict[str, str]:
    """The type of each topic that has messages in any of the bags."""
    return {t: type_name(bag.topics[t]) for bag in bags for t in sorted(bag.topics) if bag.holds(t)}


def pose_advice(types: Mapping[str, str]) -> str:
    """How to name the pose among these topics."""
    if candidates := [topic for topic, kind in types.items() if kind in _POSE_FIELDS]:
        return (
            f"These hold poses: {listed(candidates)}. Name the tool's with --topic pose=TOPIC, "
            "or give a profile with --robot."
        )
    if not types:
        return "It holds no messages."
    held = listed([f"{topic} ({kind})" for topic, kind in types.items()])
    by_tf = " or its frames with --topic pose=/tf:BASE:TOOL" if TF_TYPE in types.values() else ""
    advice = f"It holds {held}. Name the pose's fields in a profile with --robot FILE{by_tf}."
    if JOINT_STATE in types.values():
        advice += " Or compute it from the joints, with --urdf FILE and --tool-link LINK."
    return advice


def _readable(bags: Sequence[Rosbag], topics: list[str], heads: list[str]) -> list[Rosbag]:
    """The bags in which these topics can be read. Loading the others names their damage."""
    readable, errors = [], []
    for bag in bags:
        try:
            bag.batches(list(filter(bag.holds, topics)), heads)
            readable.append(bag)
        except UserError as error:
            errors.append(error)
    if not readable:
        raise errors[0]
    return readable


def _only_pose(types: Mapping[str, str]) -> str:
    candidates = likeliest([topic for topic, kind in types.items() if kind in _POSE_FIELDS])
    if len(candidates) != 1:
        doubt = "Several topics may be" if candidates else "No topic is known to be"
        raise UserError(f"{doubt} the tool's pose. {pose_advice(types)}")
    return candidates[0]


def _joints(name: str | None, types: Mapping[str, str]) -> dict[str, Any]:
    held = [topic for topic, kind in types.items() if kind == JOINT_STATE]
    if not held:
        raise UserError(f"--urdf needs a topic of the type {JOINT_STATE}. {pose_advice(types)}")
    topics = {"/" + name.removeprefix("/")} & set(held) if name else set(likeliest(held))
    if len(topics) != 1:
        raise UserError(f"Name the arm's joints with --topic pose=TOPIC: one of {listed(held)}.")
    return {"topic": topics.pop()}


def _pose(name: str, types: Mapping[str, str]) -> dict[str, Any]:
    topic, *frames = ("/" + name.removeprefix("/")).split(":")
    if topic not in types:
        raise UserError(f"There is no message on {topic}. {pose_advice(types)}")
    if types[topic] == TF_TYPE and len(frames) == 2:
        return {"topic": topic, "tf": {"base": frames[0], "tool": frames[1]}}
    if types[topic] not in _POSE_FIELDS or frames:
        raise UserError(f"{name} is no pose of a known type. {pose_advice(types)}")
    return {"topic": topic, **_POSE_FIELDS[types[topic]]}


def _cameras(types: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """The colour cameras, each under the shortest name that tells it from the others."""
    topics = [
        topic
        for topic, kind in types.items()
        if kind in (IMAGE, COMPRESSED_IMAGE)
        and not _NO_COLOUR.search(topic)
        and f"{topic}/compressed" not in types
        and re.fullmatch(r"(/[A-Za-z]\w*)+", topic, re.ASCII)
    ]
    names = [
        "_".join(dict.fromkeys(w for w in topic.split("/")[1:] if not _PLAIN_WORDS.fullmatch(w)))
        or "camera"
        for topic in topics
    ]
    return {
        name if names.count(name) == 1 else topic[1:].replace("/", "_"): {"topic": topic}
        for name, topic in zip(names, topics, strict=True)
    }
