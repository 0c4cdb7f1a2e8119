"""SROIE's `box` files, in the ICDAR form: eight coordinates and the text of a line."""

import re

from vrdu.documents.geometry import split_line
from vrdu.documents.model import Document, Page, Word
from vrdu.errors import VrduError

# As published, the text is not quoted, whatever commas or quotation marks it holds.
_LINE = re.compile(r'\s*"?(-?[\d.]+)"?[,;\t]' * 8 + "(.*)")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"[,;\t]*')


def read(text: str) -> Document:
    words: list[Word] = []
    for number, line in enumerate(text.splitlines(), 1):
        if match := _LINE.fullmatch(line):
            *quad, words_text = match.groups()
            if quoted := _QUOTED.fullmatch(words_text):
                words_text = quoted[1].replace('""', '"')
            words += split_line(words_text, [float(value) for value in quad])
        elif line.strip(',;" \t'):
            raise VrduError(f"line {number} is not eight numbers and a text; fix it or remove it")
    return Document(pages=(Page(0, 0, tuple(words)),))
