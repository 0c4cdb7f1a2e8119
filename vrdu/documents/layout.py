"""Lines and reading order, from word geometry alone."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from vrdu.documents.model import Box, Page, enclose

LINE_GAP = 1.5
"""Words further apart than this many text heights are in different columns."""

Band = Sequence[Sequence[int]]
"""Lines that stand side by side, each as indices into `page.words`."""

_LEVEL = 0.4
"""The vertical overlap above which two lines are level."""


class _End(Struct, gc=False):
    """The last word of a line, until another follows it."""

    box: Box
    line: int
    is_open: bool = True


def find_lines(page: Page) -> list[Sequence[int]]:
    """The page's lines in reading order, each as indices into `page.words`, left to right.

    A line never crosses a column gap. Empty words are in no line. The order of `page.words` plays no part.
    """
    return [line for band in find_bands(page) for line in band]


def find_bands(page: Page) -> Sequence[Band]:
    """The lines of `find_lines`, in bands from the top. The page keeps them, as every stage asks again."""
    kept = vars(page)
    if "bands" not in kept:
        kept["bands"] = _stack_lines(_chain_words(page), page)
    return kept["bands"]


def is_level(one: Box, other: Box) -> bool:
    return vertical_overlap(one, other) > _LEVEL


def vertical_overlap(one: Box, other: Box) -> float:
    """The share of the shorter box's height that the other box covers; negative if they lie apart."""
    # Without min and max, which cost more than the rest of finding lines.
    (_, top, _, bottom), (_, other_top, _, other_bottom) = one, other
    shared = (bottom if bottom < other_bottom else other_bottom) - (top if top > other_top else other_top)
    height, other_height = bottom - top, other_bottom - other_top
    return shared / ((height if height < other_height else other_height) or 1e-9)


def _chain_words(page: Page) -> list[list[int]]:
    """From left to right, each word joins the line within reach whose last word it overlaps most."""
    words = sorted([(*word.box, word.text, n) for n, word in enumerate(page.words) if word.text.strip()])
    heights = sorted([word[3] - word[1] for word in words]) or [0]
    reach = LINE_GAP * heights[-1]
    # A line's last word is filed under each strip of the page that it touches, so that a word meets only
    # its neighbours. Strips are a few lines high, but no word touches more than a few hundred.
    strip_height = max(3 * heights[len(heights) // 2], heights[-1] / 256, page.height / 1e6) or 1
    strips: dict[int, list[_End]] = defaultdict(list)
    lines: list[list[int]] = []
    for left, top, right, bottom, _, index in words:
        box, best, best_overlap = (left, top, right, bottom), None, 0.5
        touched = range(int(top / strip_height), int(bottom / strip_height) + 1) if top < bottom else ()
        for strip in touched:
            strips[strip] = ends = [
                end for end in strips[strip] if end.is_open and left - end.box[2] <= reach
            ]
            for end in ends:
                _, end_top, end_right, end_bottom = end.box
                gap = left - end_right
                if (
                    end_bottom > top
                    and end_top < bottom
                    and (gap <= LINE_GAP * (bottom - top) or gap <= LINE_GAP * (end_bottom - end_top))
                ):
                    overlap = vertical_overlap(end.box, box)
                    if overlap > best_overlap or (overlap == best_overlap and best and end.line < best.line):
                        best, best_overlap = end, overlap
        if best:
            best.is_open, end = False, _End(box, best.line)
            lines[best.line].append(index)
        else:
            end = _End(box, len(lines))
            lines.append([index])
        for strip in touched:
            strips[strip].append(end)
    return lines


def _stack_lines(lines: list[list[int]], page: Page) -> list[Band]:
    word_boxes = [word.box for word in page.words]
    boxes = [
        enclose([word_boxes[n] for n in line]) if len(line) > 1 else word_boxes[line[0]] for line in lines
    ]
    bands: list[list[int]] = []
    # The stretch of the page's height that all lines of the last band cover.
    core_top = core_bottom = 0.0
    for number in sorted(range(len(lines)), key=[box[1] + box[3] for box in boxes].__getitem__):
        _, top, _, bottom = box = boxes[number]
        core_top, core_bottom = max(core_top, top), min(core_bottom, bottom)
        is_level_with_all = top < bottom and (core_bottom - core_top) / (bottom - top) > _LEVEL
        if bands and (is_level_with_all or _fits_band(box, bands[-1], boxes)):
            bands[-1].append(number)
        else:
            bands.append([number])
            core_top, core_bottom = top, bottom
    return [[lines[number] for number in sorted(band, key=boxes.__getitem__)] for band in bands]


def _fits_band(box: Box, band: Sequence[int], boxes: Sequence[Box]) -> bool:
    """A line joins a band if it is level with the member nearest to it, which follows a skewed scan."""
    if vertical_overlap(boxes[band[0]], box) <= 0:
        return False
    gaps = [max(boxes[other][0] - box[2], box[0] - boxes[other][2]) for other in band]
    return is_level(boxes[band[gaps.index(min(gaps))]], box)
