"""Plain lines, one per change, for a pipe or a log."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.console import Console

from geoentropy_ros.display import wording
from geoentropy_ros.display.board import Activity, Board

if TYPE_CHECKING:
    from geoentropy_ros.msg import Entropy, PhaseEntropy


class Lines:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._shown = Board()

    def show(self, board: Board) -> None:
        for line in changes(self._shown, board):
            self._console.out(wording.printable(line), highlight=False)
        self._shown = board

    def close(self) -> None:
        """Every line is out already."""


def changes(old: Board, new: Board) -> Iterator[str]:
    if new.activity:
        yield from _activity_changes(old.activity, new.activity)
    for transit in new.transits:
        if not any(transit is known for known in old.transits):
            yield f"Episode {transit.episode}, {wording.provisional(transit, new.score_frame)}"
    if new.entropy and new.entropy is not old.entropy:
        yield _score(new.entropy)
    if new.verdict and new.verdict is not old.verdict:
        yield ("ATTENTION: " if new.verdict.attention else "") + new.verdict.text
    yield from (f"PROBLEM: {problem}" for problem in new.problems if problem not in old.problems)
    if old.problems and not new.problems:
        yield "All problems are gone."


def _activity_changes(old: Activity | None, new: Activity) -> Iterator[str]:
    if old is None or old.session != new.session:
        yield new.session
    if new.recording and not (old and old.recording and old.episode == new.episode):
        yield f"Recording episode {new.episode}"
    elif not new.recording and (old is None or old.recording):
        yield f"Not recording; next is episode {new.episode}"


def _score(entropy: Entropy) -> str:
    parts = [f"{_values(entropy)}, {wording.frame(entropy.frame)}, {wording.counts(entropy)}"]
    parts += [f"{phase.name}: {_values(phase)}, n {phase.n}" for phase in entropy.phases]
    return " | ".join(parts + wording.notes(entropy))


def _values(score: Entropy | PhaseEntropy) -> str:
    return (
        f"H_G {wording.number(score.h_g)}, corrected {wording.number(score.h_g_corrected)} "
        f"[{wording.interval(score.interval)}], straight {wording.number(score.straight_line_h_g)}"
    )
