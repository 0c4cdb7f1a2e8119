"""Labels that come without words, and how they join a document."""

import logging
from collections.abc import Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from vrdu.documents.geometry import Polygon, bounds, scale, split_block, turn_polygon
from vrdu.documents.layout import find_lines
from vrdu.documents.model import Box, Document, Entity, Page, Question, Word
from vrdu.errors import VrduError

log = logging.getLogger(__name__)


class Region(Struct, frozen=True):
    """An area that someone marked, and what they say it reads.

    Each shape is a page index and a polygon in fractions of that page's picture, before any turn.
    A region with no label only supplies text.
    """

    label: str | None
    shapes: tuple[tuple[int, Polygon], ...]
    text: str = ""
    row: int | None = None


class Labels(Struct, frozen=True, kw_only=True):
    """What a label file says of one document. `pairs` are indices into `regions`.

    `size` is that of a page to lay the regions' own text on, where no picture can be found.
    `regions` is empty for a document known to hold no entity, and None for an unmarked one.
    """

    regions: tuple[Region, ...] | None = None
    pairs: tuple[tuple[int, int], ...] = ()
    size: tuple[float, float] | None = None
    fields: dict[str, str | None] | None = None
    rows: tuple[dict[str, str | None], ...] | None = None
    class_: str | None = field(default=None, name="class")
    questions: tuple[Question, ...] | None = None


def labelled(document: Document, labels: Labels) -> Document:
    """`document` with `labels` added. Where both have something to say, the document wins."""
    if labels.regions is not None and document.entities is None:
        document = _marked(document, labels.regions, labels.pairs)
    return replace(
        document,
        fields=document.fields if labels.fields is None else labels.fields | (document.fields or {}),
        rows=labels.rows if document.rows is None else document.rows,
        class_=document.class_ or labels.class_,
        questions=document.questions or labels.questions,
    )


def _marked(document: Document, regions: Sequence[Region], pairs: Sequence[tuple[int, int]]) -> Document:
    pages = list(document.pages)
    orders = [[index for line in find_lines(page) for index in line] for page in pages]
    added: list[list[Word]] = [[] for _ in pages]
    found: list[list[tuple[int, int]]] = []
    for region in regions:
        places = []
        for number, shape in region.shapes:
            if not 0 <= number < len(pages):
                raise VrduError(f"{region.label!r} is marked on page {number + 1} of {len(pages)}")
            page, polygon = pages[number], _on_page(shape, pages[number])
            inside = [index for index in orders[number] if _covers(polygon, page.words[index].box)]
            if not inside and len(region.shapes) == 1:
                # The labeller read something that the OCR missed.
                first = len(page.words) + len(added[number])
                added[number] += split_block(region.text, polygon)
                inside = list(range(first, len(page.words) + len(added[number])))
            places += [(number, index) for index in inside]
        found.append(list(dict.fromkeys(places)))

    pages = [replace(page, words=(*page.words, *more)) for page, more in zip(pages, added, strict=True)]
    offsets = [0]
    for page in pages:
        offsets.append(offsets[-1] + len(page.words))
    entities: dict[int, Entity] = {}
    for number, (region, places) in enumerate(zip(regions, found, strict=True)):
        if region.label is not None and places:
            start, end = _offsets(region, [pages[page].words[index] for page, index in places], pages)
            indices = tuple(offsets[page] + index for page, index in places)
            entities[number] = Entity(region.label, indices, start, end, region.row)
    if lost := [region.label for n, region in enumerate(regions) if region.label and n not in entities]:
        log.warning("%s: no word lies under the marks for %s", document.source, ", ".join(lost))
    position = {number: index for index, number in enumerate(entities)}
    kept = tuple((position[key], position[value]) for key, value in pairs if {key, value} <= position.keys())
    return replace(
        document,
        pages=tuple(pages),
        entities=tuple(entities.values()),
        pairs=kept or None,
        segments=None if any(added) else document.segments,
    )


def _on_page(shape: Polygon, page: Page) -> Polygon:
    return scale(turn_polygon(shape, 1, 1, page.turn), page.width, page.height)


def _covers(polygon: Polygon, box: Box) -> bool:
    """Whether the mark holds the middle of the word, or the word holds the middle of the mark."""
    left, top, right, bottom = bounds(polygon)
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
    if wanted := " ".join(region.text.split()):
        joined = " ".join(word.text for word in words)
        start = joined.rfind(wanted)
        end = start + len(wanted) - (len(joined) - len(last))
        if 0 <= start < len(first) and end > 0:
            return start or None, end if end < len(last) else None
    number, shape = region.shapes[0]
    left, _, right, _ = words[0].box
    left_out = len(first) * (bounds(_on_page(shape, pages[number]))[0] - left) / (right - left or 1)
    start = first.find(":") + 1
    return (start if start < len(first) and start / 2 < left_out and start else None), None
