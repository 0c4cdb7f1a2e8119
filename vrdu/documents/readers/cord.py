"""CORD's receipts, as published and as read again by OCR in CORD-r."""

from itertools import groupby
from typing import Any

from vrdu.documents.geometry import bounds
from vrdu.documents.model import Document, Entity, Page, Word


def read(data: dict[str, Any]) -> Document:
    """Each `valid_line` is an entity, its key words included, as in the published benchmarks."""
    words: list[Word] = []
    segments, entities = [], []
    rows: dict[int, int] = {}
    for line in data["valid_line"]:
        indices = tuple(range(len(words), len(words) + len(line["words"])))
        for word in line["words"]:
            quad = [word["quad"][f"{axis}{corner}"] for corner in "1234" for axis in "xy"]
            words.append(Word(word["text"], bounds(quad)))
        segments.append(indices)
        if any(words[index].text.strip() for index in indices):
            is_item = line["category"].startswith(("menu.", "void_menu.")) and "group_id" in line
            row = rows.setdefault(line["group_id"], len(rows)) if is_item else None
            entities.append(Entity(line["category"], indices, row=row))
    size = data.get("meta", {}).get("image_size", {})
    page = Page(size.get("width", 0), size.get("height", 0), tuple(words))
    return Document(pages=(page,), entities=tuple(entities), segments=tuple(segments))


def read_cord_r(data: dict[str, Any]) -> Document:
    """CORD-r lists characters. Words are cut at spaces, never at labels, which a new page would lack."""
    words: list[Word] = []
    segments = []
    place: dict[int, tuple[int, int] | None] = {}
    for segment in data["document"]:
        first = len(words)
        for blank, run in groupby(segment["words"], key=lambda character: not character["text"].strip()):
            characters, text = list(run), ""
            for character in characters:
                place[character["id"]] = None if blank else (len(words), len(text))
                text += character["text"]
            if not blank:
                words.append(Word(text, bounds([x for character in characters for x in character["box"]])))
        segments.append(tuple(range(first, len(words))))
    entities = []
    for entity in data["label_entities"]:
        if places := [found for index in entity["word_idx"] if (found := place[index])]:
            start, end = places[0][1], places[-1][1] + 1
            indices = tuple(dict.fromkeys(index for index, _ in places))
            is_cut = end < len(words[indices[-1]].text)
            entities.append(Entity(entity["label"], indices, start or None, end if is_cut else None))
    page = Page(data["img"]["width"], data["img"]["height"], tuple(words))
    return Document(pages=(page,), entities=tuple(entities), segments=tuple(segments))
