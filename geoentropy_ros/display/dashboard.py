"""The full-screen dashboard: state in colour, H_G in big digits, then the details."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rich.color import Color
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.live import Live
from rich.padding import Padding
from rich.segment import Segment, SegmentLines
from rich.style import Style
from rich.table import Column, Table
from rich.text import Text

from geoentropy_ros.display import advice, digits, wording
from geoentropy_ros.display.board import Board
from geoentropy_ros.display.curve import curve
from geoentropy_ros.display.painter import Painter
from geoentropy_ros.text import printable

if TYPE_CHECKING:
    from geoentropy_ros.msg import Entropy, Guidance, PhaseEntropy, Verdict

# Colours by number look the same under every terminal theme.
RED = "bold color(231) on color(160)"
GREEN = "bold color(231) on color(28)"
AMBER = "bold color(16) on color(220)"
GREY = "bold color(231) on color(240)"

MARGIN = (0, 1)
CAPTION_LINES = 2  # around the big digits
MIN_CURVE_WIDTH = 36
BIG_ADVICE_WIDTH = 106


class Dashboard:
    """Takes over the terminal until closed, and leaves the last scores behind."""

    def __init__(self, console: Console) -> None:
        self._board = Board()
        self._live = Live(console=console, screen=True, auto_refresh=False, redirect_stdout=False)
        self._live.start()
        self._painter = Painter()

    def show(self, board: Board) -> None:
        self._board = board
        self._painter.request(self._draw)

    def close(self) -> None:
        self._painter.close()
        with suppress(OSError):  # the terminal's window was closed
            self._live.stop()
            self._live.console.print(summary(self._board))

    def _draw(self) -> None:
        self._live.update(Page(self._board), refresh=True)


@dataclass(frozen=True)
class Page:
    """One screenful. The headline and the curve get the lines that the other parts leave."""

    board: Board

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        board, height = self.board, options.height or console.height
        free = height - digits.HEIGHT - CAPTION_LINES

        def take(part: RenderableType, most: int) -> list[list[Segment]]:
            nonlocal free
            lines = console.render_lines(part, options.reset_height())
            room = max(min(most, free), 0)
            if len(lines) > room > 0:
                more = Text(f" … {len(lines) - room + 1} more lines", "dim", no_wrap=True)
                lines[room - 1 :] = console.render_lines(more, options.reset_height())
            free -= len(lines[:room])
            return lines[:room]

        # In order of importance, since a small terminal runs out of lines.
        state = take(_state(board, tall=height >= 20), 3)
        problems = take(_problems(board.problems), height // 4)
        verdict = take(_verdict(board.verdict), 3)
        guidance = take(_advice(board, options.max_width, height), height // 2)
        prompt = take(_prompt(board), 2)
        routes = take(_other_routes(board.guidance), 2)
        transit = take(Padding(_transit(board), MARGIN), 2)
        scores = take(Padding(_scores(board.entropy), MARGIN), height)
        operators = take(_operators(board.guidance), height // 4)
        session = take(Padding(_session(board), MARGIN), 1)
        gap, second_gap = take(Text(), 1), take(Text(), 1)
        size = (options.max_width - 2 * MARGIN[1], digits.HEIGHT + CAPTION_LINES + free)
        headline = console.render_lines(
            Padding(_headline(board, *size), MARGIN), options.update_height(max(size[1], 0))
        )
        parts = [state, problems, gap, headline, guidance, scores, operators, routes, second_gap]
        parts += [transit, verdict, prompt, session]
        yield SegmentLines([line for part in parts for line in part], new_lines=True)


def summary(board: Board) -> RenderableType:
    """What stays in the terminal after the dashboard."""
    if board.entropy is None:
        return Text("No score was received.")
    title = _text(f"H_G, {wording.frame(board.score_frame)}, {wording.counts(board.entropy)}")
    return Group(title, _scores(board.entropy), _advice(board))


def _text(text: str, style: str = "") -> Text:
    """The only way in for what a message says: no markup, no control characters."""
    return Text(printable(text), style)


def _one_line(text: Text) -> Text:
    text.no_wrap, text.overflow = True, "ellipsis"
    return text


def _state(board: Board, tall: bool) -> RenderableType:
    activity = board.activity
    if activity is None:
        words, style = ("NO COLLECTOR", AMBER) if board.silent else ("WAITING FOR COLLECTOR", GREY)
    elif activity.recording:
        minutes, seconds = divmod(activity.seconds, 60)
        words, style = f"● RECORDING    episode {activity.episode}    {minutes}:{seconds:02}", RED
    else:
        words = f"NOT RECORDING    next is episode {activity.episode}"
        style = AMBER if activity.problems else GREY
    line = _one_line(_text(words))
    line.justify = "center"
    return Padding(line, (int(tall), 1), style=style)


def _problems(problems: Iterable[str]) -> RenderableType:
    return Group(*(Padding(_text(f"! {problem}"), MARGIN, style=AMBER) for problem in problems))


def _headline(board: Board, width: int, height: int) -> RenderableType:
    entropy = board.entropy
    number = wording.number(entropy.h_g) if entropy else wording.UNDEFINED
    # Sized for a number with a sign, so that the layout holds still as the score changes.
    columns = _width(digits.big_number(max("-0.00", number, key=len)))
    scale = max(min((height - CAPTION_LINES) // digits.HEIGHT, width // 2 // columns), 1)
    title = f"H_G, {wording.frame(entropy.frame)}" if entropy else "H_G"
    score = Group(
        _one_line(_text(title, "bold")),
        digits.big_number(number, scale),
        _one_line(_text(wording.counts(entropy) if entropy else "no score yet")),
    )
    score_width = columns * scale + 2
    if width - score_width < MIN_CURVE_WIDTH:
        return score
    grid = Table.grid(
        Column(width=score_width, vertical="middle"), Column(width=width - score_width)
    )
    grid.add_row(score, curve(board.history, width - score_width, height, board.band))
    return grid


def _width(text: Text) -> int:
    return text.split()[0].cell_len


def _scores(entropy: Entropy | None) -> RenderableType:
    if entropy is None:
        return Group()
    headers = ["n", "H_G", "corrected", "90% interval", "straight", "op. share"]
    table = _table("phase", headers)
    for phase in entropy.phases:
        table.add_row(_text(phase.name, "bold"), str(phase.n), *_values(phase))
    if len(entropy.phases) != 1:
        table.add_row("all", str(sum(phase.n for phase in entropy.phases)), *_values(entropy))
    return Group(table, *(_text(note, "italic") for note in wording.notes(entropy)))


def _table(first: str, headers: Iterable[str]) -> Table:
    return Table(
        Column(first, no_wrap=True, max_width=12),  # leaves the numbers whole at 80 columns
        *(Column(_text(header), justify="right", no_wrap=True) for header in headers),
        box=None,
        header_style="dim",
        pad_edge=False,
        padding=(0, 0, 0, 3),
    )


def _advice(board: Board, width: int = 0, height: int = 0) -> RenderableType:
    """One bar per phase, whose colour says the advice from afar. Given room, so do its letters."""
    if board.guidance is None:
        return Group()
    phases = board.guidance.phases
    is_large = width >= BIG_ADVICE_WIDTH and height >= 26 + 4 * len(phases)
    name_width = min(max((len(phase.name) for phase in phases), default=0), 12)
    bars = []
    for phase in phases:
        to_go, band = advice.to_go(phase), f"band {wording.interval(phase.band)}"
        bar: RenderableType
        if is_large:
            bar = Table.grid(Column(width=28), Column())
            facts = Group(*(_one_line(_text(words)) for words in (phase.name, to_go, band)))
            bar.add_row(facts, digits.big_words(phase.advice))
        else:
            name = f"{phase.name:{name_width}.{name_width}}"
            bar = _one_line(_text(f"{name}   {phase.advice.upper():18}   {to_go:24}   {band}"))
        colour = Color.from_rgb(*(255 * part for part in advice.COLOURS[phase.advice]))
        bars.append(Padding(bar, MARGIN, style=Style(color="color(16)", bgcolor=colour, bold=True)))
    notes = [advice.curation(board.guidance, board.dataset)]
    notes += [f"{phase.name}: {phase.note}" for phase in phases if phase.note]
    return Group(*bars, *(Padding(_text(note), MARGIN) for note in notes if note))


def _operators(guidance: Guidance | None) -> RenderableType:
    if not (guidance and guidance.operators):
        return Group()
    phases = list(dict.fromkeys(score.phase for score in guidance.operators))
    table = _table("operator", ["n", *(f"{phase}, corrected" for phase in phases)])
    for name, scores in advice.by_operator(guidance).items():
        cells = {
            s.phase: Text(wording.with_margin(s.h_g_corrected, s.interval), AMBER * s.other_route)
            for s in scores
        }
        count = str(max(score.n for score in scores))
        table.add_row(_text(name, "bold"), count, *(cells.get(phase, "") for phase in phases))
    return Padding(table, MARGIN)


def _other_routes(guidance: Guidance | None) -> RenderableType:
    return _problems(advice.other_routes(guidance) if guidance else ())


def _prompt(board: Board) -> RenderableType:
    prompt = board.activity.prompt if board.activity else ""
    return Padding(_text(prompt, "bold"), MARGIN) if prompt else Group()


def _values(score: Entropy | PhaseEntropy) -> list[Text]:
    return [
        Text(wording.number(score.h_g), "bold"),
        Text(wording.number(score.h_g_corrected)),
        Text(wording.interval(score.interval)),
        Text(wording.number(score.straight_line_h_g)),
        Text(wording.number(score.operator_share, "+")),
    ]


def _transit(board: Board) -> Text:
    if not board.provisional:
        return Text()
    words = wording.provisional(board.provisional[-1], board.score_frame)
    return _text(f"Last transit, {words}", "bold")


def _verdict(verdict: Verdict | None) -> RenderableType:
    if verdict is None:
        return Text()
    kept = verdict.outcome in (verdict.SAVED, verdict.RESTORED)
    style = AMBER if verdict.attention else GREEN if kept else GREY
    return Padding(_text(verdict.text), MARGIN, style=style)


def _session(board: Board) -> Text:
    return _one_line(_text(board.activity.session if board.activity else "", "dim"))
