"""Which phases a data set has, which frame it is scored in, and which episodes count."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from geoentropy_ros.audit.summary import EpisodeSummary
from geoentropy_ros.episodes.settings import EventKind, Frame, Settings

_PHASE_NAMES = {"close": "pick", "open": "place", "pause": "move"}
_NO_ORIENTATION = "{0} has no {1} orientation, which the {1} frame needs"
_EVENTS_OFF = "Events are off, so each whole motion is one phase."
_NO_EVENTS = (
    "No gripper events were found, so each whole motion is one phase. "
    "--events pauses cuts at pauses and sharp turns instead."
)


@dataclass(frozen=True)
class Selection:
    events: tuple[EventKind, ...] | None  # None until an episode or the settings tell
    frame: Frame
    names: tuple[str, ...]  # of the phases
    reasons: tuple[str | None, ...]  # per episode: why it does not count
    scored: tuple[EpisodeSummary, ...]
    notes: tuple[str, ...]


def select(episodes: Sequence[EpisodeSummary], settings: Settings) -> Selection:
    """Apply the rules of docs/audit.md. The order of the episodes plays no part in them."""
    events = _commonest_events(episodes) if settings.events is None else settings.events
    reasons = [_fault(episode, events) for episode in episodes]
    complete = [episode for episode, reason in zip(episodes, reasons, strict=True) if not reason]
    with_target = sum("target" in episode.frames for episode in complete)
    frame = settings.frame or ("target" if 2 * with_target > len(complete) else "base")
    no_orientation = _NO_ORIENTATION.format("it", frame)
    reasons = [
        reason or (None if frame in episode.frames else no_orientation)
        for episode, reason in zip(episodes, reasons, strict=True)
    ]
    scored = tuple(episode for episode in complete if frame in episode.frames)
    names = () if events is None else phase_names(events, settings)

    notes = []
    if complete and not scored:
        notes.append(f"No episode counts: {_NO_ORIENTATION.format('the data set', frame)}.")
    elif not scored:
        notes.append(_why_none_is_complete(Counter(map(str, reasons))))
    if events == ():
        notes.append(_NO_EVENTS if settings.events is None else _EVENTS_OFF)
    if events and settings.cut_at == "pauses":
        notes.append(
            f"Motions are cut at pauses and sharp turns, into {_parts(events)} matched by order."
        )
    if settings.frame is None and 0 < with_target < len(complete):
        notes.append(
            f"{with_target} of {len(complete)} complete episodes have a target orientation, "
            f"so the {frame} frame is used."
        )
    if names and settings.phase_names and len(settings.phase_names) != len(names):
        notes.append(f"phase_names has {len(settings.phase_names)} for {len(names)} phases.")
    return Selection(events, frame, names, tuple(reasons), scored, tuple(notes))


def phase_names(events: tuple[EventKind, ...], settings: Settings) -> tuple[str, ...]:
    names = []
    for index, kind in enumerate(events):
        turn = events[: index + 1].count(kind)
        names.append(_PHASE_NAMES[kind] + (f" {turn}" if turn > 1 else ""))
    names = names or ["motion"]
    given = (settings.phase_names or ())[: len(names)]
    return (*given, *names[len(given) :])


def _commonest_events(episodes: Sequence[EpisodeSummary]) -> tuple[EventKind, ...] | None:
    usable = [episode for episode in episodes if episode.success and episode.transits]
    if not usable:
        return None
    counts = Counter(episode.events for episode in usable if episode.events)
    return max(counts, key=lambda events: (counts[events], len(events), events), default=())


def _parts(events: tuple[EventKind, ...]) -> str:
    return f"{len(events)} part{'' if len(events) == 1 else 's'}"


def _why_none_is_complete(reasons: Counter[str]) -> str:
    if not reasons:
        return "There are no episodes yet."
    reason = max(sorted(reasons), key=reasons.__getitem__)
    share = f"{reasons[reason]} of {reasons.total()}"
    return f"No episode counts. The commonest reason ({share}): {reason.rstrip('.')}."


def _fault(episode: EpisodeSummary, events: tuple[EventKind, ...] | None) -> str | None:
    if episode.unreadable is not None:
        return f"it cannot be read: {episode.unreadable}"
    if not episode.success:
        return "it is marked as failed"
    if not episode.transits:
        return "it has no valid pose"
    if episode.events != events and "pause" in episode.events:
        parts = _parts(episode.events)
        return f"it has {parts} between pauses and turns, and the task has {len(events or ())}"
    if episode.events != events:
        found = f"the gripper events {'-'.join(episode.events)}" if episode.events else None
        return f"it has {found or 'no gripper events'}, and the task has {'-'.join(events or ())}"
    if all(transit.left_out for transit in episode.transits):
        return "each of its transits ends too near its start to give a scale"
    return None
