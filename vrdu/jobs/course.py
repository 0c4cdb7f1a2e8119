"""Tuning on all the documents, and on folds of them for calibration and cross-validation."""

import logging
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch

from vrdu.documents import Document
from vrdu.errors import VrduError
from vrdu.fusion.backbones import Backbone
from vrdu.fusion.heads import Head, make_head
from vrdu.fusion.heads.linked import LinkedTagHead
from vrdu.fusion.inputs import EncodedPage
from vrdu.fusion.starts import load_start
from vrdu.fusion.taskfile import About
from vrdu.fusion.training import seeded, train
from vrdu.jobs.assembling import assemble, questions_for
from vrdu.progress import OnProgress
from vrdu.records import Result, Tally, Target, score_fields
from vrdu.records.calibration import Calibration, Outcome, fit_calibration
from vrdu.records.comparing import judge_cells
from vrdu.records.scoring import Evaluation, evaluate

log = logging.getLogger(__name__)

_ENOUGH_TO_CALIBRATE = 20


@dataclass
class Course:
    """Encoded documents, on any part of which a head can be tuned. All share the lower blocks' work."""

    documents: list[Document]
    pages: list[list[EncodedPage]]
    targets: list[list[Target]]
    about: About
    backbone: Backbone
    seed: int
    steps: int | None
    start: bool
    on_progress: OnProgress

    def __post_init__(self) -> None:
        self._results: dict[int, list[tuple[Document, Result]]] = {}

    def teach(self, stage: str = "tuning", *, without: Sequence[int] = ()) -> Head:
        numbers = sorted(set(range(len(self.documents))).difference(without))
        with seeded(self.seed):
            head = make_head(self.about.spec, self.backbone)
            lessons = [each for number in numbers for each in self._lessons(head, number)]
            if self.start and isinstance(head, LinkedTagHead) and (start := load_start(self.backbone)):
                head.inherit(start, lessons)
            train(head, lessons, seed=self.seed, steps=self.steps, stage=stage, on_progress=self.on_progress)
        return head

    def calibration(self) -> Calibration:
        """Fitted on as many folds as it takes to hold out enough documents."""
        n_folds = -(-_ENOUGH_TO_CALIBRATE * len(self._folds) // len(self.documents))
        return fit_calibration([each for pair in self._held_out(n_folds) for each in self._outcomes(*pair)])

    def cross_validation(self) -> Evaluation | None:
        if not self._folds:
            log.warning("One document cannot be cross-validated; label at least two.")
            return None
        return evaluate(self._held_out(len(self._folds)), self.about.conventions)

    def _lessons(self, head: Head, number: int) -> list:
        try:
            return head.lessons(self.pages[number], self.targets[number])
        except VrduError as error:
            raise VrduError(f"{self.documents[number].source}: {error}") from error

    @cached_property
    def _folds(self) -> list[list[int]]:
        n_documents = len(self.documents)
        order = random.Random(self.seed).sample(range(n_documents), n_documents)
        # Dealt out class by class, so that no fold takes all of one.
        order.sort(key=lambda number: self.documents[number].class_ or "")
        n_folds = min(n_documents, 3 if n_documents < 60 else 5)
        return [sorted(order[start::n_folds]) for start in range(n_folds if n_documents > 1 else 0)]

    def _held_out(self, n_folds: int) -> Iterator[tuple[Document, Result]]:
        """The documents of the first folds, each with its result from a head tuned on the other folds."""
        for number, fold in enumerate(self._folds[:n_folds]):
            if number not in self._results:
                head = self.teach(f"held-out fold {number + 1}", without=fold)
                self._results[number] = [(self.documents[n], self._predict(head, n)) for n in fold]
            yield from self._results[number]

    @torch.no_grad()
    def _predict(self, head: Head, number: int) -> Result:
        notes = head.begin(questions_for(self.documents[number], self.about))
        head.read([(page, notes) for page in self.pages[number]])
        return assemble(self.documents[number], notes.prediction(), self.about)

    def _outcomes(self, document: Document, result: Result) -> Iterator[Outcome]:
        """Whether each field and cell whose truth is known came out right."""
        fields, conventions = result.fields or {}, self.about.conventions
        judged = [
            (label, fields[label], tally.right > 0 or tally == Tally())
            for label, tally in score_fields(document, fields, conventions).items()
            if label in fields
        ]
        for label, field, right in (*judged, *judge_cells(document, result.rows or (), conventions)):
            yield Outcome(label, field, right)
