"""A tuned task: predicting, evaluating, saving and loading."""

import hashlib
import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import cast

import torch
from msgspec.structs import replace
from safetensors.torch import load as unpack
from torch import Tensor

from vrdu import __version__
from vrdu.documents import Document, Inputs, ReadOptions
from vrdu.documents.options import OcrEngine
from vrdu.errors import UsageError, VrduError
from vrdu.fusion.backbones import FOLDER_MARK, Backbone, find_prepared, load_backbone
from vrdu.fusion.heads import make_head
from vrdu.fusion.taskfile import About, pack, read_task, write_task
from vrdu.jobs import batch
from vrdu.jobs.reading import Place, read_labelled
from vrdu.jobs.report import TuningReport
from vrdu.kb_service import KnowledgeBase, open_kb
from vrdu.kb_service.opening import open_local
from vrdu.progress import OnProgress, silent
from vrdu.prompting.hub import asked_backbone
from vrdu.prompting.prompts import Prompt
from vrdu.prompting.windows import room
from vrdu.records import Result
from vrdu.records.scoring import Evaluation, evaluate
from vrdu.records.writers import REVIEW

log = logging.getLogger(__name__)


class Task:
    """Soft prompts and a head on a frozen backbone. `report` is set on a task that `tune` has just made."""

    report: TuningReport | None = None

    def __init__(
        self,
        about: About,
        tensors: dict[str, Tensor],
        backbone: Backbone,
        kb: KnowledgeBase,
        kb_place: Place | None,
    ) -> None:
        """Raises RuntimeError if the tensors do not fit `about`."""
        with torch.random.fork_rng():
            self.head = make_head(about.spec, backbone).eval().requires_grad_(False)
        self.head.load_state_dict(tensors)
        self.about, self.kb = about, kb
        kb_place = (
            None if about.kb == "starter" and kb_place is None else kb_place or os.environ.get("VRDU_KB")
        )
        self._kb_place = Path(kb_place).absolute() if kb_place and Path(kb_place).is_dir() else kb_place

    def __reduce__(self) -> tuple[object, ...]:
        """Another process opens the backbone and the knowledge base for itself."""
        return _restore, (self.about, pack(self.head.state_dict()), self._kb_place)

    @property
    def labels(self) -> tuple[str, ...]:
        """The entity labels, the classes, or the questions that are asked unless others are given."""
        return self.about.spec.labels

    @property
    def reading(self) -> ReadOptions:
        """Scans are best read by the engine that read the tuning documents."""
        return ReadOptions(ocr=cast(OcrEngine, self.about.ocr)) if self.about.ocr else ReadOptions()

    @property
    def digest(self) -> str:
        """Changes with anything about the task that bears on its results."""
        # Not msgspec's encoding: it omits a default by identity, which pickling does not keep.
        parts = __version__, self.about, self.head.backbone.precision, self.kb.fingerprint
        return hashlib.sha256(repr(parts).encode() + pack(self.head.state_dict())).hexdigest()

    def save(self, path: Place) -> None:
        write_task(Path(path), self.about, self.head.state_dict())

    def predict(
        self,
        inputs: Inputs,
        *,
        questions: str | Sequence[str] = (),
        reading: ReadOptions | None = None,
        workers: int | None = None,
        ray: str | None = None,
        on_progress: OnProgress = silent,
    ) -> Iterator[Result]:
        """A result for each document, lazily and in order. One that fails has only `source` and `error`.

        A qa task answers `questions`, or else the document's own, or else those it was tuned on.
        `workers` processes share the work, here or on the Ray cluster at the address `ray`.
        """
        results = batch.predict(
            [self],
            inputs,
            questions=questions,
            reading=reading,
            workers=workers,
            ray=ray,
            on_progress=on_progress,
        )
        return (result for [result] in results)

    def write(
        self,
        inputs: Inputs,
        out: Place,
        *,
        review: int = REVIEW,
        questions: str | Sequence[str] = (),
        reading: ReadOptions | None = None,
        workers: int | None = None,
        ray: str | None = None,
        on_progress: OnProgress = silent,
    ) -> int:
        """Predict into a file, whose name tells its format. Logs each failed input, and returns how many.

        After a kill, the same call goes on from where it stopped.
        """
        return batch.write(
            self,
            inputs,
            Path(out),
            review=review,
            questions=questions,
            reading=reading,
            workers=workers,
            ray=ray,
            on_progress=on_progress,
        )

    def evaluate(
        self,
        inputs: Inputs,
        *,
        values: Place | None = None,
        rows: Place | None = None,
        reading: ReadOptions | None = None,
        on_progress: OnProgress = silent,
    ) -> Evaluation:
        """Score predictions against the documents' labels. Raises VrduError if none has any."""
        reading = reading or self.reading
        documents = read_labelled(inputs, self.about.spec.task, values, rows, reading, on_progress)
        classes = {each.class_ for each in documents if isinstance(each, Document) and each.class_}
        if self.about.spec.task == "classify" and classes and classes.isdisjoint(self.labels):
            known = ", ".join(self.labels)
            raise VrduError(f"{min(classes)}: is not a class of this task; name the folders {known}")
        read = [each for each in documents if isinstance(each, Document)]
        results = self.predict(read, reading=reading, on_progress=on_progress)
        pairs = []
        for each in documents:
            result = next(results) if isinstance(each, Document) else Result(each.source, error=each.error)
            pairs.append((each if isinstance(each, Document) and not result.error else None, result))
        evaluation = evaluate(pairs, self.about.conventions)
        if not evaluation.documents:
            cause = evaluation.failures[0].error if evaluation.failures else None
            raise VrduError(cause or f"no document has labels for {self.about.spec.task}; give labelled ones")
        return evaluation

    def check_questions(self, questions: str | Sequence[str]) -> tuple[str, ...]:
        """Raises UsageError if this task cannot be asked them."""
        questions = (questions,) if isinstance(questions, str) else tuple(questions)
        if questions and self.about.spec.task != "qa":
            raise UsageError(
                f"this task was tuned for {self.about.spec.task}; only a qa task takes questions"
            )
        if not all(question.strip() for question in questions):
            raise UsageError("a question is empty; write it out")
        for question in questions:
            room([Prompt(question)], self.about.spec.method, self.head.backbone.vocabulary)
        return questions


