"""Results on documents that a task was not tuned on, for calibration and cross-validation."""

import random
from collections.abc import Iterator, Sequence

from vrdu.documents import Document
from vrdu.records import Conventions, Result, score_fields
from vrdu.records.calibration import Outcome
from vrdu.records.comparing import Tally, judge_cells

_ENOUGH_HELD_OUT = 20


def make_folds(n_documents: int, seed: int, *, complete: bool) -> list[list[int]]:
    """The documents to hold out in turn: all of them if `complete`, or else just enough to calibrate on."""
    order = random.Random(seed).sample(range(n_documents), n_documents)
    n_folds = min(n_documents, 3 if n_documents < 60 else 5)
    folds = [sorted(order[start::n_folds]) for start in range(n_folds if n_documents > 1 else 0)]
    return folds if complete else folds[: -(-_ENOUGH_HELD_OUT * n_folds // n_documents)]


def outcomes(results: Sequence[tuple[Document, Result]], conventions: Conventions) -> Iterator[Outcome]:
    """Whether each field and cell whose truth is known came out right."""
    for document, result in results:
        fields = result.fields or {}
        for label, tally in score_fields(document, fields, conventions).items():
            if label in fields:
                right = tally.right > 0 or tally == Tally()
                yield Outcome(label, fields[label].text is None, fields[label].score, right)
        for label, cell, right in judge_cells(document, result.rows or (), conventions):
            yield Outcome(label, cell.text is None, cell.score, right)
