"""Tesseract's TSV, with or without its header row, or saved again by pandas or a spreadsheet."""

import csv
from collections.abc import Iterator
from typing import NamedTuple

from vrdu.documents.model import Document, Page, Word
from vrdu.errors import VrduError

_PAGE, _WORD = 1, 5
_COLUMNS = [
    "level",
    "page_num",
    "block_num",
    "par_num",
    "line_num",
    "word_num",
    "left",
    "top",
    "width",
    "height",
    "conf",
    "text",
]


class Row(NamedTuple):
    """`confidence` runs from 0 to 100."""

    level: float
    page: float
    word: Word
    confidence: float


def read(text: str) -> Document:
    pages: list[tuple[float, float, list[Word]]] = []
    number = None
    for row in rows(text):
        if row.level == _PAGE:
            pages.append((row.word.box[2], row.word.box[3], []))
        elif row.page != number:
            # Tables from pytesseract are often saved with only their word rows.
            pages.append((0, 0, []))
        number = row.page
        if row.level == _WORD and row.word.text:
            pages[-1][2].append(row.word)
    return Document(pages=tuple(Page(width, height, tuple(words)) for width, height, words in pages))


def rows(text: str) -> Iterator[Row]:
    lines = text.lstrip().splitlines()
    columns, delimiter, is_quoted = _COLUMNS, "\t", False
    if lines and "page_num" in lines[0].lower():
        delimiter = max("\t,;", key=lines[0].count)
        columns = [name.strip('" ').lower() for name in lines[0].split(delimiter)]
        # Tesseract quotes nothing, so that a quotation mark is part of its word; spreadsheets do.
        is_quoted = delimiter != "\t" or '"' in lines[0]
    if missing := sorted(set(_COLUMNS) - set(columns)):
        raise VrduError(f"lacks Tesseract's column {missing[0]!r}; use its file as written")
    table = csv.reader(lines, delimiter=delimiter, quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE)
    for number, cells in enumerate(table, 1):
        row = dict(zip(columns, map(str.strip, cells), strict=False))
        if not any(row.values()) or row.get("level", "").lower() == "level":
            continue
        try:
            level, page, left, top, width, height = (
                float(row[name]) for name in _COLUMNS[:2] + _COLUMNS[6:10]
            )
            confidence = float(row["conf"].replace(",", "."))
        except (ValueError, KeyError) as error:
            raise VrduError(f"line {number} lacks a number; use Tesseract's file as written") from error
        yield Row(level, page, Word(row.get("text", ""), (left, top, left + width, top + height)), confidence)