def load(
    path: Place,
    *,
    backbone: Place | None = None,
    kb: Place | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
) -> Task:
    """The task in a file. Raises VrduError if `backbone` or `kb` is not the one that it was tuned with."""
    about, tensors = read_task(Path(path))
    about = replace(about, conventions=about.conventions.overridden(date_order=date_order, decimal=decimal))
    base = _its_kb(path, about, kb)
    frozen = _its_backbone(path, about, asked_backbone(backbone))
    try:
        return Task(about, tensors, frozen, base, kb)
    except RuntimeError as error:
        raise VrduError(f"{path}: its tensors do not fit its description; tune the task again") from error


def _restore(about: About, packed: bytes, kb: Place | None) -> Task:
    name = "the task"
    return Task(about, unpack(packed), _its_backbone(name, about, None), _its_kb(name, about, kb), kb)


def _its_backbone(path: Place, about: About, name: str | None) -> Backbone:
    if name is None:
        if prepared := find_prepared(about.fingerprint):
            return prepared
        if about.backbone.startswith(FOLDER_MARK):
            raise VrduError(f"{path}: was tuned on {about.backbone}; give that folder with --backbone")
    backbone = load_backbone(name or about.backbone, tuning=False)
    if backbone.fingerprint != about.fingerprint:
        raise VrduError(
            f"{path}: was tuned on {about.backbone} (weights {about.fingerprint}), not on {backbone.name} "
            f"(weights {backbone.fingerprint}); give the first with --backbone, or tune again"
        )
    return backbone


def _its_kb(path: Place, about: About, asked: Place | None) -> KnowledgeBase:
    base = open_local(None) if about.kb == "starter" and asked is None else open_kb(asked)
    if base.name != about.kb:
        cure = "leave out --kb" if about.kb == "starter" else "give that one with --kb or VRDU_KB"
        raise VrduError(f"{path}: was tuned with the knowledge base {about.kb!r}, not {base.name!r}; {cure}")
    return base
