"""PaddleOCR 3's results and PPOCRLabel's `Label.txt`. Both give lines, and no page size."""

from collections.abc import Iterator
from typing import Any

import msgspec

from vrdu.documents.geometry import corners, flatten, split_block, split_line
from vrdu.documents.model import Document, Entity, Page, Word


def read(data: Any) -> Document:
    pages = []
    for result in data if isinstance(data, list) else [data]:
        result = result.get("res", result)
        polygons = result.get("rec_polys")
        quads = map(flatten, polygons) if polygons else map(corners, result["rec_boxes"])
        lines = zip(result["rec_texts"], quads, strict=True)
        pages.append(Page(0, 0, tuple(word for text, quad in lines for word in split_line(text, quad))))
    return Document(pages=tuple(pages))


def split_labels(text: str) -> Iterator[tuple[str, str | None, Any]]:
    for line in filter(str.strip, text.split("\n")):
        image, _, boxes = line.partition("\t")
        yield image, image, boxes


def read_labels(boxes: str) -> Document:
    """In its mode for key information, PPOCRLabel also gives each box a class."""
    words: list[Word] = []
    entities = []
    for box in msgspec.json.decode(boxes):
        polygon, first = flatten(box["points"]), len(words)
        words += (split_line if len(polygon) == 8 else split_block)(box["transcription"], polygon)
        label = box.get("key_cls") or box.get("label") or "none"
        if label.lower() not in ("none", "other") and len(words) > first:
            entities.append(Entity(label, tuple(range(first, len(words)))))
    return Document(pages=(Page(0, 0, tuple(words)),), entities=tuple(entities) or None)
