"""What is wrong with a robot's topics, and what to do about it."""

import time
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum

from geoentropy_ros.episodes.cdr import select
from geoentropy_ros.episodes.profile import GripperSource, PoseSource, Source
from geoentropy_ros.episodes.standard_types import IMAGE
from geoentropy_ros.errors import UserError
from geoentropy_ros.sensing.inputs import Inputs
from geoentropy_ros.sensing.streams import MAX_SKEW_NS, Stream

SILENCE_S = 1.0
# How long a running node may take to be found. Fast DDS often misses the announcements of a node's
# first half second, and the next comes three seconds later.
DISCOVERY_S = 4.0
_SLOW_SHARE = 0.8  # of the profile's rate
_MAX_OVERSHOOT = 0.25  # of a gripper's range


class Level(IntEnum):
    OK = 0
    WARNING = 1
    ERROR = 2  # no episode can start


@dataclass(frozen=True)
class Finding:
    name: str  # "pose", a camera's name, "disk", ...
    level: Level
    text: str
    stream: Stream | None = None

    def __str__(self) -> str:
        return f"{self.name}{f' ({self.stream.topic})' if self.stream else ''}: {self.text}"

    def facts(self) -> dict[str, str | float | None]:
        """What is known of its topic. The offset is that of its stamps from this computer."""
        if (stream := self.stream) is None:
            return {}
        offset_ns = stream.offset_ns()
        streaming = time.monotonic() - stream.heard_at < SILENCE_S
        return {
            "topic": stream.topic,
            "type": stream.message_type.name if stream.message_type else None,
            "qos": stream.qos or None,
            "messages": stream.count,
            "rate_hz": round(stream.rate_hz(), 1) if streaming else 0.0,
            "clock_offset_s": None if offset_ns is None else round(offset_ns / 1e9, 4),
        }


def check_inputs(inputs: Inputs) -> list[Finding]:
    """One finding per source of the profile."""
    profile = inputs.profile
    findings = [
        _check(inputs, name, source, _motion_problem(inputs, name), name in ("pose", "gripper"))
        for name, source in profile.motion_sources().items()
    ]
    findings += [
        _check(inputs, name, source, _camera_problem(inputs, name), True)
        for name, source in profile.cameras.items()
    ]
    for topic in profile.extra_topics:
        stream = inputs.streams[topic]
        level = Level.WARNING if stream.link_problem else Level.OK
        findings.append(Finding("extra", level, stream.link_problem or "fine", stream))
    return findings


def misreadings(inputs: Inputs) -> list[str]:
    """Signs that the profile is not this arm's. No arm should be commanded despite them."""
    pose, gripper = inputs.profile.pose, inputs.profile.gripper
    doubts = {
        "pose": _frame_doubt(inputs, pose),
        "gripper": _range_doubt(inputs, "gripper", gripper) if gripper else "",
    }
    return [f"{name}: {doubt}" for name, doubt in doubts.items() if doubt]


def _check(inputs: Inputs, name: str, source: Source, problem: str, required: bool) -> Finding:
    stream = inputs.streams[source.topic]
    if problem and not required and not stream.has_publisher:
        return Finding(name, Level.OK, "not published, and optional", stream)
    if problem:
        return Finding(name, Level.ERROR if required else Level.WARNING, problem, stream)
    doubts = [
        _frame_doubt(inputs, source) if isinstance(source, PoseSource) else "",
        _range_doubt(inputs, name, source) if isinstance(source, GripperSource) else "",
        _clock_doubt(inputs, name, stream),
        _rate_doubt(source, stream),
    ]
    if first := next(filter(None, doubts), ""):
        later = [doubt[0].upper() + doubt[1:] for doubt in doubts if doubt and doubt != first]
        return Finding(name, Level.WARNING, " ".join([first, *later]), stream)
    return Finding(name, Level.OK, "fine", stream)


