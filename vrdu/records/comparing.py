"""Fields, pairs and rows against the truth. Texts must be the same but for case and spaces."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec import Struct

from vrdu.documents import Document
from vrdu.records.amounts import whole_amount
from vrdu.records.conventions import Conventions
from vrdu.records.dates import whole_date
from vrdu.records.locating import Row, column_label
from vrdu.records.results import Field, Pair, Span
from vrdu.records.text import Layout, squeezed


class Tally(Struct, frozen=True):
    """Counts that add up over documents."""

    right: int = 0
    predicted: int = 0
    expected: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.right + other.right, self.predicted + other.predicted, self.expected + other.expected
        )

    @property
    def precision(self) -> float:
        return self.right / (self.predicted or 1)

    @property
    def recall(self) -> float:
        return self.right / (self.expected or 1)

    @property
    def f1(self) -> float:
        return 2 * self.right / (self.predicted + self.expected or 1)


def spans_of(document: Document) -> list[Span]:
    """The document's own entities as a perfect prediction, in the same order."""
    layout = Layout(document)
    return [
        Span(
            each.label,
            layout.text(each),
            layout.page(each.words[0]) + 1,
            each.words,
            layout.box(each.words),
            1,
        )
        for each in document.entities or ()
    ]


def is_right(field: Field, expected: str | None, conventions: Conventions | None = None) -> bool:
    """With `conventions`, the same date or amount in another spelling is right too."""
    if field.text is None or expected is None:
        return field.text == expected
    if squeezed(field.text) == squeezed(expected):
        return True
    if conventions is None or field.value is None:
        return False
    if isinstance(field.value, str):
        printed = whole_date(expected)
        day = printed.read(conventions.date_order) if printed else None
        return day is not None and field.value == day.isoformat()
    amount = whole_amount(expected)
    return amount is not None and field.value == amount.read(conventions.decimal)


def score_fields(
    document: Document, fields: Mapping[str, Field], conventions: Conventions | None = None
) -> dict[str, Tally]:
    """A tally for each field whose truth is known. `conventions` is as for `is_right`."""
    truth: Row = dict.fromkeys(fields) if document.entities is not None and not document.fields else {}
    truth |= {span.label: span.text for span in reversed(spans_of(document)) if span.label in fields}
    tallies = {}
    for label, expected in (truth | _renamed(document.fields or {}, fields)).items():
        field = fields.get(label, Field(None, None, 0))
        if expected != "":
            right = expected is not None and is_right(field, expected, conventions)
            tallies[label] = Tally(int(right), int(field.text is not None), int(expected is not None))
    return tallies


def score_pairs(document: Document, pairs: Sequence[Pair], conventions: Conventions) -> Tally:
    """A pair is right if both its ends have the right words. Links between other labels do not count."""
    if document.pairs is None:
        return Tally()
    spans, texts = spans_of(document), Layout(document).texts

    def ends(key: Span, value: Span) -> tuple[frozenset[int], ...]:
        return tuple(frozenset(word for word in span.words if texts[word].strip()) for span in (key, value))

    links = [(spans[key], spans[value]) for key, value in document.pairs]
    expected = {
        ends(key, value) for key, value in links if (key.label, value.label) in conventions.pair_labels
    }
    predicted = {ends(pair.key, pair.value) for pair in pairs}
    return Tally(len(expected & predicted), len(predicted), len(expected))


def score_rows(
    document: Document, rows: Sequence[Mapping[str, Field]], conventions: Conventions | None = None
) -> Tally:
    """A row is right if every known cell of some true row is right. Each true row is matched once."""
    truth = _true_rows(document, rows, conventions)
    if truth is None:
        return Tally()
    free, empty = list(rows), Field(None, None, 0)
    for expected in sorted(truth, key=len, reverse=True):
        for number, row in enumerate(free):
            if all(is_right(row.get(name, empty), text, conventions) for name, text in expected.items()):
                del free[number]
                break
    return Tally(len(rows) - len(free), len(rows), len(truth))


def judge_cells(
    document: Document, rows: Sequence[Mapping[str, Field]], conventions: Conventions
) -> Iterator[tuple[str, Field, bool]]:
    """Each cell whose truth is known, and whether it is right, against the true row most like its own."""
    truth = _true_rows(document, rows, conventions)
    for row in rows if truth is not None else ():
        verdicts = [
            {name: is_right(row[name], text, conventions) for name, text in expected.items() if name in row}
            for expected in truth or ()
        ]
        nearest = max(verdicts, key=lambda own: sum(own.values()), default=dict.fromkeys(row, False))
        yield from ((name, row[name], right) for name, right in nearest.items())


def _renamed(truth: Row, labels: Collection[str]) -> Row:
    """`truth` under the task's own labels, which a sheet may spell `due date` for `Due_Date`."""

    def plain(name: str) -> str:
        return squeezed(name.replace("_", " "))

    spelt = {plain(label): label for label in labels if label not in truth}
    return {name if name in labels else spelt.get(plain(name), name): text for name, text in truth.items()}


def _true_rows(
    document: Document, rows: Sequence[Mapping[str, Field]], conventions: Conventions | None
) -> list[Row] | None:
    if document.rows is not None:
        fields = [*(document.fields or ()), *(conventions.fields if conventions else ())]
        typed = (
            {column_label(name, fields): text for name, text in row.items() if text != ""}
            for row in document.rows
        )
        return [_renamed(row, rows[0] if rows else ()) for row in typed]
    if document.entities is None:
        return None
    cells = [(each.row, span) for each, span in zip(document.entities, spans_of(document), strict=True)]
    truth: dict[int, Row] = {
        row: dict.fromkeys(rows[0] if rows else ()) for row, _ in cells if row is not None
    }
    for row, span in cells:
        if row is not None:
            truth[row][span.label] = f"{truth[row].get(span.label) or ''} {span.text}"
    return list(truth.values())
