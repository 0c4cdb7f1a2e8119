"""What a task returns for a document. These records are also the JSON that `predict` prints."""

from msgspec import Struct, field

from vrdu.documents import Box


class Span(Struct, frozen=True, omit_defaults=True):
    """A predicted entity. `page` counts from 1; `words` index `Document.words`; `box` is in page units."""

    label: str
    text: str
    page: int
    words: tuple[int, ...]
    box: Box
    score: float


class Field(Struct, frozen=True):
    """`text` as printed and its typed `value`, both None if absent. `flag` says why it needs a look."""

    text: str | None
    value: str | float | None
    score: float
    flag: str | None = None


class Pair(Struct, frozen=True):
    key: Span
    value: Span
    score: float


class Answer(Struct, frozen=True):
    """`text` is None if the document does not answer the question."""

    question: str
    text: str | None
    score: float
    page: int | None = None
    words: tuple[int, ...] = ()
    box: Box | None = None


class Result(Struct, frozen=True, omit_defaults=True):
    """Parts that the task does not call for are None. `score` is the confidence in `class_`."""

    source: str
    entities: list[Span] | None = None
    fields: dict[str, Field] | None = None
    pairs: list[Pair] | None = None
    rows: list[dict[str, Field]] | None = None
    class_: str | None = field(default=None, name="class")
    score: float | None = None
    answers: list[Answer] | None = None
    error: str | None = None

    @property
    def other_entities(self) -> list[Span]:
        """Those whose label is neither a field nor a column."""
        in_records = {*(self.fields or ()), *(name for row in self.rows or () for name in row)}
        return [span for span in self.entities or () if span.label not in in_records]


def lowest_score(result: Result) -> float | None:
    """The score of the least sure thing in `result`, missed fields included. None if it holds nothing."""
    scores = [
        field.score for record in (result.fields or {}, *(result.rows or ())) for field in record.values()
    ]
    scores += [span.score for span in result.other_entities]
    scores += [answer.score for answer in result.answers or ()]
    return min(scores if result.score is None else [*scores, result.score], default=None)


def list_flags(result: Result) -> list[str]:
    """Each flag in `result`, after the name of its field or cell."""
    named = list((result.fields or {}).items())
    named += [
        (f"row {n} {name}", cell) for n, row in enumerate(result.rows or (), 1) for name, cell in row.items()
    ]
    return [f"{name}: {each.flag}" for name, each in named if each.flag]
