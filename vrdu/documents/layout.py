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
    lines, word_boxes = _chain_words(page), [word.box for word in page.words]
    boxes = [
        enclose([word_boxes[n] for n in line]) if len(line) > 1 else word_boxes[line[0]] for line in lines
    ]
    bands: list[list[int]] = []
    for number in sorted(range(len(lines)), key=lambda n: boxes[n][1] + boxes[n][3]):
        if bands and _fits_band(boxes[number], bands[-1], boxes):
            bands[-1].append(number)
        else:
            bands.append([number])
    return [[lines[number] for number in sorted(band, key=boxes.__getitem__)] for band in bands]


def vertical_overlap(one: Box, other: Box) -> float:
    """The share of the shorter box's height that the other box covers; negative if they lie apart."""
    # Without min and max, which cost more than the rest of finding lines.
    (_, top, _, bottom), (_, other_top, _, other_bottom) = one, other
    shared = (bottom if bottom < other_bottom else other_bottom) - (top if top > other_top else other_top)
    height, other_height = bottom - top, other_bottom - other_top
    return shared / ((height if height < other_height else other_height) or 1e-9)


def _chain_words(page: Page) -> list[list[int]]:
    words = sorted(
        [(word.box, word.text, index) for index, word in enumerate(page.words) if word.text.strip()]
    )
    reach = LINE_GAP * max([box[3] - box[1] for box, _, _ in words], default=0)
    lines: list[list[int]] = []
    # The open lines, by the box of each one's last word, and in the order in which they were begun.
    ends: list[tuple[float, float, Box, int]] = []
    for count, (box, _, index) in enumerate(words):
        left, top, _, bottom = box
        if count % 16 == 0:
            ends = [end for end in ends if left - end[2][2] <= reach]
        best, best_overlap = None, 0.5
        for end in ends:
            if end[1] > top and end[0] < bottom:
                gap = left - end[2][2]
                if gap <= LINE_GAP * (bottom - top) or gap <= LINE_GAP * (end[1] - end[0]):
                    overlap = vertical_overlap(end[2], box)
                    if overlap > best_overlap:
                        best, best_overlap = end, overlap
        if best is None:
            ends.append((top, bottom, box, len(lines)))
            lines.append([index])
        else:
            lines[best[3]].append(index)
            ends[ends.index(best)] = (top, bottom, box, best[3])
    return lines


def _fits_band(box: Box, band: Sequence[int], boxes: Sequence[Box]) -> bool:
    """A line joins a band if it is level with the member nearest to it, which follows a skewed scan."""
    if vertical_overlap(boxes[band[0]], box) <= 0:
        return False
    gaps = [max(boxes[other][0] - box[2], box[0] - boxes[other][2]) for other in band]
    return vertical_overlap(boxes[band[gaps.index(min(gaps))]], box) > 0.4
