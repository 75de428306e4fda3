"""Showing users' text, so that it stays text."""


def printable(text: object) -> str:
    """Return `text` on one line, spelling out the control characters that a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))
