"""What is wrong with a robot's topics or the disk, and what to do about it."""

import time
from dataclasses import dataclass
from enum import IntEnum

from geoentropy_ros.collection.inputs import Inputs
from geoentropy_ros.collection.streams import MAX_SKEW_NS, Stream
from geoentropy_ros.episodes.profile import GripperSource, Source
from geoentropy_ros.errors import UserError

SILENCE_S = 1.0
MIN_FREE_BYTES = 200 << 20  # kept free, so that the episode under way can still be closed
_SLOW_SHARE = 0.8  # of the profile's rate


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


def check_disk(free_bytes: int) -> Finding:
    if free_bytes < MIN_FREE_BYTES:
        text = f"the disk is full ({free_bytes >> 20} MiB free). Make room to carry on."
        return Finding("disk", Level.ERROR, text)
    return Finding("disk", Level.OK, f"{free_bytes / 2**30:.1f} GiB free")


def _check(inputs: Inputs, name: str, source: Source, problem: str, required: bool) -> Finding:
    stream = inputs.streams[source.topic]
    if problem and not required and not stream.has_publisher:
        return Finding(name, Level.OK, "not published, and optional", stream)
    if problem:
        return Finding(name, Level.ERROR if required else Level.WARNING, problem, stream)
    if abs(skew_ns := stream.skew_ns(inputs.pose_stream)) > MAX_SKEW_NS:
        text = (
            f"its stamps are {skew_ns / 1e9:+.3f} s from the pose's, so its time of receipt is "
            "used. Synchronise the clocks (chrony), or mend the driver's stamps."
        )
        return Finding(name, Level.WARNING, text, stream)
    if source.rate_hz and 0 < stream.rate_hz() < _SLOW_SHARE * source.rate_hz:
        text = (
            f"it runs at {stream.rate_hz():.0f} Hz, not {source.rate_hz:g}. Check the driver's "
            "settings, the cable and the computer's load."
        )
        return Finding(name, Level.WARNING, text, stream)
    return Finding(name, Level.OK, "fine", stream)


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
