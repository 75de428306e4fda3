"""The columns of the plain table format, and what people write in their cells."""

import re
from contextlib import suppress
from datetime import datetime, timezone
from functools import lru_cache

from geoentropy_ros.errors import UserError

XYZ = ("x", "y", "z")
QUATERNION = ("qx", "qy", "qz", "qw")
# Columns that are present together or not at all.
GROUPS = [
    tuple(prefix + name for name in group)
    for prefix in ("", "target_", "cmd_")
    for group in (XYZ, QUATERNION)
]
GRIPPERS = ("gripper_closed", "cmd_gripper_closed")
OPENINGS = ("gripper_open", "cmd_gripper_open")  # in any unit; they become the above
EXTRAS = "geoentropy"  # the format's version and the settings, in the first row of our exports
# Read as text; all others are numbers.
LABELS = ("episode", "operator", "task", "success", "recorded_at", EXTRAS, "placement")
REQUIRED = ("t", *XYZ)
NAMES = ("t", *(name for group in GROUPS for name in group), *GRIPPERS, *OPENINGS, *LABELS)

BLANKS = ("", "NA", "N/A", "#N/A", "n/a", "null", "NULL", "None", "-")
_YES_NO = {"true": 1.0, "yes": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "n": 0.0}
_STATES = {"closed": 1.0, "close": 1.0, "open": 0.0, "opened": 0.0}
_WORDS = {
    **dict.fromkeys(GRIPPERS, _YES_NO | _STATES),
    **dict.fromkeys(OPENINGS, _YES_NO | {word: 1 - value for word, value in _STATES.items()}),
    "success": _YES_NO | {"success": 1.0, "ok": 1.0, "failure": 0.0, "failed": 0.0, "fail": 0.0},
}
_WHOLE_NUMBER = re.compile(r"\d+[.,]0*|\d[.,]\d+[eE]\+0\d")
_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y")
_TIME = re.compile(
    r"(?:(.{8,12})[T ])?(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)"
    r" ?(?:Z|UTC|([+-])(\d\d):?(\d\d)?)?"
)


def parse_number(name: str, cell: str, decimal_mark: str) -> float | None:
    """The value of a cell in column `name`, or None for a blank one."""
    cell = cell.strip()
    if cell in BLANKS:
        return None
    other_mark = "." if decimal_mark == "," else ","
    try:
        if other_mark not in cell and "_" not in cell:
            return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        pass
    if (value := _WORDS.get(name, {}).get(cell.lower())) is not None:
        return value
    if name == "t" and (value := _parse_time(cell)) is not None:
        return value
    example = f"0{decimal_mark}25"
    remedy = {
        "t": f"seconds such as {example}, or a time such as 2025-03-14T09:30:00.25",
        "success": "1 or 0, true or false, or yes or no",
        **dict.fromkeys(GRIPPERS, f"open, closed or a number such as {example}"),
    }.get(name, f"a number such as {example}")
    raise UserError(f"{name} is {shown(cell)}. Write {remedy}.")


def _parse_time(cell: str) -> float | None:
    """Seconds since 1970 of a date and time, or since midnight of a time of day."""
    if not (match := _TIME.fullmatch(cell)):
        return None
    day, hour, minute, second, sign, zone_hours, zone_minutes = match.groups()
    midnights = _midnights(day) if day else {0.0}
    if len(midnights) > 1:
        raise UserError(f"t is {shown(cell)}, with day or month first. Write dates as 2025-03-14.")
    if not midnights:
        return None
    zone_s = 3600 * int(zone_hours or 0) + 60 * int(zone_minutes or 0)
    clock_s = 3600 * int(hour) + 60 * int(minute) + float(second.replace(",", "."))
    return min(midnights) + clock_s + (zone_s if sign == "-" else -zone_s)


@lru_cache
def _midnights(day: str) -> set[float]:
    """The start of each day that a date can mean."""
    found = set()
    for spelling in _DATES:
        with suppress(ValueError):
            found.add(datetime.strptime(day, spelling).replace(tzinfo=timezone.utc).timestamp())
    return found


def parse_label(name: str, cell: str) -> str:
    """A cell's text. Spreadsheets and data frames write episode 3 as 3.0."""
    cell = cell.strip()
    if "\N{REPLACEMENT CHARACTER}" in cell:
        raise UserError(f"{name} is {shown(cell)}, which is not UTF-8. Save the file as UTF-8.")
    if cell.startswith("'") and _needs_escape(cell[1:]):
        return cell[1:]
    if name == "episode" and _WHOLE_NUMBER.fullmatch(cell):
        return f"{float(cell.replace(',', '.')):.17g}"
    return "" if name != "episode" and cell in BLANKS else cell


def label_cell(text: str) -> str:
    """A text on one line, so that `parse_label` gives it back and no spreadsheet computes it."""
    text = " ".join(text.replace("\N{REPLACEMENT CHARACTER}", "?").replace("\0", "?").split())
    return f"'{text}" if _needs_escape(text) else text


def _needs_escape(text: str) -> bool:
    text = text.lstrip("'")
    is_marked = text.startswith(("=", "+", "-", "@", "#", '"'))
    return is_marked or text in BLANKS[1:] or bool(_WHOLE_NUMBER.fullmatch(text))


def is_state(cell: str) -> bool:
    """Whether a gripper's cell is a word that says which way it is."""
    return cell.strip().lower() in _STATES


def shown(cell: str) -> str:
    """A cell as it is quoted in a message."""
    return repr(cell if len(cell) <= 40 else cell[:40] + "...")
