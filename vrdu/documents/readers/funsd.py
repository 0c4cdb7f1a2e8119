"""FUNSD annotations."""

from pathlib import Path

import msgspec

from vrdu.documents.model import Document, Entity, Page, Word


class _Item(msgspec.Struct):
    id: int
    label: str
    words: list[Word]
    linking: list[tuple[int, int]] = []


def read(data: dict, path: Path) -> Document:
    items = msgspec.convert(data["form"], list[_Item])
    words: list[Word] = []
    segments, entities, entity_of = [], [], {}
    for item in items:
        indices = tuple(range(len(words), len(words) + len(item.words)))
        words += item.words
        segments.append(indices)
        if item.label != "other" and any(word.text.strip() for word in item.words):
            entity_of[item.id] = len(entities)
            entities.append(Entity(item.label, indices))
    links = sorted({link for item in items for link in item.linking})
    pairs = [(entity_of[key], entity_of[value]) for key, value in links if {key, value} <= entity_of.keys()]
    image = path.parent.parent / "images" / f"{path.stem}.png"
    from PIL import Image

    with Image.open(image) as picture:
        page = Page(*picture.size, tuple(words), str(image))
    return Document(pages=(page,), entities=tuple(entities), pairs=tuple(pairs), segments=tuple(segments))
