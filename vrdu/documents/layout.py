"""Lines and reading order, from word geometry alone."""

from collections.abc import Sequence

from vrdu.documents.model import Box, Page, enclose

LINE_GAP = 1.5
"""Words further apart than this many text heights are in different columns."""


def find_lines(page: Page) -> list[list[int]]:
    """The page's lines in reading order, each a list of indices into `page.words`, left to right.

    A line never crosses a column gap. Empty words are in no line. The order of `page.words` plays no part.
    """
    return [line for band in find_bands(page) for line in band]


def find_bands(page: Page) -> list[list[list[int]]]:
    """The lines of `find_lines`, grouped into the bands that stand side by side, from the top."""
    lines = _chain_words(page)
    boxes = [enclose(page.words[index].box for index in line) for line in lines]
    bands: list[list[int]] = []
    for number in sorted(range(len(lines)), key=lambda n: boxes[n][1] + boxes[n][3]):
        if bands and _fits_band(boxes[number], [boxes[other] for other in bands[-1]]):
            bands[-1].append(number)
        else:
            bands.append([number])
    return [[lines[number] for number in sorted(band, key=boxes.__getitem__)] for band in bands]


def vertical_overlap(one: Box, other: Box) -> float:
    """The share of the shorter box's height that the other box covers; negative if they lie apart."""
    shared = min(one[3], other[3]) - max(one[1], other[1])
    return shared / (min(one[3] - one[1], other[3] - other[1]) or 1e-9)


def _chain_words(page: Page) -> list[list[int]]:
    words = sorted((word.box, word.text, index) for index, word in enumerate(page.words) if word.text.strip())
    reach = LINE_GAP * max((box[3] - box[1] for box, _, _ in words), default=0)
    lines: list[list[int]] = []
    ends: list[tuple[Box, list[int]]] = []
    for count, (box, _, index) in enumerate(words):
        left, top, _, bottom = box
        if count % 16 == 0:
            ends = [end for end in ends if left - end[0][2] <= reach]
        best, best_overlap = -1, 0.5
        for number, (last, _) in enumerate(ends):
            if last[3] <= top or last[1] >= bottom:
                continue
            if left - last[2] <= LINE_GAP * max(bottom - top, last[3] - last[1]):
                overlap = vertical_overlap(last, box)
                if overlap > best_overlap:
                    best, best_overlap = number, overlap
        if best < 0:
            lines.append([index])
            ends.append((box, lines[-1]))
        else:
            line = ends[best][1]
            line.append(index)
            ends[best] = (box, line)
    return lines


def _fits_band(box: Box, band: Sequence[Box]) -> bool:
    """A line joins a band if it is level with the member nearest to it, which follows a skewed scan."""
    nearest = min(band, key=lambda other: max(other[0] - box[2], box[0] - other[2]))
    return vertical_overlap(nearest, box) > 0.4 and vertical_overlap(band[0], box) > 0
