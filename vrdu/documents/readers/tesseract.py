"""Tesseract's TSV, with or without its header row."""

from collections.abc import Iterator

from vrdu.documents.model import Document, Page, Word
from vrdu.errors import VrduError

_PAGE, _WORD = 1, 5


def read(text: str) -> Document:
    pages: list[tuple[float, float, list[Word]]] = []
    for level, word, _ in rows(text):
        if level == _PAGE:
            pages.append((word.box[2], word.box[3], []))
        elif level == _WORD and word.text:
            # Tables from pytesseract are often saved with only their word rows.
            pages = pages or [(0, 0, [])]
            pages[-1][2].append(word)
    return Document(pages=tuple(Page(width, height, tuple(words)) for width, height, words in pages))


def rows(text: str) -> Iterator[tuple[int, Word, float]]:
    """Each row's level, its text and box, and its confidence from 0 to 100."""
    for number, line in enumerate(text.splitlines(), 1):
        # Nothing is quoted: a quotation mark is part of its word.
        cells = [cell.strip() for cell in line.split("\t", 11)]
        if not any(cells) or cells[0].lower() == "level":
            continue
        try:
            left, top, width, height, confidence = map(float, cells[6:11])
            word = Word("".join(cells[11:]), (left, top, left + width, top + height))
            yield int(cells[0]), word, confidence
        except ValueError as error:
            raise VrduError(
                f"line {number} lacks Tesseract's 12 columns with tabs between; use its file as written"
            ) from error
