"""The one check that every document passes on its way in."""

from math import isfinite

from msgspec.structs import replace

from vrdu.documents.model import Document, Page, Word
from vrdu.errors import VrduError


def checked(document: Document) -> Document:
    """`document` with its boxes put in order and onto the page. Raises VrduError if it is unsound."""
    n_words = sum(len(page.words) for page in document.pages)
    groups = [*(entity.words for entity in document.entities or ()), *(document.segments or ())]
    for index in (index for group in groups for index in group):
        if not 0 <= index < n_words:
            raise VrduError(f"a label names word {index}, but there are {n_words}; count words from 0")
    return replace(document, pages=tuple(_checked_page(page) for page in document.pages))


def _checked_page(page: Page) -> Page:
    if not (isfinite(page.width) and isfinite(page.height) and page.width > 0 and page.height > 0):
        raise VrduError(f"a page measures {page.width} x {page.height}; give its real width and height")

    def placed(word: Word) -> Word:
        left, right = sorted(min(max(x, 0), page.width) for x in word.box[::2])
        top, bottom = sorted(min(max(y, 0), page.height) for y in word.box[1::2])
        return Word(word.text, (left, top, right, bottom))

    return replace(page, words=tuple(map(placed, page.words)))
