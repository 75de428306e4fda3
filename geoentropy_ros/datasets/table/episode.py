"""Making an episode of its rows in a table, and refusing values that would be misread."""

from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

import numpy as np

from geoentropy_ros.datasets.channels.gripper import MAX_OVERSHOOT
from geoentropy_ros.datasets.table.columns import QUATERNION, XYZ, parse_number
from geoentropy_ros.datasets.table.header import Header
from geoentropy_ros.datasets.table.rows import Rows
from geoentropy_ros.episodes.episode import Episode, GripperTrack, PoseTrack
from geoentropy_ros.errors import UserError

_MAX_TRAVEL_M = 5.0  # along one axis; more is millimetres or centimetres
_MAX_PERIOD_S = 1.5  # between poses; more is milliseconds or less
_MIN_PERIOD_S = 2e-5  # less is days, as a spreadsheet counts them
_MAX_DISORDER_S = 1.0  # a stamp that is further behind the one before begins another recording
_EPOCH_RANGE_S = (1e9, 4e9)  # the years 2001 to 2096


@dataclass(frozen=True, eq=False)
class EpisodeRows:
    path: Path
    header: Header
    table: Rows
    rows: np.ndarray  # this episode's, ascending
    fault_row: int | None  # the first damaged one

    def load(self, episode_id: str) -> Episode:
        if self.fault_row is not None:
            raise self.error(self.fault_row, self.table.faults[self.fault_row])
        return _Reader(self).episode(episode_id)

    def error(self, row: int, problem: str) -> UserError:
        return UserError(f"{self.path}, line {self.table.lines[row]}: {problem}")


