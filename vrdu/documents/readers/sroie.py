"""SROIE's `box` files, in the ICDAR form: eight coordinates and the text of a line."""

from vrdu.documents.geometry import split_line
from vrdu.documents.model import Document, Page, Word
from vrdu.errors import VrduError


def read(text: str) -> Document:
    words: list[Word] = []
    for number, line in enumerate(text.splitlines(), 1):
        if line.strip(", \t"):
            # The text is not quoted, whatever commas or quotation marks it holds.
            cells = line.split(",", 8)
            try:
                words += split_line(cells[8], [float(cell) for cell in cells[:8]])
            except (ValueError, IndexError) as error:
                raise VrduError(f"line {number} is not eight numbers and a text, with commas") from error
    return Document(pages=(Page(0, 0, tuple(words)),))
