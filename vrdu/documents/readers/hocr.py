"""hOCR, read as HTML, since many engines do not write well-formed XML."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

from vrdu.documents.geometry import corners, split_line
from vrdu.documents.model import Document, Page, Word

_BOX = re.compile(r"\bbbox" + r"\s+(-?[\d.]+)" * 4)
_LINES = {"ocr_line", "ocrx_line", "ocr_header", "ocr_footer", "ocr_caption", "ocr_textfloat"}
_WORDS = {"ocrx_word", "ocr_word"}


@dataclass
class _Open:
    """A word or line whose end tag is still to come. `depth` counts the open tags of its name."""

    tag: str
    box: list[float]
    is_word: bool
    text: list[str] = field(default_factory=list)
    depth: int = 1


class _Parser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pages: list[tuple[float, float, list[Word]]] = []
        self.open: list[_Open] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = dict(attrs)
        classes = set((values.get("class") or "").split())
        match = _BOX.search(values.get("title") or "")
        box = [float(value) for value in match.groups()] if match else None
        if "ocr_page" in classes:
            self.pages.append((box[2], box[3], []) if box else (0, 0, []))
        if box and classes & (_LINES | _WORDS):
            self.open.append(_Open(tag, box, bool(classes & _WORDS)))
        elif self.open and self.open[-1].tag == tag:
            self.open[-1].depth += 1

    def handle_data(self, data: str) -> None:
        if self.open:
            # With a box for each character, Tesseract puts line breaks inside words.
            self.open[-1].text.append(data.strip() if self.open[-1].is_word else data)

    def handle_endtag(self, tag: str) -> None:
        if self.open and self.open[-1].tag == tag:
            self.open[-1].depth -= 1
            if not self.open[-1].depth:
                closed = self.open.pop()
                self.pages[-1][2].extend(split_line("".join(closed.text), corners(closed.box)))


def read(text: str) -> Document:
    parser = _Parser()
    parser.feed(text)
    parser.close()
    if parser.open or ("<body" in text and "</body" not in text):
        raise ValueError("it is cut short")
    return Document(pages=tuple(Page(width, height, tuple(words)) for width, height, words in parser.pages))