class _Reader:
    """One loading of an episode, which gathers notes as it goes."""

    def __init__(self, source: EpisodeRows) -> None:
        self.table, self.rows, self.error = source.table, source.rows, source.error
        self.scales, self.decimal_mark = source.header.scales, source.header.decimal_mark
        self.notes: list[str] = []
        t = self._values("t", self.rows)
        if not len(t := t[np.isfinite(t)]):
            raise self.error(self.rows[0], "the episode has no time. Fill in t.")
        self.start = float(t.min())

    def episode(self, episode_id: str) -> Episode:
        pose = self._pose("")
        if pose is None:
            raise self.error(self.rows[0], "the episode has no position. Fill in x, y and z.")
        self._check_period(pose.t)
        return Episode(
            episode_id,
            pose,
            gripper=self._gripper("gripper_closed"),
            target=self._pose("target_"),
            commanded_pose=self._pose("cmd_"),
            commanded_gripper=self._gripper("cmd_gripper_closed"),
            success=self._success(),
            operator=self._label("operator")[0],
            placement=self._label("placement")[0],
            task=self._label("task")[0],
            recorded_at=self._date(),
            notes=tuple(self.notes),
        )

    def _values(self, name: str, rows: np.ndarray) -> np.ndarray:
        values = self.table.numbers[name][rows]
        return values * self.scales[name] if name in self.scales else values

    def _is_used(self, name: str) -> bool:
        blank = self.table.blanks.get(name)
        return name in self.table.numbers and (blank is None or not blank[self.rows].all())

    def _samples(self, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The rows in which all of `names` are filled in, and their times."""
        rows = self.rows
        if blanks := [self.table.blanks[name][rows] for name in names if name in self.table.blanks]:
            count = np.sum(blanks, axis=0)
            if len(partial := rows[(count > 0) & (count < len(names))]):
                self.notes.append(
                    f"left out rows with only some of {', '.join(names)}: {len(partial)}, "
                    f"from line {self.table.lines[partial[0]]}"
                )
            rows = rows[count == 0]
        stamps = self._values("t", rows)
        self._check_order(rows, stamps)
        t = stamps - self.start
        # Seconds since 1970 resolve 0.2 microseconds, and what lies below is rounding noise.
        return rows, np.round(t, 6) if self.start > _EPOCH_RANGE_S[0] else t

    def _pose(self, prefix: str) -> PoseTrack | None:
        position, quaternion = (
            names if any(map(self._is_used, names)) else []
            for names in ([prefix + name for name in group] for group in (XYZ, QUATERNION))
        )
        if not position and not (quaternion and prefix == "target_"):
            return None
        rows, t = self._samples(position + quaternion)
        if not len(rows):
            names = ", ".join(position + quaternion)
            raise self.error(
                self.rows[0], f"no row of the episode has all of {names}. Fill them in."
            )
        positions = self._stack(position, rows) if position else np.zeros((len(rows), 3))
        self._check_travel(position, rows, positions)
        return PoseTrack(t, positions, self._stack(quaternion, rows) if quaternion else None)

    def _stack(self, names: list[str], rows: np.ndarray) -> np.ndarray:
        return np.column_stack([self._values(name, rows) for name in names])

    def _gripper(self, name: str) -> GripperTrack | None:
        if not self._is_used(name):
            return None
        rows, t = self._samples([name])
        closure = self._values(name, rows)
        outside = (np.abs(closure - 0.5) > 0.5 + MAX_OVERSHOOT) & np.isfinite(closure)
        if outside.any():
            raise self.error(
                rows[outside][0],
                f"{name} is {closure[outside][0]:g}. Scale it to run from 0 (open) to 1 (closed), "
                f"or have that done: add --column {name}={name} if a greater value is more "
                f"closed, or --column {name.replace('closed', 'open')}={name} if it is a width.",
            )
        return GripperTrack(t, closure)

    def _label(self, name: str) -> tuple[str, int]:
        """The last text in a column, and its row."""
        if (labels := self.table.labels.get(name)) is None:
            return "", 0
        codes = labels.codes[self.rows]
        changes = np.flatnonzero(np.r_[True, codes[1:] != codes[:-1]])
        texts = [(labels.texts[codes[i]], self.rows[i]) for i in changes]
        texts = [(text, row) for text, row in texts if text]
        if len({text.lower() for text, _ in texts}) > 1:
            self.notes.append(f"{name} changes within the episode; took its last value")
        return texts[-1] if texts else ("", 0)

    def _date(self) -> datetime | None:
        text, start = self._label("recorded_at")[0], self.start
        try:
            start = parse_number("t", text, self.decimal_mark) or start
        except UserError:
            self.notes.append("ignored recorded_at, which is not like 2025-03-14T09:30:00Z")
        is_dated = _EPOCH_RANGE_S[0] < start < _EPOCH_RANGE_S[1]
        return datetime.fromtimestamp(start, timezone.utc) if is_dated else None

    def _success(self) -> bool:
        text, row = self._label("success")
        try:
            value = parse_number("success", text, self.decimal_mark)
        except UserError as error:
            raise self.error(row, str(error)) from None
        if value not in (None, 0, 1):
            raise self.error(row, f"success is {text}. Write 1 or 0.")
        return value != 0

    def _check_order(self, rows: np.ndarray, stamps: np.ndarray) -> None:
        """Cleaning sorts late samples, but sorting two recordings would shuffle them together."""
        if (stamps[1:] >= stamps[:-1]).all():
            return
        rows, stamps = rows[np.isfinite(stamps)], stamps[np.isfinite(stamps)]
        steps = np.diff(stamps)
        if (steps <= 0).all():  # newest first
            return
        back_at_start = (steps < 0) & (stamps[1:] <= stamps[0]) & (np.arange(len(steps)) > 1)
        if len(restarts := np.flatnonzero((steps < -_MAX_DISORDER_S) | back_at_start)):
            i = restarts[0]
            raise self.error(
                rows[i + 1],
                f"t goes back from {stamps[i]:.15g} to {stamps[i + 1]:.15g} within an episode. "
                "Give each recording its own value in an episode column, or sort the rows by time.",
            )

    def _check_period(self, t: np.ndarray) -> None:
        steps = np.diff(np.sort(t[np.isfinite(t)]))
        steps, count = steps[steps > 0], len(steps)
        if len(steps) < count / 4:
            problem = f"t has only {len(steps) + 1} different values in {count + 1} poses"
            raise self.error(self.rows[0], f"{problem}. Save it with more decimals.")
        if "t" in self.scales or not len(steps):
            return
        period = np.sort(steps)[len(steps) // 2]
        if period > _MAX_PERIOD_S:
            raise self.error(
                self.rows[0],
                f"t rises by {period:g} from pose to pose, too much for seconds. "
                "State its unit in the header: 't [ms]', 't [us]', 't [ns]' or 't [s]'.",
            )
        if period < _MIN_PERIOD_S:
            problem = f"t rises by {period:.2g} from pose to pose, too little for seconds"
            raise self.error(self.rows[0], f"{problem}. If it counts days, multiply it by 86400.")
        if period == 1:
            self.notes.append("t rises by 1 from pose to pose, and was taken as seconds")

    def _check_travel(self, names: list[str], rows: np.ndarray, positions: np.ndarray) -> None:
        for name, values in zip(names, positions.T, strict=False):
            if name in self.scales or values.max() <= values.min() + _MAX_TRAVEL_M:
                continue
            # A few wild samples are a tracking fault, and say nothing about the unit.
            values = np.sort(values[np.isfinite(values)])
            values = values[len(values) // 10 : len(values) - len(values) // 10]
            if len(values) and values[-1] > values[0] + _MAX_TRAVEL_M:
                raise self.error(
                    rows[0],
                    f"{name} runs from {values[0]:g} to {values[-1]:g}, too far for metres. State "
                    f"each position's unit in the header, as in '{name} [mm]' (or cm, or m).",
                )
