"""The one exception that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager


class UserError(Exception):
    """Something the user can put right. The message names the cause and the remedy."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around the imports of an optional part, to say how it is installed."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UserError(
            f"This needs {error.name}, which is not installed. In a clone of the project, run "
            f"./run setup {extra}, or pip install '.[{extra}]'."
        ) from error
