"""All that the monitor knows, as one immutable value that a drawing thread can read safely."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from geoentropy_ros.entropy.guidance.band import Band, mean_band

if TYPE_CHECKING:
    from geoentropy_ros.msg import Entropy, Guidance, History, Status, Transit, Verdict

NO_COLLECTOR = (
    "No collector heard. Start it (ros2 launch geoentropy_ros collect.launch.py) "
    "with the same ROS_DOMAIN_ID as this monitor."
)


@dataclass(frozen=True)
class Activity:
    """The part of a Status that is shown as text. Most Status messages leave it unchanged."""

    dataset: str
    task: str
    operator: str
    recording: bool
    episode: str
    seconds: int
    problems: tuple[str, ...]
    prompt: str = ""

    @classmethod
    def of(cls, status: Status) -> Activity:
        return cls(
            dataset=status.dataset,
            task=status.task,
            operator=status.operator_name,
            recording=status.recording,
            episode=status.episode,
            seconds=int(status.duration) if 0 < status.duration < math.inf else 0,
            problems=tuple(status.problems),
            prompt=status.prompt,
        )

    @property
    def session(self) -> str:
        """Who collects what, and where to."""
        parts = {"Task": self.task, "Operator": self.operator, "Data set": self.dataset}
        return "  ".join(f"{label}: {value}" for label, value in parts.items() if value)


@dataclass(frozen=True, eq=False)
class Board:
    """The latest of each message. Topics arrive in any order, so no step relies on another."""

    entropy: Entropy | None = None
    history: History | None = None
    activity: Activity | None = None
    verdict: Verdict | None = None
    transits: tuple[Transit, ...] = ()  # of one episode, one per phase, the newest last
    silent: bool = False  # the collector has not been heard for a while
    own_problems: tuple[str, ...] = ()  # the monitor's
    guidance: Guidance | None = None
    last_dataset: str = ""  # of a collector that has gone

    def with_transit(self, transit: Transit) -> Board:
        others = [
            old
            for old in self.transits
            if old.episode == transit.episode and old.provisional.index != transit.provisional.index
        ]
        return replace(self, transits=(*others, transit))

    def with_verdict(self, verdict: Verdict) -> Board:
        undecided = tuple(t for t in self.transits if t.episode != verdict.episode)
        return replace(self, verdict=verdict, transits=undecided)

    def without_collector(self) -> Board:
        return replace(self, activity=None, transits=(), silent=True, last_dataset=self.dataset)

    @property
    def provisional(self) -> tuple[Transit, ...]:
        """The transits of the episode under way."""
        if self.activity is None or not self.activity.recording:
            return ()
        return tuple(t for t in self.transits if t.episode == self.activity.episode)

    @property
    def problems(self) -> tuple[str, ...]:
        silence = (NO_COLLECTOR,) if self.silent else ()
        band = (self.guidance.problem,) if self.guidance and self.guidance.problem else ()
        return (
            silence + (self.activity.problems if self.activity else ()) + self.own_problems + band
        )

    @property
    def band(self) -> tuple[float, float] | None:
        """The target for the overall score: the mean of the phases' bands."""
        if not (self.guidance and self.guidance.phases):
            return None
        band = mean_band([Band(*phase.band) for phase in self.guidance.phases])
        return band.low, band.high

    @property
    def dataset(self) -> str:
        return self.activity.dataset if self.activity else self.last_dataset

    @property
    def score_frame(self) -> str:
        """The axes that the scores are taken in."""
        return self.entropy.frame if self.entropy else ""
