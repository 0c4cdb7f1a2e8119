"""The one check that every document passes on its way in."""

from math import isfinite

from msgspec.structs import replace

from vrdu.documents.model import Document, Entity, Page, Word
from vrdu.documents.options import ReadOptions
from vrdu.errors import VrduError


def checked(document: Document, options: ReadOptions) -> Document:
    """`document` with its boxes put in order and onto the page. Raises VrduError if it is unsound."""
    if not document.pages:
        raise VrduError("has no pages; a blank page is one with no words")
    options.check_pages(len(document.pages))
    for page in document.pages:
        options.check_words(len(page.words))
    words, entities = document.words, document.entities or ()
    for number, segment in enumerate(document.segments or ()):
        _check_indices(f"segment {number}", segment, "word", len(words))
    for number, pair in enumerate(document.pairs or ()):
        _check_indices(f"pair {number}", pair, "entity", len(entities))
    for number, entity in enumerate(entities):
        _check_entity(f"entity {number}", entity, words)
    pages = (_checked_page(f"page {number}", page) for number, page in enumerate(document.pages, 1))
    return replace(document, pages=tuple(pages))


def _check_indices(name: str, indices: tuple[int, ...], noun: str, count: int) -> None:
    for index in indices:
        if not 0 <= index < count:
            raise VrduError(f"{name} names {noun} {index}, but there are only {count}; count from 0")


def _check_entity(name: str, entity: Entity, words: list[Word]) -> None:
    if not entity.label.strip() or not entity.words:
        raise VrduError(f"{name} needs a label and at least one word; complete it or remove it")
    _check_indices(name, entity.words, "word", len(words))
    first, last = words[entity.words[0]].text, words[entity.words[-1]].text
    after = (entity.start or 0) if len(entity.words) == 1 else 0
    if (entity.start and not 0 < entity.start < len(first)) or (
        entity.end is not None and not after < entity.end <= len(last)
    ):
        raise VrduError(
            f"{name} has start {entity.start} and end {entity.end}, which select nothing;"
            " count characters from 0 in its first and last word"
        )


def _checked_page(name: str, page: Page) -> Page:
    width, height = page.width, page.height
    if not (isfinite(width) and isfinite(height) and width > 0 and height > 0):
        raise VrduError(f"{name} measures {width:g} x {height:g}; give its real width and height")
    if page.turn not in (0, 90, 180, 270) or page.frame < 0:
        raise VrduError(f"{name} needs a turn of 0, 90, 180 or 270 and a frame of 0 or more")
    words = list(page.words)
    n_astray = 0
    for index, word in enumerate(words):
        left, top, right, bottom = word.box
        if 0 <= left <= right <= width and 0 <= top <= bottom <= height:
            continue
        if not all(map(isfinite, word.box)):
            raise VrduError(f"word {index} of {name} has the box {word.box}; give four real numbers")
        left, right = sorted(min(max(x, 0.0), width) for x in (left, right))
        top, bottom = sorted(min(max(y, 0.0), height) for y in (top, bottom))
        words[index] = Word(word.text, (left, top, right, bottom))
        n_astray += bool(word.text.strip()) and _is_astray(word, page)
    # A stray box is an OCR slip. Many of them mean other units, which clamping would hide.
    if n_astray > max(1, len(words) / 4):
        raise VrduError(
            f"{n_astray} of the {len(words)} words of {name} lie far outside its {width:g} x {height:g};"
            " give the boxes and the page size in the same units"
        )
    return replace(page, words=tuple(words))


def _is_astray(word: Word, page: Page) -> bool:
    left, top, right, bottom = word.box
    return max(abs((left + right) / page.width - 1), abs((top + bottom) / page.height - 1)) > 1.2
