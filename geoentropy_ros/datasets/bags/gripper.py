"""Finding the gripper in bags that come with no profile, with its range and its direction."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from geoentropy_ros.datasets.bags.roles import likeliest, listed
from geoentropy_ros.datasets.bags.rosbag import Rosbag
from geoentropy_ros.datasets.bags.types import ARX_POSE, ARX_STATUS, readable_type
from geoentropy_ros.episodes.cdr import select
from geoentropy_ros.episodes.cleaning import clean_track
from geoentropy_ros.episodes.decoding import GripperDecoder
from geoentropy_ros.episodes.episode import GripperTrack
from geoentropy_ros.episodes.profile import GripperSource
from geoentropy_ros.episodes.standard_types import JOINT_STATE
from geoentropy_ros.errors import UserError

_GRIPPER = re.compile("grip|grasp|finger|knuckle|jaw|claw|robotiq", re.IGNORECASE)
_NO_POSITION = re.compile("force|effort|torque|speed|vel|temp|stall|detect", re.IGNORECASE)
_NUMBER = re.compile(r"std_msgs/msg/(Float\d+|U?Int\d+|Bool)")
_ARX_FIELDS = {ARX_STATUS: "joint_pos[6]", ARX_POSE: "gripper"}
# Names that tell whether a reading rises or falls as the gripper closes. The first is Robotiq's.
_RISES = re.compile(r"knuckle_joint$|^finger_joint$|clos|grasp", re.IGNORECASE)
_FALLS = re.compile(r"(panda|fr3)_finger_joint|width|open|aperture", re.IGNORECASE)

_GUESSED = "taken to start open"

_MIN_RANGE, _MIN_RANGE_IN_NOISE = 0.004, 15  # less is a gripper that does not move
_SAME_MOTION = 0.9  # the correlation of the joints of one gripper


@dataclass(frozen=True, eq=False)
class _Candidate:
    source: GripperSource  # whose closure is the reading itself
    is_arx: bool
    tracks: list[GripperTrack | None]  # per bag

    def __str__(self) -> str:
        return self.source.topic + (f":{self.source.joint}" if self.source.joint else "")

    @cached_property
    def readings(self) -> np.ndarray:
        return np.concatenate([[], *(track.closure for track in self.tracks if track)])

    @cached_property
    def ends(self) -> tuple[float, float]:
        """The least and the greatest reading, lone spikes apart where readings are dense."""
        x = self.readings
        if len(x) > 2 and all(t.t[-1] - t.t[0] < 0.2 * len(t) for t in self.tracks if t):
            x = np.sort([x[:-2], x[1:-1], x[2:]], axis=0)[1]
        return float(x.min()), float(x.max())

    def moves(self) -> bool:
        if len(self.readings) < 2:
            return False
        span = self.ends[1] - self.ends[0]
        noise = np.median(np.abs(np.diff(self.readings)))
        is_switch = np.isin(self.readings, self.ends).all()  # perhaps sent only when it changes
        return bool(span >= _MIN_RANGE and (is_switch or span >= _MIN_RANGE_IN_NOISE * noise))

    def moves_with(self, other: "_Candidate") -> bool:
        pairs = [
            (ours.closure, np.interp(ours.t, theirs.t, theirs.closure))
            for ours, theirs in zip(self.tracks, other.tracks, strict=True)
            if ours and theirs
        ]
        with np.errstate(all="ignore"):
            return bool(pairs) and abs(np.corrcoef(np.hstack(pairs))[0, 1]) > _SAME_MOTION

    def rises_on_closing(self, role: str) -> tuple[bool, str]:
        """With the reason for thinking so."""
        if role != "gripper":
            return role == "gripper_closed", "as stated"
        low, high = self.ends
        name = self.source.joint or self.source.topic
        if self.is_arx:
            return abs(high) < abs(low), "that of an ARX, which reads zero when closed"
        if (rises := bool(_RISES.search(name))) != bool(_FALLS.search(name)) and high > -low:
            return rises, "by its name"
        start = np.median([track.closure[0] for track in self.tracks if track])
        return bool(start - low <= high - start), _GUESSED


class FoundGripper(NamedTuple):
    source: GripperSource | None
    notes: list[str]
    guess: tuple[str, str] | None = None  # see `Dataset.gripper_guess`


def gripper_topics(types: Mapping[str, str], named: str | None) -> list[str]:
    """The topics to search: the one that is named, or all that may hold a gripper."""
    if named is None:
        return [
            topic
            for topic, kind in types.items()
            if kind == JOINT_STATE
            or kind in _ARX_FIELDS
            or (_NUMBER.fullmatch(kind) and _GRIPPER.search(topic))
            if not _NO_POSITION.search(topic)
        ]
    topic = "/" + named.partition(":")[0].removeprefix("/")
    if named.lower() != "none" and topic not in types:
        raise UserError(f"There is no message on {topic}. {suggestion(types)}")
    return [topic] if topic in types else []


def suggestion(types: Mapping[str, str]) -> str:
    return f"Topics that may hold a gripper: {listed(gripper_topics(types, None)) or 'none'}."


def find_gripper(
    bags: Sequence[Rosbag], types: Mapping[str, str], pose_topic: str, named: str | None, role: str
) -> FoundGripper:
    """The one gripper that moves. `named` is the `role`'s TOPIC, TOPIC:JOINT or TOPIC:FIELD."""
    if named and named.lower() == "none":
        return FoundGripper(None, [])
    topics = gripper_topics(types, named)
    if not named and types[pose_topic] in _ARX_FIELDS:
        topics = [pose_topic]
    found = [c for topic in topics for c in _candidates(bags, topic, types[topic], named)]
    moving = [candidate for candidate in found if candidate.moves()]
    preferred = likeliest([candidate.source.topic for candidate in moving])
    moving = [c for c in moving if c.source.topic in preferred] or moving
    if not moving:
        cause = f"{listed(list(map(str, found)))} never moves" if found else "No gripper was found"
        remedy = "Name a gripper with --topic gripper=TOPIC:JOINT or TOPIC:FIELD."
        return FoundGripper(None, [f"{cause}. {remedy}"])
    chosen = moving[0]
    if not all(chosen.moves_with(other) for other in moving[1:]):
        raise UserError(
            f"Several signals may be the gripper: {listed(list(map(str, moving)))}. Name one with "
            f"--topic gripper={chosen}, or none with --topic gripper=none."
        )
    rises, reason = chosen.rises_on_closing(role)
    opened, closed = chosen.ends if rises else chosen.ends[::-1]
    note = (
        f"The gripper {chosen} is read as open at {opened:.4g} and closed at {closed:.4g}: the "
        f"range is the data's, and the direction {reason}. A profile sets both."
    )
    source = chosen.source.model_copy(update={"open": opened, "closed": closed})
    if reason != _GUESSED:
        return FoundGripper(source, [note])
    where = named or chosen
    ways = [f"--topic 'gripper_{way}={where}'" for way in ("open", "closed")]
    note += f" If it starts closed, add {ways[not rises]}."
    return FoundGripper(source, [note], (ways[rises], ways[not rises]))


