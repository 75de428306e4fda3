"""Numbers in block letters, to be read from across the room."""

from rich.text import Text

HEIGHT = 5  # pixels

_GLYPHS = {
    "0": "### #.# #.# #.# ###",
    "1": ".#. ##. .#. .#. ###",
    "2": "### ..# ### #.. ###",
    "3": "### ..# ### ..# ###",
    "4": "#.# #.# ### ..# ..#",
    "5": "### #.. ### ..# ###",
    "6": "### #.. ### #.# ###",
    "7": "### ..# ..# ..# ..#",
    "8": "### #.# ### #.# ###",
    "9": "### #.# ### ..# ###",
    "-": ".. .. ## .. ..",
    ".": ". . . . #",
}


def big_number(number: str, scale: int = 1) -> Text:
    """Draw `number` with pixels that are `scale` lines high and twice as many columns wide."""
    pixels = str.maketrans({"#": "██" * scale, ".": "  " * scale})
    glyphs = [_GLYPHS[character].split() for character in number]
    rows = [".".join(row).translate(pixels) for row in zip(*glyphs, strict=True)]
    return Text("\n".join(row for row in rows for _ in range(scale)), no_wrap=True, overflow="crop")
