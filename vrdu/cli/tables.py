"""Results, scores and tuning reports as tables for a terminal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vrdu.records import Result
    from vrdu.records.scoring import Evaluation

RESULT_COLUMNS = ("name", "text", "value", "score", "flag")
SCORE_COLUMNS = ("", "precision", "recall", "f1", "support")


def result_rows(result: "Result") -> Iterator[tuple[object, ...]]:
    for name, field in (result.fields or {}).items():
        yield (
            name,
            field.text,
            None if field.value in (None, field.text) else str(field.value),
            field.score,
            field.flag,
        )
    for number, row in enumerate(result.rows or (), 1):
        text = " | ".join(cell.text or "-" for cell in row.values())
        flags = ", ".join(cell.flag for cell in row.values() if cell.flag)
        yield f"row {number}", text, None, min(cell.score for cell in row.values()), flags
    for pair in result.pairs or ():
        yield pair.key.text, pair.value.text, None, pair.score
    paired = {span for pair in result.pairs or () for span in (pair.key, pair.value)}
    for span in result.other_entities:
        if span not in paired:
            yield span.label, span.text, None, span.score
    if result.class_ is not None:
        yield "class", result.class_, None, result.score
    for answer in result.answers or ():
        yield answer.question, answer.text or "(no answer)", None, answer.score


def score_rows(scores: "Evaluation") -> Iterator[tuple[object, ...]]:
    for name, score in (scores.labels or {}).items():
        yield name, score.precision, score.recall, score.f1, score.support
    if scores.f1 is not None:
        yield "all labels", scores.precision, scores.recall, scores.f1
    for name, part in ("field values", scores.fields), ("pairs", scores.pairs), ("rows", scores.rows):
        if part:
            yield name, part.precision, part.recall, part.f1, part.support
    for name, share in ("accuracy", scores.accuracy), ("ANLS", scores.anls), ("no answer", scores.no_answer):
        if share is not None:
            yield (f"{name} {share:.3f}",)
