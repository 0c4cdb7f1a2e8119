"""A page's words in the order that the model reads them, with the lines around each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from statistics import median

from vrdu.documents import Box, Document, Page, enclose, find_bands
from vrdu.documents.layout import vertical_overlap

GridBox = tuple[int, int, int, int]
"""A box on the backbones' 0-1000 scale."""

_BANDS_SEARCHED = 8


@dataclass(eq=False, repr=False)
class Line:
    """Words `start` to `stop - 1` of a passage. `above` is the nearest line over it, if there is one."""

    start: int
    stop: int
    box: Box
    height: float
    level_with_previous: bool = False
    above: "Line | None" = None
    below: "Line | None" = None


@dataclass(frozen=True)
class Passage:
    """The non-empty words of page `number` (from 1). `indices` are their places in `Document.words`."""

    page: Page
    number: int
    indices: list[int]
    texts: list[str]
    boxes: list[Box]
    lines: list[Line]

    def __len__(self) -> int:
        return len(self.indices)

    @cached_property
    def positions(self) -> dict[int, int]:
        return {index: position for position, index in enumerate(self.indices)}

    def place(self, words: Sequence[int]) -> list[int]:
        """The positions of those of a document's `words` that are in this passage, in reading order."""
        return sorted({self.positions[word] for word in words if word in self.positions})

    def line_of_each_word(self) -> list[Line]:
        return [line for line in self.lines for _ in range(line.start, line.stop)]

    def grid_boxes(self, *, by_line: bool) -> list[GridBox]:
        boxes = [line.box for line in self.line_of_each_word()] if by_line else self.boxes
        across, down = 1000 / self.page.width, 1000 / self.page.height
        return [
            (int(x0 * across), int(y0 * down), int(x1 * across), int(y1 * down)) for x0, y0, x1, y1 in boxes
        ]


def read_passages(document: Document, *, gold_segments: bool = False) -> list[Passage]:
    """A passage for each page. With `gold_segments`, the file's segments are the lines."""
    passages = []
    offsets = accumulate((len(page.words) for page in document.pages), initial=0)
    for number, (page, offset) in enumerate(zip(document.pages, offsets, strict=False), 1):
        bands = list(_segment_bands(document, page, offset)) if gold_segments else find_bands(page)
        order = [index for band in bands for line in band for index in line]
        texts = [page.words[index].text.strip() for index in order]
        boxes = [page.words[index].box for index in order]
        indices = [offset + index for index in order]
        passages.append(Passage(page, number, indices, texts, boxes, _lines(bands, boxes)))
    return passages


def _segment_bands(document: Document, page: Page, offset: int) -> Iterator[list[list[int]]]:
    unread = {index for index, word in enumerate(page.words) if word.text.strip()}
    loose = [[offset + index] for index in sorted(unread)]
    for segment in [*(document.segments or ()), *loose]:
        if line := [index - offset for index in dict.fromkeys(segment) if index - offset in unread]:
            unread.difference_update(line)
            yield [line]


def _lines(bands: list[list[list[int]]], boxes: list[Box]) -> list[Line]:
    rows: list[list[Line]] = []
    last = None
    for band in bands:
        row: list[Line] = []
        for words in band:
            start = last.stop if last else 0
            own = boxes[start : start + len(words)]
            height = median(box[3] - box[1] for box in own) or 1e-9
            line = Line(start, start + len(words), enclose(own), height)
            line.level_with_previous = bool(row or (last and _is_beside(last.box, line.box)))
            higher = (
                other for earlier in rows[-_BANDS_SEARCHED:] for other in earlier if _is_over(other, line)
            )
            line.above = max(
                higher, key=lambda other: other.box[3] - abs(other.box[0] - line.box[0]) / 50, default=None
            )
            if line.above and not line.above.below:
                line.above.below = line
            row.append(line)
            last = line
        rows.append(row)
    return [line for row in rows for line in row]


def _is_beside(left: Box, right: Box) -> bool:
    return right[0] >= left[2] and vertical_overlap(left, right) > 0.4


def _is_over(upper: Line, lower: Line) -> bool:
    return (
        upper.box[0] < lower.box[2]
        and upper.box[2] > lower.box[0]
        and upper.box[3] < lower.box[1] + lower.height / 2
    )
