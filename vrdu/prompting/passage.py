"""A page's words in the order that the model reads them, with the facts that several cues rest on."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, chain

import numpy as np

from vrdu.documents import Document, Page, find_bands
from vrdu.documents.layout import Band
from vrdu.prompting.joints import Joints, find_joints
from vrdu.prompting.lines import Lines
from vrdu.prompting.spelling import COLON, TERM, Spellings, spell


class Passage:
    """The non-empty words of page `number` (from 1). A word's position is its place in this order.

    `indices` are their places in `Document.words`, where the page begins at `first`. `boxes` is (4, words).
    """

    def __init__(self, page: Page, number: int, first: int, bands: Sequence[Band]) -> None:
        order = [index for band in bands for line in band for index in line]
        words = [page.words[index] for index in order]
        self.page, self.number = page, number
        self.indices = [first + index for index in order]
        self.texts = [word.text.strip() for word in words]
        self.boxes = np.fromiter(chain.from_iterable([word.box for word in words]), float).reshape(-1, 4).T
        self.lines = Lines(bands, self.boxes)

    def __len__(self) -> int:
        return len(self.indices)

    def place(self, words: Sequence[int]) -> list[int]:
        """The positions of those of a document's `words` that are in this passage, in reading order."""
        return sorted({self._positions[word] for word in words if word in self._positions})

    def grid_boxes(self, *, by_line: bool) -> np.ndarray:
        """Each word's box, or its line's, on the backbones' 0-1000 scale, (words, 4)."""
        boxes = self.lines.boxes[:, self.lines.of_word] if by_line else self.boxes
        return (boxes.T * ([1000 / self.page.width, 1000 / self.page.height] * 2)).astype(np.int64, order="C")

    @cached_property
    def spellings(self) -> Spellings:
        return spell(self.texts)

    @cached_property
    def joints(self) -> Joints:
        return find_joints(self.texts, self.boxes, self.lines)

    @cached_property
    def colon_sides(self) -> np.ndarray:
        """For each word, 2 if its line has a colon before it, plus 1 if it has one at or after it."""
        seen, line = np.append(0, (self.spellings.endings == COLON).cumsum()), self.lines.of_word
        return 2 * (seen[:-1] > seen[self.lines.starts[line]]) + (seen[self.lines.stops[line]] > seen[:-1])

    @cached_property
    def terms(self) -> dict[str, list[int]]:
        """The positions of the words that hold each term, without case."""
        terms = defaultdict(list)
        for position, text in enumerate(self.texts):
            for term in TERM.findall(text.casefold()):
                terms[term].append(position)
        return dict(terms)

    @cached_property
    def _positions(self) -> dict[int, int]:
        return dict(zip(self.indices, range(len(self)), strict=True))


def read_passages(document: Document, *, gold_segments: bool = False) -> Iterator[Passage]:
    """A passage for each page. With `gold_segments`, the file's segments are the lines."""
    firsts = [0, *accumulate(len(page.words) for page in document.pages)]
    bands = _segment_bands(document, firsts) if gold_segments else map(find_bands, document.pages)
    for number, (page, own) in enumerate(zip(document.pages, bands, strict=True)):
        yield Passage(page, number + 1, firsts[number], own)


def _segment_bands(document: Document, firsts: list[int]) -> list[list[Band]]:
    """For each page, a band for its part of each segment, and then one for each word that is in none."""
    unread = {index for index, word in enumerate(document.words) if word.text.strip()}
    bands: list[list[Band]] = [[] for _ in document.pages]
    for segment in [*(document.segments or ()), *([index] for index in sorted(unread))]:
        parts = defaultdict(list)
        for index in filter(unread.__contains__, segment):
            unread.remove(index)
            page = bisect_right(firsts, index) - 1
            parts[page].append(index - firsts[page])
        for page, line in parts.items():
            bands[page].append([line])
    return bands
