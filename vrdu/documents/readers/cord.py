"""CORD-r annotations."""

from itertools import groupby
from pathlib import Path

from vrdu.documents.model import Document, Entity, Page, Word, enclose


def read_cord_r(data: dict, path: Path) -> Document:
    """CORD-r lists characters. Words are cut at spaces, never at labels, which a new page would lack."""
    words: list[Word] = []
    place: dict[int, tuple[int, int]] = {}
    for segment in data["document"]:
        for blank, run in groupby(segment["words"], key=lambda character: not character["text"].strip()):
            if not blank:
                characters = list(run)
                place |= {character["id"]: (len(words), offset) for offset, character in enumerate(characters)}
                text = "".join(character["text"] for character in characters)
                words.append(Word(text, enclose(character["box"] for character in characters)))
    entities = []
    for entity in data["label_entities"]:
        if places := [place[index] for index in entity["word_idx"] if index in place]:
            last, end = places[-1][0], places[-1][1] + 1
            indices = tuple(dict.fromkeys(index for index, _ in places))
            entities.append(
                Entity(entity["label"], indices, places[0][1] or None, end if end < len(words[last].text) else None)
            )
    page = Page(data["img"]["width"], data["img"]["height"], tuple(words))
    return Document(pages=(page,), entities=tuple(entities))
