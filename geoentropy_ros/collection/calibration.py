"""A gripper's range, from a few cycles that end with it open."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from geoentropy_ros.episodes.profile import GripperSource
from geoentropy_ros.sensing.health import Finding, Level

_MIN_STROKE = 1e-3  # of the profile's range, which may be in other units altogether
_MIN_VISIT_SAMPLES = 5  # at one end; a sensor's flicker between two counts is shorter
_TOLERANCE = 0.1  # of the range


@dataclass(frozen=True)
class GripperRange:
    open: float
    closed: float
    cycles: int


def measure_range(source: GripperSource, closures: np.ndarray) -> GripperRange | None:
    """The ends that were reached, of which the last is the open one. None without a cycle."""
    readings, shortest = source.reading(closures), 1
    if not source.on_change:
        shortest = _MIN_VISIT_SAMPLES
        if len(readings) < shortest:
            return None
        readings = np.median(sliding_window_view(readings, shortest), axis=1)  # without spikes
    stroke = float(np.ptp(readings)) if len(readings) else 0.0
    if stroke < _MIN_STROKE * abs(source.closed - source.open):
        return None
    share = (readings - readings.min()) / stroke
    at_an_end = np.abs(share - 0.5) > 0.25
    is_high = share[at_an_end] > 0.5
    visits = np.split(readings[at_an_end], np.flatnonzero(np.diff(is_high)) + 1)
    if np.median([len(visit) for visit in visits]) < 2 * shortest - 1:
        return None
    toward_open, toward_closed = (np.max, np.min) if is_high[-1] else (np.min, np.max)
    opened, closed = visits[::-2], visits[-2::-2]
    digits = 3 - math.floor(math.log10(stroke))
    return GripperRange(
        open=round(float(np.median([toward_open(visit) for visit in opened])), digits) + 0.0,
        closed=round(float(np.median([toward_closed(visit) for visit in closed])), digits) + 0.0,
        cycles=len(closed),
    )


def check_range(name: str, source: GripperSource, measured: GripperRange | None) -> Finding:
    name = f"{name} range"
    if measured is None:
        return Finding(name, Level.WARNING, "not measured: it was not closed and opened again.")
    text = f"{measured.open:g} open to {measured.closed:g} closed in {measured.cycles} cycle(s)"
    tolerance = _TOLERANCE * abs(measured.closed - measured.open)
    if max(abs(measured.open - source.open), abs(measured.closed - source.closed)) <= tolerance:
        return Finding(name, Level.OK, f"{text}, as the profile says")
    text += f", but the profile says {source.open:g} to {source.closed:g}. "
    if (measured.closed - measured.open) * (source.closed - source.open) < 0:
        text += "That is the other way round. "
    remedy = "If it closed on nothing and ended open, put the measured range in the profile."
    return Finding(name, Level.WARNING, text + remedy)
