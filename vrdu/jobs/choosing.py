"""Choosing each field's value among the spans that a head proposes."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from vrdu.documents import Entity
from vrdu.fusion.heads import Found, Prediction
from vrdu.fusion.spans import MAX_WORDS
from vrdu.records import Field, FieldReader
from vrdu.records.text import squeezed

_WRONG_KIND = 0.05
"""How much of its probability a span keeps if it is not the date or amount that its field holds."""


class Chosen(NamedTuple):
    field: Field
    words: tuple[int, ...]


def choose_field(label: str, prediction: Prediction, reader: FieldReader) -> Chosen:
    field, words = _likeliest(reader, prediction.choices.get(label) or _tagged(label, prediction.entities))
    if not words or reader.conventions.styles[label].kind != "text":
        return Chosen(field, words)
    # A span has a greatest length and ends with its page. The tagger's entities show where a text goes on.
    for entity in prediction.entities:
        if (
            entity.label == label
            and len(entity.words) > MAX_WORDS
            and not set(words).isdisjoint(entity.words)
        ):
            words = entity.words
            field = reader.field(label, words, min(field.score, entity.score))
    if (
        len(reader.layout.document.pages) > 1
        and (whole := _over_pages(label, words, prediction.entities, reader)) != words
    ):
        field = replace(reader.field(label, whole, field.score), flag="runs over a page")
    return Chosen(field, words)


def _tagged(label: str, entities: Sequence[Found]) -> list[Found]:
    """For a head that only tags: the label's surest entity, or none."""
    own = [each for each in entities if each.label == label]
    return [max(own, key=lambda each: each.score)] if own else [Found(label, (), 0.5)]


def _likeliest(reader: FieldReader, outcomes: Sequence[Found]) -> Chosen:
    """Spans that read the same, as a total printed twice does, add their chances."""
    readings: dict[object, Chosen] = {}
    chances: dict[object, float] = defaultdict(float)
    lost = 0.0
    for label, words, score in outcomes:
        field = reader.field(label, words, score) if words else Field(None, None, score)
        if words and (field.text is None or (field.flag or "").startswith("not ")):
            lost, score = lost + score * (1 - _WRONG_KIND), score * _WRONG_KIND
        key = field.text and (field.value if field.value not in (None, field.text) else squeezed(field.text))
        if key not in readings:
            readings[key] = Chosen(field, words if field.text else ())
        chances[key] += score
    best = max(chances, key=chances.__getitem__)
    field, words = readings[best]
    return Chosen(replace(field, score=min(chances[best] / max(1 - lost, 1e-9), 1.0)), words)


def _over_pages(
    label: str, words: tuple[int, ...], entities: Sequence[Found], reader: FieldReader
) -> tuple[int, ...]:
    """`words`, made whole where a page ends with the label and the next begins with other text of it."""
    layout = reader.layout

    def text(found: Found) -> str:
        return squeezed(layout.text(Entity(label, found.words)))

    runs = [[entity] for entity in entities[:1]]
    for last, first in pairwise(entities):
        turns = layout.page(first.words[0]) == layout.page(last.words[0]) + 1
        if (
            turns
            and last.label == first.label == label
            and text(last) not in text(first)
            and text(first) not in text(last)
        ):
            runs[-1].append(first)
        else:
            runs.append([first])
    for run in runs:
        joined = tuple(word for entity in run for word in entity.words)
        if len(run) > 1 and not set(words).isdisjoint(joined):
            return joined
    return words
