"""Plain lines, one per change, for a pipe or a log."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.console import Console

from geoentropy_ros.display import advice, wording
from geoentropy_ros.display.board import Activity, Board
from geoentropy_ros.text import printable

if TYPE_CHECKING:
    from geoentropy_ros.msg import Entropy, Guidance, PhaseEntropy


class Lines:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._shown = Board()

    def show(self, board: Board) -> None:
        for line in changes(self._shown, board):
            self._console.out(printable(line), highlight=False)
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
    if new.guidance and new.guidance is not old.guidance:
        said = _guidance(old.guidance, new.dataset) if old.guidance else []
        yield from (line for line in _guidance(new.guidance, new.dataset) if line not in said)
    if new.verdict and new.verdict is not old.verdict:
        yield ("ATTENTION: " if new.verdict.attention else "") + new.verdict.text
    told = set(map(wording.without_figures, old.problems))
    yield from (f"PROBLEM: {p}" for p in new.problems if wording.without_figures(p) not in told)
    if old.problems and not new.problems:
        yield "All problems are gone."


def _activity_changes(old: Activity | None, new: Activity) -> Iterator[str]:
    if old is None or old.session != new.session:
        yield new.session
    if new.recording and not (old and old.recording and old.episode == new.episode):
        yield f"Recording episode {new.episode}"
    elif not new.recording and (old is None or old.recording):
        yield f"Not recording; next is episode {new.episode}"
    if new.prompt and (old is None or _gist(old.prompt) != _gist(new.prompt)):
        yield new.prompt


def _gist(prompt: str) -> str:
    """Without what is in brackets, such as the distance of a moving arm."""
    return re.sub(r" \(.*?\)", "", prompt)


def _guidance(guidance: Guidance, dataset: str) -> list[str]:
    phases = [
        f"{phase.name}: {phase.advice.upper()}, band {wording.interval(phase.band)}, "
        + ": ".join(filter(None, [advice.to_go(phase), phase.note]))
        for phase in guidance.phases
    ]
    operators = [
        f"{name}: " + ", ".join(f"{s.phase} {wording.number(s.h_g_corrected)}" for s in scores)
        for name, scores in advice.by_operator(guidance).items()
    ]
    lines = [
        "Advice | " + " | ".join(phases) if phases else "",
        advice.curation(guidance, dataset),
        "Corrected H_G by operator | " + " | ".join(operators) if operators else "",
        *(f"ATTENTION: {words}" for words in advice.other_routes(guidance)),
    ]
    return [line for line in lines if line]


def _score(entropy: Entropy) -> str:
    parts = [f"{_values(entropy)}, {wording.frame(entropy.frame)}, {wording.counts(entropy)}"]
    parts += [f"{phase.name}: {_values(phase)}, n {phase.n}" for phase in entropy.phases]
    return " | ".join(parts + wording.notes(entropy))


def _values(score: Entropy | PhaseEntropy) -> str:
    return (
        f"H_G {wording.number(score.h_g)}, corrected {wording.number(score.h_g_corrected)} "
        f"[{wording.interval(score.interval)}], straight {wording.number(score.straight_line_h_g)}"
    )
