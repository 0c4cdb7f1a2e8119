"""From a head's prediction to the result that users get."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import filterfalse

from msgspec.structs import replace

from vrdu.documents import Document, Entity
from vrdu.errors import VrduError
from vrdu.fusion.heads import Found, Prediction
from vrdu.fusion.taskfile import About
from vrdu.jobs.choosing import choose_field
from vrdu.records import Answer, Field, FieldReader, Result, Span, make_pairs, make_rows
from vrdu.records.text import Layout

_LEAST_SURE = 0.35
"""Entities below this are wrong too often to be worth giving. Cells are judged by their rows."""
_LEAST_SURE_ALONE = 0.9
"""Below this, one cell with no other in its row is taken for a subtotal or a stray figure."""


def questions_for(document: Document, about: About, asked: Sequence[str] = ()) -> Sequence[str]:
    """What a qa task answers: those `asked`, or else the document's own, or else those it was tuned on."""
    if about.spec.task != "qa":
        return ()
    questions = asked or [own.question for own in document.questions or ()] or about.spec.labels
    if not questions:
        raise VrduError("there is nothing to ask of it; give --question")
    return questions


def assemble(document: Document, prediction: Prediction, about: About) -> Result:
    if about.spec.task == "classify":
        score, label = max(zip(prediction.classes, about.spec.labels, strict=True))
        return Result(document.source, class_=label, score=_rounded(score))
    if about.spec.task == "qa":
        layout = Layout(document)
        return Result(document.source, answers=[_answer(layout, own) for own in prediction.choices.values()])
    return _records(document, prediction, about)


def _records(document: Document, prediction: Prediction, about: About) -> Result:
    conventions, columns = about.conventions, about.conventions.columns
    reader = FieldReader(document, conventions)
    fields, chosen = {}, []
    for label in conventions.fields:
        if doubt := _doubt(label, about, reader.layout):
            fields[label] = Field(None, None, 0.0, doubt)
            continue
        field, words = choose_field(label, prediction, reader)
        fields[label] = _calibrated(label, field, about)
        if words and label in prediction.choices:
            chosen.append(Found(label, words, field.score))
    least = _LEAST_SURE if about.spec.method == "deep" else 0
    found = [each for each in prediction.entities if each.score >= least or each.label in columns]
    found = _without_totals(found, {word for each in chosen for word in each.words}, reader)
    spans = [_span(reader.layout, each) for each in _with_fields(found, chosen)]
    spans.sort(key=lambda span: (span.page, span.box[1], span.box, span.label))
    return Result(
        document.source,
        entities=spans,
        fields=fields,
        pairs=make_pairs(document, spans, conventions) if conventions.pair_labels else None,
        rows=_rows(document, spans, about) if columns else None,
    )


def _with_fields(found: list[Found], fields: Sequence[Found]) -> list[Found]:
    """Each field's own span takes the place of the tagger's version of it, unless another label holds it."""
    for field in fields:
        is_apart = set(field.words).isdisjoint
        if all(each.label == field.label or is_apart(each.words) for each in found):
            found = [*(each for each in found if is_apart(each.words)), field]
    return found


def _rows(document: Document, spans: Sequence[Span], about: About) -> list[dict[str, Field]]:
    def is_stray(row: dict[str, Field]) -> bool:
        filled = [cell for cell in row.values() if cell.text is not None]
        return len(filled) == 1 and len(row) > 2 and filled[0].score < _LEAST_SURE_ALONE

    rows = filterfalse(is_stray, make_rows(document, spans, about.conventions))
    return [{name: _calibrated(name, cell, about) for name, cell in row.items()} for row in rows]


def _without_totals(found: list[Found], in_fields: set[int], reader: FieldReader) -> list[Found]:
    """Totals stand in a table's last column, but a line with a field and little else is no item."""
    columns = reader.conventions.columns
    if len(columns) <= 2:
        return found
    cells = defaultdict(list)
    for each in (each for each in found if each.label in columns):
        cells[reader.layout.band_of[each.words[0]]].append(each)
    totals = {
        cell
        for own in cells.values()
        if len(own) <= 2 and any(in_fields.intersection(each.words) for each in own)
        for cell in own
    }
    return [each for each in found if each not in totals]


def _doubt(label: str, about: About, layout: Layout) -> str | None:
    """Why the model's word on a field is worth nothing, if it is."""
    if label not in about.spec.labels:
        return "never learnt"
    return None if layout.lines else "no text found"


def _calibrated(label: str, field: Field, about: About) -> Field:
    return replace(field, score=_rounded(about.calibration(label, field)))


def _answer(layout: Layout, outcomes: Sequence[Found]) -> Answer:
    question, none = outcomes[-1].label, outcomes[-1].score
    if none > 0.5 or len(outcomes) == 1:
        return Answer(question, None, _rounded(none) if len(outcomes) > 1 else 0.0)
    spans = [_span(layout, each) for each in outcomes[:-1]]
    chances = [sum(other.score for other in spans if other.text == span.text) for span in spans]
    best = spans[chances.index(max(chances))]
    return Answer(question, best.text, _rounded(min(max(chances), 1)), best.page, best.words, best.box)


def _span(layout: Layout, found: Found) -> Span:
    label, words, score = found
    text = layout.text(Entity(label, words))
    return Span(label, text, layout.page(words[0]) + 1, words, layout.box(words), _rounded(score))


def _rounded(score: float) -> float:
    return round(score, 6)
