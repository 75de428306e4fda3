"""Numbers and advice in block letters, to be read from across the room."""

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
    " ": ".. .. .. .. ..",
    "A": ".#. #.# ### #.# #.#",
    "B": "##. #.# ##. #.# ##.",
    "C": ".## #.. #.. #.. .##",
    "D": "##. #.# #.# #.# ##.",
    "E": "### #.. ##. #.. ###",
    "H": "#.# #.# ### #.# #.#",
    "I": "# # # # #",
    "L": "#.. #.. #.. #.. ###",
    "M": "#...# ##.## #.#.# #...# #...#",
    "N": "#..# ##.# #.## #..# #..#",
    "O": ".##. #..# #..# #..# .##.",
    "R": "##. #.# ##. #.# #.#",
    "S": ".## #.. .#. ..# ##.",
    "T": "### .#. .#. .#. .#.",
    "V": "#...# #...# .#.#. .#.#. ..#..",
    "Y": "#.# #.# .#. .#. .#.",
}


def big_number(number: str, scale: int = 1) -> Text:
    """Draw `number` with pixels that are `scale` lines high and twice as many columns wide."""
    pixels = str.maketrans({"#": "██" * scale, ".": "  " * scale})
    rows = [row.translate(pixels) for row in _pixels(number)]
    return Text("\n".join(row for row in rows for _ in range(scale)), no_wrap=True, overflow="crop")


def big_words(words: str) -> Text:
    """Draw an advice in capitals, four lines high, with two pixels to a cell."""
    rows = _pixels(words.upper())
    blank = "." * len(rows[0])
    rows = [blank, *rows, blank, blank]
    cells = {"..": " ", "#.": "▀", ".#": "▄", "##": "█"}
    lines = [
        "".join(cells[upper + lower] for upper, lower in zip(*rows[i : i + 2], strict=True))
        for i in range(0, len(rows), 2)
    ]
    return Text("\n".join(lines), no_wrap=True, overflow="crop")


def _pixels(text: str) -> list[str]:
    glyphs = [_GLYPHS[character].split() for character in text]
    return [".".join(row) for row in zip(*glyphs, strict=True)]
