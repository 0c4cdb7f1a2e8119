"""FUNSD annotations, and XFUND's, which list the same items for many forms in one file."""

from collections.abc import Iterator
from typing import Any

import msgspec

from vrdu.documents.model import Document, Entity, Page, Word


class _Item(msgspec.Struct):
    words: list[Word]
    id: int | None = None
    label: str | None = None
    linking: list[tuple[int, int]] = []


def read(data: dict[str, Any]) -> Document:
    return _read_form(data["form"], 0, 0)


def split_xfund(data: dict[str, Any]) -> Iterator[tuple[str, str | None, Any]]:
    for form in data["documents"]:
        yield form["id"], form["img"]["fname"], form


def read_xfund(form: dict[str, Any]) -> Document:
    return _read_form(form["document"], form["img"].get("width", 0), form["img"].get("height", 0))


def _read_form(form: Any, width: float, height: float) -> Document:
    items = msgspec.convert(form, list[_Item])
    words: list[Word] = []
    segments = []
    entities: list[Entity] = []
    entity_of = {}
    for item in items:
        indices = tuple(range(len(words), len(words) + len(item.words)))
        words += item.words
        segments.append(indices)
        if item.label and item.label.lower() != "other" and any(word.text.strip() for word in item.words):
            entity_of[item.id] = len(entities)
            entities.append(Entity(item.label, indices))
    links = sorted({link for item in items for link in item.linking})
    pairs = [(entity_of[key], entity_of[value]) for key, value in links if {key, value} <= entity_of.keys()]
    return Document(
        pages=(Page(width, height, tuple(words)),),
        entities=tuple(entities) if any(item.label for item in items) else None,
        pairs=tuple(pairs),
        segments=tuple(segments),
    )
