"""A result as the things that a reviewer can change, each tied to its words."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from vrdu.documents import Document, Entity
from vrdu.records.locating import locate
from vrdu.records.matching import Finder
from vrdu.records.results import Field, Result, Span
from vrdu.records.text import Layout


class Slot(Struct, frozen=True, omit_defaults=True):
    kind: Literal["field", "cell", "entity", "answer", "class"]
    label: str
    text: str | None
    score: float | None
    place: Entity | None = None
    value: str | float | None = None
    flag: str | None = None
    row: int | None = None


def make_slots(document: Document, result: Result) -> list[Slot]:
    """Spans that no field or cell was read from are left out, as they are from a spreadsheet."""
    spans, finder = result.entities or [], Finder(Layout(document))
    slots = [Slot("class", "class", result.class_, result.score)] if result.class_ is not None else []
    for label, field in (result.fields or {}).items():
        place = _place(finder, field.text or "", [span for span in spans if span.label == label])
        slots.append(_slot("field", label, field, place))
    for answer in result.answers or ():
        place = Entity("", answer.words) if answer.words else None
        slots.append(Slot("answer", answer.question, answer.text, answer.score, place))
    rows = result.rows or []
    texts = tuple({label: cell.text for label, cell in row.items()} for row in rows)
    targets = locate([Document(pages=document.pages, rows=texts)])[0]
    places = {(each.label, each.row): each.places[0] for each in targets if len(each.places) == 1}
    for number, row in enumerate(rows):
        for label, cell in row.items():
            slots.append(replace(_slot("cell", label, cell, places.get((label, number))), row=number))
    in_records = {slot.label for slot in slots if slot.kind in ("field", "cell")}
    return slots + [
        Slot("entity", span.label, span.text, span.score, Entity("", span.words))
        for span in spans
        if span.label not in in_records
    ]


def _slot(kind: Literal["field", "cell"], label: str, field: Field, place: Entity | None) -> Slot:
    return Slot(kind, label, field.text, field.score, place, field.value, field.flag)


def _place(finder: Finder, text: str, spans: list[Span]) -> Entity | None:
    """Where a field's text stands, within the surest span that holds it."""
    for span in sorted(spans, key=lambda span: -span.score):
        for _, place in finder.find(text):
            if not set(span.words).isdisjoint(place.words):
                return place
    return None
