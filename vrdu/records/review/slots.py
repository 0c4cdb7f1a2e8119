"""A result as the things that a reviewer can change, each tied to its words."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from vrdu.documents import Document, Entity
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
    spans, layout = result.entities or [], Layout(document)
    slots = [Slot("class", "class", result.class_, result.score)] if result.class_ is not None else []
    for label, field in (result.fields or {}).items():
        own = sorted((span for span in spans if span.label == label), key=lambda span: -span.score)
        place = next(filter(None, (_place(layout, field.text, span) for span in own)), None)
        slots.append(Slot("field", label, field.text, field.score, place, field.value, field.flag))
    for answer in result.answers or ():
        place = Entity("", answer.words) if answer.words else None
        slots.append(Slot("answer", answer.question, answer.text, answer.score, place))
    rows = result.rows or []
    for label in dict.fromkeys(label for row in rows for label in row):
        slots += _column(layout, label, rows, spans)
    return slots + [
        Slot("entity", span.label, span.text, span.score, Entity("", span.words))
        for span in result.other_entities
    ]


def _place(layout: Layout, text: str | None, span: Span) -> Entity | None:
    """Where a field's text stands. It may be part of its span, or reach a little beyond it."""
    for run in (layout.run(span.words), layout.widened(span.words, 2)) if text and span.words else ():
        if text and (start := run.text.rfind(text)) >= 0:
            return run.cut(start, start + len(text))
    return None


def _column(layout: Layout, label: str, rows: list[dict[str, Field]], spans: list[Span]) -> Iterator[Slot]:
    """A column's cells were cut, in order, from the words of its spans."""
    words = {word for span in spans if span.label == label for word in span.words}
    run, done = layout.run([word for line in layout.lines for word in line if word in words]), 0
    for number, cell in enumerate(row.get(label, Field(None, None, 1)) for row in rows):
        place = None
        if cell.text and (start := run.text.find(cell.text, done)) >= 0:
            done = start + len(cell.text)
            place = run.cut(start, done)
        yield Slot("cell", label, cell.text, cell.score, place, cell.value, cell.flag, number)