def _candidates(
    bags: Sequence[Rosbag], topic: str, kind: str, named: str | None
) -> Iterator[_Candidate]:
    held = [
        {topic: (readable_type(topic, bag.topics[topic]), bag.batches([topic])[topic])}
        if bag.holds(topic)
        else {}
        for bag in bags
    ]
    part = (named or "").partition(":")[2]
    if kind != JOINT_STATE:
        places = [{"field": part or _ARX_FIELDS.get(kind, "data")}]
    elif part:
        places = [{"joint": part}]
    else:
        groups = (g for each in held for of, batch in each.values() for g in of.groups(batch))
        joints = sorted({name for group in groups for name in select(group.layout, "name")})
        is_its_topic = named or _GRIPPER.search(topic)
        joints = list(filter(_GRIPPER.search, joints)) or (joints if is_its_topic else [])
        # The joints that mimic the driven one come after it.
        joints.sort(key=lambda name: (bool(re.search("inner|outer|tip|right", name)), name))
        places = [{"joint": joint} for joint in joints]
    for place in places:
        source = GripperSource.model_construct(None, topic=topic, open=0.0, closed=1.0, **place)
        tracks = [GripperDecoder(source).decode(batches, 0) for batches in held]
        if named and part and not any(tracks):
            raise UserError(
                f"{topic} holds no joint '{part}'. Name the topic alone to see its own."
            )
        yield _Candidate(source, kind in _ARX_FIELDS, [t and clean_track(t) for t in tracks])
