"""Turning what OCR engines give, corners and lines, into upright boxes of words."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from math import ceil, sqrt

from msgspec.structs import replace

from vrdu.documents.model import Box, Page, Word

Polygon = Sequence[float]
"""x1, y1, x2, y2 and so on. A quad has four corners, clockwise from the top left of its text."""


def bounds(polygon: Polygon) -> Box:
    xs, ys = polygon[::2], polygon[1::2]
    return round(min(xs), 5), round(min(ys), 5), round(max(xs), 5), round(max(ys), 5)


def corners(box: Sequence[float]) -> Polygon:
    left, top, right, bottom = box
    return left, top, right, top, right, bottom, left, bottom


def flatten(points: Iterable[Sequence[float]]) -> Polygon:
    return [value for x, y in points for value in (x, y)]


def scale(polygon: Polygon, across: float, down: float) -> Polygon:
    return [value * (down if index % 2 else across) for index, value in enumerate(polygon)]


def resized(page: Page, width: float, height: float) -> Page:
    across, down = width / page.width, height / page.height
    words = (Word(word.text, bounds(scale(word.box, across, down))) for word in page.words)
    return replace(page, width=width, height=height, words=tuple(words))


def turn_polygon(polygon: Polygon, width: float, height: float, turn: int) -> Polygon:
    """Where `polygon` lies after its page of `width` and `height` is turned clockwise by `turn` degrees."""
    for _ in range(turn // 90):
        polygon = flatten((height - y, x) for x, y in zip(polygon[::2], polygon[1::2], strict=True))
        width, height = height, width
    return polygon


def turned(page: Page, turn: int) -> Page:
    """`page` after a further clockwise turn."""
    if not turn:
        return page
    words = (Word(w.text, bounds(turn_polygon(w.box, page.width, page.height, turn))) for w in page.words)
    width, height = (page.height, page.width) if turn % 180 else (page.width, page.height)
    return replace(page, width=width, height=height, words=tuple(words), turn=(page.turn + turn) % 360)


def turn_for(across: float, down: float) -> int:
    """The clockwise turn that makes text running in this direction run left to right."""
    if abs(across) >= abs(down):
        return 0 if across >= 0 else 180
    return 270 if down > 0 else 90


def main_turn(turns: Iterable[tuple[str, int]]) -> int:
    """Given each word and the turn that it needs, the turn that most characters need."""
    votes = Counter({0: 0})
    for text, turn in turns:
        votes[turn] += len(text)
    return votes.most_common(1)[0][0]


def upright_page(width: float, height: float, quads: Sequence[tuple[str, Polygon]]) -> Page:
    """A page of words with their quads, turned so that most of its text runs left to right."""
    page = Page(width, height, tuple(Word(text, bounds(quad)) for text, quad in quads))
    return turned(page, main_turn((text, turn_for(q[2] - q[0], q[3] - q[1])) for text, q in quads))


def cut_quad(quad: Polygon, start: float, end: float) -> Polygon:
    """The part of a line between two fractions of its length. It follows a skewed line."""
    x1, y1, x2, y2, x3, y3, x4, y4 = quad
    top = [(x1 + (x2 - x1) * share, y1 + (y2 - y1) * share) for share in (start, end)]
    bottom = [(x4 + (x3 - x4) * share, y4 + (y3 - y4) * share) for share in (end, start)]
    return flatten(top + bottom)


def split_line(text: str, quad: Polygon) -> list[Word]:
    """The words of one line, each as wide as its share of the characters."""
    text = text.strip()
    return [
        Word(match[0], bounds(cut_quad(quad, match.start() / len(text), match.end() / len(text))))
        for match in re.finditer(r"\S+", text)
    ]


def split_block(text: str, box: Sequence[float]) -> list[Word]:
    """The words of a paragraph whose line breaks are unknown, wrapped to fill its box."""
    left, top, right, bottom = bounds(box)
    text = " ".join(text.split())
    # A character is about 0.4 line heights wide, which fixes how many lines fill the box.
    n_lines = max(1, round(sqrt(0.4 * len(text) * (bottom - top) / (right - left)))) if right > left else 1
    lines = [text] if n_lines == 1 else wrap(text, ceil(len(text) / n_lines) + 4)
    longest, pitch = max(map(len, lines)) or 1, (bottom - top) / len(lines)
    words = []
    for number, line in enumerate(lines):
        end = left + (right - left) * len(line) / longest
        words += split_line(line, corners((left, top + number * pitch, end, top + (number + 1) * pitch)))
    return words


def wrap(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)


def stands_alone(character: str) -> bool:
    """Chinese and Japanese have no spaces, so each of their characters is a word, as in XFUND."""
    return "\u3001" <= character <= "\u9fff" or "\uff01" <= character <= "\uff65"
