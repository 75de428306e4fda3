"""Printing that all commands share: results on standard output, progress on standard error."""

import json
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from geoentropy_ros.text import printable as printable

if TYPE_CHECKING:
    from rich.console import Console

Item = TypeVar("Item")
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]

_QUIET_S = 1.0  # work that ends sooner shows no progress
_LINE_PERIOD_S = 5.0
_PIPED_WIDTH = 120


def console() -> "Console":
    """A console on standard output that takes no string for markup."""
    from rich.console import Console

    width = None if sys.stdout.isatty() else _PIPED_WIDTH
    return Console(markup=False, emoji=False, highlight=False, width=width)


def tell(text: object) -> None:
    """Say something that is no result, on standard error."""
    print(printable(text), file=sys.stderr)


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def with_progress(items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
    """Yield the items. If that takes long, show a bar or, with no terminal, a line now and then."""
    remaining, due = iter(items), time.monotonic() + _QUIET_S
    for done, item in enumerate(remaining, 1):
        yield item
        if time.monotonic() < due:
            continue
        if sys.stderr.isatty():
            yield from _with_bar(remaining, total - done, label)
        else:
            tell(f"{label}: {done} of {total}")
            due = time.monotonic() + _LINE_PERIOD_S


def _with_bar(items: Iterable[Item], total: int, label: str) -> Iterable[Item]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import track

    description = escape(printable(label))
    return track(items, description, total, console=Console(stderr=True), transient=True)
