"""A document's words as text, and the way back from characters to words."""

import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

from vrdu.documents import Box, Document, Entity, enclose, find_bands
from vrdu.documents.geometry import stands_alone


def letters(text: str) -> str:
    """The letters and digits of `text`, without case or accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def squeezed(text: str) -> str:
    """`text` without case or spaces."""
    return "".join(text.casefold().split())


class Run:
    """Some words joined by spaces, but for those of scripts that are written without."""

    def __init__(self, texts: Sequence[str], words: Sequence[int]) -> None:
        self.words, pieces, length, last = tuple(words), [], 0, ""
        self.starts: list[int] = []
        self.ends: list[int] = []
        for index in words:
            text = texts[index]
            if last and text and not (stands_alone(last[-1]) and stands_alone(text[0])):
                pieces.append(" ")
                length += 1
            pieces.append(text)
            self.starts.append(length)
            length, last = length + len(text), text or last
            self.ends.append(length)
        self.text = "".join(pieces)

    def cut(self, start: int, end: int) -> Entity:
        """The entity that covers `text[start:end]`."""
        first, last = bisect_right(self.starts, start) - 1, bisect_right(self.starts, end - 1) - 1
        offsets = (
            start - self.starts[first] or None,
            end - self.starts[last] if end < self.ends[last] else None,
        )
        return Entity("", self.words[first : last + 1], *offsets)

    def span(self, entity: Entity) -> tuple[int, int]:
        """Where in `text` an entity of these words lies."""
        first, last = self.words.index(entity.words[0]), self.words.index(entity.words[-1])
        end = self.ends[last] if entity.end is None else self.starts[last] + entity.end
        return self.starts[first] + (entity.start or 0), end


class Layout:
    """A document's words, pages and lines under one numbering: that of `Document.words`."""

    def __init__(self, document: Document) -> None:
        self.document = document
        words = document.words
        self.texts = [word.text for word in words]
        self.boxes = [word.box for word in words]
        self._firsts = [0, *accumulate(len(page.words) for page in document.pages)]

    @cached_property
    def bands(self) -> list[list[list[int]]]:
        return [
            [[first + index for index in line] for line in band]
            for first, page in zip(self._firsts, self.document.pages, strict=False)
            for band in find_bands(page)
        ]

    @cached_property
    def lines(self) -> list[list[int]]:
        return [line for band in self.bands for line in band]

    @cached_property
    def line_of(self) -> dict[int, list[int]]:
        return {index: line for line in self.lines for index in line}

    @cached_property
    def band_of(self) -> dict[int, int]:
        return {index: number for number, band in enumerate(self.bands) for line in band for index in line}

    def page(self, word: int) -> int:
        """The page of a word, from 0."""
        return bisect_right(self._firsts, word) - 1

    def box(self, words: Sequence[int]) -> Box:
        """The box around those of `words` that are on the first one's page."""
        if len(words) == 1:
            return self.boxes[words[0]]
        page = self.page(words[0])
        first, stop = self._firsts[page : page + 2]
        return enclose([self.boxes[index] for index in words if first <= index < stop])

    def height(self, words: Sequence[int]) -> float:
        """The height of their text, never 0."""
        heights = sorted(self.boxes[index][3] - self.boxes[index][1] for index in words)
        return heights[len(heights) // 2] or 1e-6

    def run(self, words: Sequence[int]) -> Run:
        return Run(self.texts, words)

    def widened(self, words: Sequence[int], reach: int) -> Run:
        """`words`, with up to `reach` neighbours from their lines on either side."""
        before, after = (self.line_of.get(index, [index]) for index in (words[0], words[-1]))
        before, after = before[: before.index(words[0])][-reach:], after[after.index(words[-1]) + 1 :][:reach]
        return self.run(
            [*(i for i in before if i not in words), *words, *(i for i in after if i not in words)]
        )

    def text(self, entity: Entity) -> str:
        text = " ".join([self.texts[index] for index in entity.words])
        # Whole words in ASCII are nearly all, and they need no run.
        if entity.words and (entity.start or entity.end is not None or not text.isascii()):
            run = self.run(entity.words)
            text = run.text[slice(*run.span(entity))]
        return " ".join(text.split())