def _frame_doubt(inputs: Inputs, source: PoseSource) -> str:
    profile, frame = inputs.profile, _frame_of(inputs, source)
    if source is profile.pose:
        if frame and frame != profile.frame.lstrip("/"):
            return (
                f"its poses are in the frame '{frame}', not '{profile.frame}', so they would be "
                f"drawn and used out of place. Put 'frame: {frame}' in the profile."
            )
    elif frame and frame != (wanted := _frame_of(inputs, profile.pose) or profile.frame):
        return (
            f"its poses are in the frame '{frame}', and are used as if they were in '{wanted}'. "
            f"Publish them in '{wanted}'."
        )
    return ""


def _frame_of(inputs: Inputs, source: PoseSource) -> str:
    """The frame that a source's poses are said to be in, or the empty string."""
    if source.tf:
        return source.tf.base.lstrip("/")
    stream = inputs.streams[source.topic]
    if stream.message_type and stream.recent:
        with suppress(UserError):  # such as a type without a header
            layout = stream.message_type.layout(stream.recent[-1].data)
            return str(select(layout, "header.frame_id")).lstrip("/")
    return ""


def _range_doubt(inputs: Inputs, name: str, source: GripperSource) -> str:
    closure = inputs.latest[name].closure[-1] if name in inputs.latest else 0.0
    if -_MAX_OVERSHOOT <= closure <= 1 + _MAX_OVERSHOOT:
        return ""
    return (
        f"it reads {source.reading(closure):.4g}, outside the profile's {source.open:g} (open) to "
        f"{source.closed:g} (closed). Choose this gripper's profile, or measure its range with "
        "geoentropy check --gripper."
    )


def _clock_doubt(inputs: Inputs, name: str, stream: Stream) -> str:
    if name == "pose":
        offset_ns, other = stream.offset_ns() or 0, "this computer's clock"
    else:
        offset_ns = stream.skew_ns(inputs.pose_stream)
        other = "the pose's, so its time of receipt is used"
    if abs(offset_ns) <= MAX_SKEW_NS:
        return ""
    return (
        f"its stamps are {offset_ns / 1e9:+.3f} s from {other}. Synchronise the clocks (chrony), "
        "or mend the driver's stamps."
    )


def _rate_doubt(source: Source, stream: Stream) -> str:
    if not (source.rate_hz and 0 < stream.rate_hz() < _SLOW_SHARE * source.rate_hz):
        return ""
    is_raw = stream.message_type and stream.message_type.name == IMAGE
    return (
        f"it runs at {stream.rate_hz():.0f} Hz, not {source.rate_hz:g}. Check the driver's "
        "settings, the cable and the computer's load"
        + (", and see docs/collect.md#raw-images-and-fast-dds." if is_raw else ".")
    )


def _motion_problem(inputs: Inputs, name: str) -> str:
    decoder = inputs.decoders[name]
    source, stream = decoder.source, inputs.streams[decoder.source.topic]
    periodic = name in ("pose", "gripper") and not (
        isinstance(source, GripperSource) and source.on_change
    )
    if problem := stream.link_problem or inputs.errors.get(name) or (periodic and _silence(stream)):
        return problem
    if name not in inputs.sampled_at:
        return f"{decoder.missing()}." if stream.count else ""
    if periodic and time.monotonic() - inputs.sampled_at[name] > SILENCE_S:
        return f"{decoder.missing()}."
    return ""


def _camera_problem(inputs: Inputs, name: str) -> str:
    from geoentropy_ros.episodes.images import decode_rgb

    stream = inputs.streams[inputs.profile.cameras[name].topic]
    if (problem := stream.link_problem or _silence(stream)) or not stream.message_type:
        return problem
    if stream.topic not in inputs.pictured:
        try:
            decode_rgb(stream.message_type, stream.recent[-1].data)
        except UserError as error:
            return str(error)
        inputs.pictured.add(stream.topic)
    return ""


def _silence(stream: Stream) -> str:
    if not stream.recent:
        return "it has a publisher, but no message has come. Is the device connected and on?"
    if (age_s := time.monotonic() - stream.heard_at) > SILENCE_S:
        return f"silent for {age_s:.0f} s. Check the driver and the cable."
    return ""
