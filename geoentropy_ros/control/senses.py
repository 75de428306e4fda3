"""From a robot's messages to what the control loop reads, through the collector's decoders."""

import math
import time
from collections import deque
from dataclasses import dataclass

import numpy as np

from geoentropy_ros.control.frames import disagreement
from geoentropy_ros.control.loop import Reading
from geoentropy_ros.control.runner import Observation
from geoentropy_ros.episodes.cdr import select
from geoentropy_ros.episodes.deployment import Deployment
from geoentropy_ros.episodes.images import decode_rgb
from geoentropy_ros.episodes.profile import PoseSource, Profile, TfFrames
from geoentropy_ros.errors import UserError
from geoentropy_ros.sensing.health import Level, check_inputs, misreadings
from geoentropy_ros.sensing.inputs import Arrivals, Inputs
from geoentropy_ros.sensing.streams import Stream

_REMEMBERED_POSES = 200
_TF_AGE_S = 2.0


@dataclass
class _Latest:
    """The last sample of a source that was newer than the one before."""

    t: float = -math.inf  # on the pose's clock
    stamp_ns: int = -1
    received_at: float = -math.inf  # on the monotonic clock
    data: bytes = b""


class Senses:
    def __init__(self, profile: Profile, deployment: Deployment) -> None:
        arm, heard = deployment.arm, as_deployed(profile, deployment)
        if arm.link:  # the steered link is decoded in the place of the unused target
            link = PoseSource(
                topic="/tf", tf=TfFrames(base=arm.frame or profile.frame, tool=arm.link)
            )
            heard = heard.model_copy(update={"target": link})
        self.inputs, self._deployment = Inputs(heard), deployment
        self._origin_ns = time.time_ns()
        self._pose, self._gripper = _Latest(), _Latest()
        self._frames = {name: _Latest() for name in profile.cameras}
        self._states: deque[tuple[float, np.ndarray]] = deque(maxlen=_REMEMBERED_POSES)

    def read(self, arrivals: Arrivals, cameras: list[str]) -> Reading:
        """Take in what has arrived, and describe the arm as the named cameras see it."""
        self._receive(arrivals)
        now, profile = time.monotonic(), self.inputs.profile
        ages = [now - self._pose.received_at]
        if profile.gripper and not profile.gripper.on_change:
            ages.append(now - self._gripper.received_at)
        frames = {name: self._frames.get(name, _Latest()) for name in cameras}
        return Reading(
            self._states[-1][1] if self._states else None,
            max(ages),
            self._observe(frames),
            {name: self._age_s(name, frame, now) for name, frame in frames.items()},
            self._alarm(arrivals),
        )

    def problems(self, cameras: list[str]) -> list[str]:
        """Why what a policy needs is not heard, or not to be trusted, each with its remedy."""
        needed = ("pose", "gripper", *cameras)
        findings = check_inputs(self.inputs)
        problems = [str(f) for f in findings if f.level == Level.ERROR and f.name in needed]
        return problems or [*misreadings(self.inputs), *self._misplacement()]

    def _misplacement(self) -> list[str]:
        deployment, link = self._deployment, self.inputs.latest.get("target")
        if not (deployment.arm.link and deployment.tool_offset and self._states):
            return []
        if link is None or time.monotonic() - self.inputs.sampled_at["target"] > _TF_AGE_S:
            cause = (
                self.inputs.streams["/tf"].link_problem or self.inputs.decoders["target"].missing()
            )
            return [f"The tool offset cannot be checked against /tf: {cause}"]
        link_pose = np.r_[link.positions[-1], link.quaternions[-1]]
        return list(filter(None, [disagreement(self._states[-1][1], link_pose, deployment)]))

    def _receive(self, arrivals: Arrivals) -> None:
        profile = self.inputs.profile
        lot = self.inputs.add(arrivals, self.inputs.idle_timeline())
        motion = self.inputs.decode(lot, self._origin_ns)
        times = {timed.stream.topic: (timed.times_ns[-1] - self._origin_ns) / 1e9 for timed in lot}
        for name, camera in profile.cameras.items():
            if camera.topic in times:
                self._note(self._frames[name], camera.topic, times[camera.topic])
        if motion.gripper and profile.gripper:
            self._note(self._gripper, profile.gripper.topic, motion.gripper.t[-1])
        if motion.pose and self._note(self._pose, profile.pose.topic, motion.pose.t[-1]):
            gripper, pose = self.inputs.latest.get("gripper"), motion.pose
            if (gripper or not profile.gripper) and pose.quaternions is not None:
                closure = gripper.closure[-1] if gripper else 0.0
                state = np.r_[pose.positions[-1], pose.quaternions[-1], closure]
                self._states.append((pose.t[-1], state))

    def _note(self, latest: _Latest, topic: str, t: float) -> bool:
        """A driver that repeats its last message, stamp and all, has nothing new."""
        stream = self.inputs.streams[topic]
        arrival = stream.recent[-1]
        if (stamp_ns := stream.stamp_ns(arrival)) and stamp_ns == latest.stamp_ns:
            return False
        waited_s = max(0.0, (time.time_ns() - arrival.received_ns) / 1e9)
        latest.t, latest.stamp_ns, latest.data = t, stamp_ns, arrival.data
        latest.received_at = time.monotonic() - waited_s
        return True

    def _age_s(self, name: str, frame: _Latest, now: float) -> float:
        if not frame.data:
            return math.inf
        # Frames that keep coming, but long after they were taken, are just as stale.
        own_ns, pose_ns = self._stream(name).offset_ns(), self.inputs.pose_stream.offset_ns()
        late_s = 0.0 if own_ns is None else ((pose_ns or 0) - own_ns) / 1e9
        return now - frame.received_at + max(0.0, late_s)

    def _stream(self, camera: str) -> Stream:
        return self.inputs.streams[self.inputs.profile.cameras[camera].topic]

    def _observe(self, frames: dict[str, _Latest]) -> Observation | None:
        """The latest frames, with the state from when the oldest was taken, as in training."""
        if not (self._states and frames and all(frame.data for frame in frames.values())):
            return None
        taken = min(frame.t for frame in frames.values())
        t, state = min(self._states, key=lambda entry: abs(entry[0] - taken))
        messages = {name: (self._stream(name).message_type, f.data) for name, f in frames.items()}
        return Observation(
            self._pose.received_at - (self._pose.t - t),
            state,
            lambda: {
                name: decode_rgb(kind, data) for name, (kind, data) in messages.items() if kind
            },
        )

    def _alarm(self, arrivals: Arrivals) -> str:
        """Every message counts, so a stop that was already lifted again still disarms."""
        for interlock in self._deployment.interlocks:
            stream = self.inputs.streams[interlock.topic]
            if not (stream.recent and stream.message_type and stream.has_publisher):
                return f"{interlock.topic} is not heard: {stream.link_problem or 'no message yet'}"
            for arrival in arrivals.get(interlock.topic) or [stream.recent[-1]]:
                try:
                    field = select(stream.message_type.layout(arrival.data), interlock.field)
                    (value,) = field.read(arrival.data)
                except (UserError, AttributeError, ValueError) as error:
                    return f"{interlock.topic} has no number '{interlock.field}': {error}"
                if value not in interlock.allowed:
                    return f"{interlock.problem} ({interlock.topic} says {value})"
        return ""


def as_deployed(profile: Profile, deployment: Deployment) -> Profile:
    """Only what a policy needs, on the topics of the arm's role in deployment."""
    sources = {
        name: source.model_copy(update={"topic": topic or source.topic, "rate_hz": None})
        for name, source, topic in (
            ("pose", profile.pose, deployment.pose_topic),
            ("gripper", profile.gripper, deployment.gripper_topic),
        )
        if source
    }
    unused = dict.fromkeys(("target", "commanded_pose", "commanded_gripper"))
    extra = tuple(interlock.topic for interlock in deployment.interlocks)
    return profile.model_copy(update={**sources, **unused, "extra_topics": extra})
