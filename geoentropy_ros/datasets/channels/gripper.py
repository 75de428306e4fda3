"""From a gripper's readings, in any unit and either direction, to its closure."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from geoentropy_ros.datasets.channels.selection import (
    GRIPPERS,
    Channel,
    Roles,
    Values,
    gather,
    spelled,
)
from geoentropy_ros.errors import UserError

MAX_WIDTH_M = 0.15  # of a gripper's opening
MAX_OVERSHOOT = 0.1  # of a closure, beyond 0 or 1
_LEAST_TRAVEL, _LEAST_TRAVEL_SHARE = 1e-3, 0.1  # less is noise on a gripper at rest
_LEAST_CORRELATION = 0.3  # of a reading with its command


class Stroke(NamedTuple):
    open: float
    closed: float

    def closure(self, readings: np.ndarray) -> np.ndarray:
        return (readings - self.open) / (self.closed - self.open)

    def reversed(self) -> "Stroke":
        return Stroke(self.closed, self.open)

    def __str__(self) -> str:
        return f"{self.open:.4g} is open and {self.closed:.4g} closed"


def rising_stroke(readings: np.ndarray) -> Stroke | None:
    """The range of all readings, as if the greatest were closed, or None if they never move."""
    if not len(readings := np.sort(readings[np.isfinite(readings)])):
        return None
    spikes = min(len(readings) // 500, 10)
    low, high = float(readings[spikes]), float(readings[-1 - spikes])
    if high - low < max(_LEAST_TRAVEL, _LEAST_TRAVEL_SHARE * max(abs(low), abs(high))):
        return None
    is_share = low >= -MAX_OVERSHOOT and low + 0.5 < high <= 1 + MAX_OVERSHOOT
    return Stroke(0.0, 1.0) if is_share else Stroke(low, high)


@dataclass
class Signal:
    """A gripper's reading, or its command."""

    channels: Sequence[Channel]  # one, or the distances of two fingers from their middle
    rising: Stroke
    opens_low: bool | None  # None while that is unknown
    stated: bool  # by the user
    guess: tuple[str, str] | None = None  # see `Dataset.gripper_guess`

    @property
    def stroke(self) -> Stroke:
        return self.rising if self.opens_low else self.rising.reversed()

    def closure(self, values: Values) -> np.ndarray:
        return self.stroke.closure(_readings(values, self.channels))

    def correlation(self, other: "Signal", values: Values) -> float:
        pair = np.array([_readings(values, signal.channels) for signal in (self, other)])
        with np.errstate(all="ignore"):
            return float(np.nan_to_num(np.corrcoef(pair[:, np.isfinite(pair).all(axis=0)])[0, 1]))


def settle_grippers(
    roles: Roles, stated: Collection[str], episodes: Sequence[Values], joined: Values
) -> tuple[dict[str, Signal], list[str]]:
    """The signal of each gripper track, with its direction settled, and notes on that."""
    reading, command = (_signal(roles, prefix, stated, joined) for prefix in ("", "cmd_"))
    notes = []
    if not reading:
        if not command:
            return {}, ["found no gripper that moves; name one with --column 'gripper=KEY[I]'"]
        reading = command
        notes.append("no measured gripper moves, so its command stands in for it")
    together = command.correlation(reading, joined) if command else 0.0
    if command and abs(together) < _LEAST_CORRELATION and not command.stated:
        notes.append(f"left out {spelled(command.channels)}: the gripper does not follow it")
        command = None
    if reading.opens_low is None:
        if command and command.opens_low is not None:
            reading.opens_low = command.opens_low == (together > 0)
        else:
            notes.append(_orient_by_start(reading, episodes))
    if not command:
        return {"gripper": reading}, notes
    if command.opens_low is None:
        command.opens_low = reading.opens_low == (together > 0)
    return {"gripper": reading, "commanded_gripper": command}, notes


def _readings(values: Values, channels: Sequence[Channel]) -> np.ndarray:
    readings = gather(values, channels)
    return np.abs(readings).sum(axis=1) if len(channels) == 2 else readings[:, 0]


def _signal(roles: Roles, prefix: str, stated: Collection[str], values: Values) -> Signal | None:
    if not (kind := next((kind for kind in GRIPPERS if prefix + kind in roles), None)):
        return None
    channels = roles[prefix + kind]
    fingers = len(channels) == 2 and np.nanquantile(_readings(values, channels), 0.99) < MAX_WIDTH_M
    channels = channels if fingers else channels[:1]
    opens_low = {"gripper_closed": True, "gripper_open": False}.get(
        kind, False if fingers else None
    )
    rising = rising_stroke(_readings(values, channels))
    return Signal(channels, rising, opens_low, prefix + kind in stated) if rising else None


def _orient_by_start(signal: Signal, episodes: Sequence[Values]) -> str:
    """Take as open the end at which nearly all episodes start, since a hand starts empty."""
    closures = [signal.rising.closure(_readings(values, signal.channels)) for values in episodes]
    # A simulated gripper may take its first moments to open from halfway.
    starts = np.array([np.median(closure[: len(closure) // 10 + 1]) for closure in closures])
    low, high, where = np.mean(starts < 0.3), np.mean(starts > 0.7), spelled(signal.channels)
    ways = [f"--column 'gripper_{way}={where}'" for way in ("closed", "open")]
    if max(low, high) < 0.9:
        raise UserError(
            f"Nothing shows which end of the gripper {where} is open. If a greater reading is "
            f"more closed, add {ways[0]}, and if it is more open, {ways[1]}."
        )
    signal.opens_low = bool(low > high)
    signal.guess = ways[not signal.opens_low], ways[signal.opens_low]
    return (
        f"took the gripper to start open, so that {signal.stroke}; "
        f"if it starts closed, add {signal.guess[1]}"
    )
