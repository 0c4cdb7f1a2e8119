"""Labels that come without words, and how they join a document."""

import logging
from collections.abc import Sequence
from itertools import accumulate
from textwrap import shorten

from msgspec import Struct, field
from msgspec.structs import replace

from vrdu.documents.geometry import Polygon, bounds, scale, split_block, turn_polygon
from vrdu.documents.layout import find_lines
from vrdu.documents.model import Box, Document, Entity, Page, Question, Word

log = logging.getLogger(__name__)


class Region(Struct, frozen=True):
    """An area that someone marked, and what they say it reads.

    Each shape is a page index and a polygon in fractions of that page's picture.
    A region with no label only supplies text.
    """

    label: str | None
    shapes: tuple[tuple[int, Polygon], ...]
    text: str = ""
    row: int | None = None


class Labels(Struct, frozen=True, kw_only=True):
    """What a label file says of one document. `pairs` are indices into `regions`.

    `size` is that of a page to lay the regions' own text on, where no picture can be found.
    `regions` is empty for a document known to hold no entity, and None for an unmarked one. They were drawn
    on the pictures as stored unless `is_upright`, and the labeller saw only `pages`, if those are given.
    """

    regions: tuple[Region, ...] | None = None
    pairs: tuple[tuple[int, int], ...] = ()
    is_upright: bool = False
    pages: frozenset[int] | None = None
    size: tuple[float, float] | None = None
    fields: dict[str, str | None] | None = None
    rows: tuple[dict[str, str | None], ...] | None = None
    class_: str | None = field(default=None, name="class")
    questions: tuple[Question, ...] | None = None


def labelled(document: Document, labels: Labels) -> Document:
    """`document` with `labels` added. Where both have something to say, the document wins."""
    if labels.regions is not None and document.entities is None:
        regions = (
            labels.regions if labels.is_upright else [_upright(r, document.pages) for r in labels.regions]
        )
        document = _marked(_seen(document, labels.pages), regions, labels.pairs)
    return replace(
        document,
        fields=document.fields if labels.fields is None else labels.fields | (document.fields or {}),
        rows=labels.rows if document.rows is None else document.rows,
        class_=document.class_ or labels.class_,
        questions=document.questions or labels.questions,
    )


def _upright(region: Region, pages: Sequence[Page]) -> Region:
    shapes = (
        (number, turn_polygon(shape, 1, 1, pages[number].turn if 0 <= number < len(pages) else 0))
        for number, shape in region.shapes
    )
    return replace(region, shapes=tuple(shapes))


def _seen(document: Document, seen: frozenset[int] | None) -> Document:
    """A page that nobody labelled is blanked, or it would teach that it holds no entity."""
    if seen is None or not (unseen := set(range(len(document.pages))) - seen):
        return document
    numbers = shorten(", ".join(str(number + 1) for number in sorted(unseen)), 100)
    log.warning("%s: left out the words of pages with no annotation: %s", document.source, numbers)
    pages = (replace(page, words=()) if n in unseen else page for n, page in enumerate(document.pages))
    return replace(document, pages=tuple(pages), segments=None)


def _marked(document: Document, regions: Sequence[Region], pairs: Sequence[tuple[int, int]]) -> Document:
    orders = [[index for line in find_lines(page) for index in line] for page in document.pages]
    words = [list(page.words) for page in document.pages]
    found = [_places(region, document.pages, orders, words) for region in regions]
    starts = [0, *accumulate(map(len, words))]
    entities: dict[int, Entity] = {}
    for number, (region, places) in enumerate(zip(regions, found, strict=True)):
        if region.label is not None and places:
            start, end = _offsets(region, [words[page][index] for page, index in places], document.pages)
            indices = tuple(starts[page] + index for page, index in places)
            entities[number] = Entity(region.label, indices, start, end, region.row)
    if lost := [region.label for n, region in enumerate(regions) if region.label and n not in entities]:
        names = shorten(", ".join(dict.fromkeys(lost)), 200)
        log.warning(
            "%s: left out %d labels that have no word under them: %s", document.source, len(lost), names
        )
    position = {number: index for index, number in enumerate(entities)}
    kept = tuple((position[key], position[value]) for key, value in pairs if {key, value} <= position.keys())
    return replace(
        document,
        pages=tuple(replace(page, words=tuple(now)) for page, now in zip(document.pages, words, strict=True)),
        entities=tuple(entities.values()),
        pairs=kept or None,
        segments=document.segments if starts[-1] == len(document.words) else None,
    )


def _places(
    region: Region, pages: Sequence[Page], orders: list[list[int]], words: list[list[Word]]
) -> list[tuple[int, int]]:
    """The page and index of each word in the region. If the OCR missed them, they are added to `words`."""
    places = []
    for number, shape in region.shapes:
        if not 0 <= number < len(pages):
            continue
        polygon, on_page = _on_page(shape, pages[number]), words[number]
        outer = bounds(polygon)
        inside = [index for index in orders[number] if _covers(polygon, outer, on_page[index].box)]
        if not inside and len(region.shapes) == 1:
            typed = split_block(region.text, polygon)
            inside = list(range(len(on_page), len(on_page) + len(typed)))
            on_page += typed
        places += [(number, index) for index in inside]
    return list(dict.fromkeys(places))


def _on_page(shape: Polygon, page: Page) -> Polygon:
    return scale(shape, page.width, page.height)


def _covers(polygon: Polygon, outer: Box, box: Box) -> bool:
    """Whether the mark holds the middle of the word, or the word holds the middle of the mark."""
    left, top, right, bottom = outer
    if box[2] < left or box[0] > right or box[3] < top or box[1] > bottom:
        return False
    if box[0] <= (left + right) / 2 <= box[2] and box[1] <= (top + bottom) / 2 <= box[3]:
        return True
    x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
    points = list(zip(polygon[::2], polygon[1::2], strict=True))
    edges = zip(points, points[1:] + points[:1], strict=True)
    crossed = [x1 + (y - y1) * (x2 - x1) / (y2 - y1) for (x1, y1), (x2, y2) in edges if (y1 > y) != (y2 > y)]
    return sum(crossing > x for crossing in crossed) % 2 == 1


def _offsets(region: Region, words: Sequence[Word], pages: Sequence[Page]) -> tuple[int | None, int | None]:
    """Where the region starts in its first word and ends in its last, for a value glued to its key."""
    first, last = words[0].text, words[-1].text
    joined, wanted = " ".join(word.text for word in words), " ".join(region.text.split())
    if wanted and (start := joined.rfind(wanted)) >= 0:
        end = start + len(wanted) - (len(joined) - len(last))
        if start < len(first) and end > 0:
            return _cut(first, start), _cut(last, end)
    # With no text to go by, a key before a colon is cut off if the mark leaves most of it out.
    number, shape = next(shape for shape in region.shapes if 0 <= shape[0] < len(pages))
    left, _, right, _ = words[0].box
    n_left_out = len(first) * (bounds(_on_page(shape, pages[number]))[0] - left) / (right - left or 1)
    start = first.find(":") + 1
    return _cut(first, start) if n_left_out > start / 2 else None, None


def _cut(text: str, offset: int) -> int | None:
    """A cut between two letters or two digits is a slip of the OCR or of the labeller."""
    pair = text[offset - 1 : offset + 1]
    is_inside = 0 < offset < len(text) and not pair.isdigit() and not (pair.isascii() and pair.isalpha())
    return offset if is_inside else None
