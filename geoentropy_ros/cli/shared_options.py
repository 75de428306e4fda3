"""Options that several commands have in common, written once."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

Command = Callable[..., None]


def with_options(build: Callable[..., object]) -> Callable[[Command], Command]:
    """A decorator that gives a command `build`'s parameters, and their result as `options`."""
    shared = inspect.signature(build).parameters

    def decorate(command: Command) -> Command:
        own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
        parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared.values())]

        @wraps(command)
        def run(**given: Any) -> None:
            options = build(**{name: given.pop(name) for name in shared})
            command(**given, options=options)

        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in parameters}
        return run

    return decorate
