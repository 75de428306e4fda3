"""The target band as a user gives it: a number, a range, one for each phase, or a data set."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from geoentropy_ros.entropy.guidance.band import Band, mean_band
from geoentropy_ros.errors import UserError

MARGIN = 0.2  # to either side of a single number
_LIMIT = 100.0
_NUMBER = r"([-+]?(?:\d+(?:[.,]\d+)?|[.,]\d+)(?:e[-+]?\d+)?)"
_NUMBERS = re.compile(rf"{_NUMBER}(?:\s*\.\.\s*{_NUMBER})?", re.IGNORECASE)


@dataclass(frozen=True)
class Target:
    text: str = ""  # as it was given; empty for no band
    bands: tuple[Band, ...] = ()  # one for all phases, or one for each
    # How the data set that it was taken from is scored.
    phases: tuple[str, ...] = ()
    frame: str = ""
    waypoints: int = 0

    @property
    def overall(self) -> Band | None:
        return mean_band(self.bands) if self.bands else None

    def bands_for(self, phases: Sequence[str], frame: str, waypoints: int) -> tuple[Band, ...]:
        if not self.phases:
            if len(self.bands) <= 1:
                return self.bands * len(phases)
            if len(self.bands) != len(phases):
                raise UserError(
                    f"No advice: the band {self.text} is for {len(self.bands)} phases. "
                    f"Phases here: {', '.join(phases)}."
                )
            return self.bands
        for what, theirs, ours in (
            ("phases", ", ".join(self.phases), ", ".join(phases)),
            ("frame", self.frame, frame),
            ("waypoints", self.waypoints, waypoints),
        ):
            if theirs != ours:
                raise UserError(
                    f"No advice: the scores do not compare. {what.capitalize()} here: {ours}; in "
                    f"{self.text}: {theirs}. Set band to a matching data set, or to a number."
                )
        return self.bands


def parse_band(text: str) -> Target | Path:
    """The band that `text` spells out, or the path of the data set to read it from."""
    text = text.strip()
    if text.lower() in ("", "none"):
        return Target()
    parts = text.split("/") if ".." in text else [text]  # without a range, 2027/1 is a folder
    matches = [match for part in parts if (match := _NUMBERS.fullmatch(part.strip()))]
    if len(matches) == len(parts):
        return Target(text, tuple(map(_band, matches)))
    with suppress(OSError, RuntimeError):  # such as a name that is too long, or an unknown ~user
        if (path := Path(text).expanduser()).exists():
            return path
    raise UserError(
        f"The band '{text}' is no number, no range like 1.2..1.8, and no data set that exists."
    )


def _band(match: re.Match[str]) -> Band:
    if "," in match[0]:
        raise UserError(f"The band '{match[0]}' has a comma. Write it like 1.5 or 1.2..1.8.")
    low, high = float(match[1]), float(match[2] or match[1])
    band = Band(low, high) if match[2] else Band(low - MARGIN, high + MARGIN)
    if not -_LIMIT < band.low < band.high < _LIMIT:
        raise UserError(
            f"The band '{match[0]}' must run from low to high, within ±{_LIMIT:g}, like 1.2..1.8."
        )
    return band


def band_like(path: Path) -> Target:
    """Per phase, the interval of another data set. This reads all of it."""
    from geoentropy_ros.audit.scoreboard import score_dataset
    from geoentropy_ros.datasets.formats import open_dataset

    report = score_dataset(open_dataset(path)).report()
    if not report.phases or any(math.isnan(sum(phase.interval)) for phase in report.phases):
        raise UserError(f"{path} gives no band, since it has no interval. {report.note}")
    return Target(
        str(path),
        tuple(Band(*phase.interval) for phase in report.phases),
        tuple(phase.name for phase in report.phases),
        report.settings.frame or "",
        report.settings.waypoints,
    )
