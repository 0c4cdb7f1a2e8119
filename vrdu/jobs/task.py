"""A tuned task: predicting, evaluating, saving and loading."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import cast

import torch
from msgspec.structs import replace

from vrdu.documents import Document, Failure, Inputs, ReadOptions
from vrdu.documents.options import OcrEngine
from vrdu.errors import UsageError, VrduError
from vrdu.fusion.backbones import FOLDER_MARK, Backbone, find_prepared, load_backbone
from vrdu.fusion.heads import Head, make_head
from vrdu.fusion.inputs import EncodedPage, encode
from vrdu.fusion.taskfile import About, read_task, write_task
from vrdu.jobs.assembling import predict_document
from vrdu.jobs.reading import Place, read_counted, read_labelled
from vrdu.jobs.report import TuningReport
from vrdu.kb_service import KnowledgeBase, open_kb
from vrdu.kb_service.opening import open_local
from vrdu.progress import OnProgress, counted, silent
from vrdu.prompting.hub import asked_backbone
from vrdu.prompting.prompts import Prompt
from vrdu.prompting.windows import room
from vrdu.records import Result, open_writer, output_files, output_format
from vrdu.records.scoring import Evaluation, evaluate
from vrdu.records.writers import REVIEW

log = logging.getLogger(__name__)


class Task:
    """Soft prompts and a head on a frozen backbone. `report` is set on a task that `tune` has just made."""

    def __init__(
        self, head: Head, about: About, kb: KnowledgeBase, report: TuningReport | None = None
    ) -> None:
        self.head, self.about, self.kb, self.report = head, about, kb, report

    @property
    def labels(self) -> tuple[str, ...]:
        """The entity labels, the classes, or the questions that are asked unless others are given."""
        return self.about.spec.labels

    @property
    def reading(self) -> ReadOptions:
        """Scans are best read by the engine that read the tuning documents."""
        return ReadOptions(ocr=cast(OcrEngine, self.about.ocr)) if self.about.ocr else ReadOptions()

    def save(self, path: Place) -> None:
        write_task(Path(path), self.about, self.head.state_dict())

    def predict(
        self,
        inputs: Inputs,
        *,
        questions: str | Sequence[str] = (),
        reading: ReadOptions | None = None,
        on_progress: OnProgress = silent,
    ) -> Iterator[Result]:
        """A result for each document, lazily and in order. One that fails has only `source` and `error`.

        A qa task answers `questions`, or else the document's own, or else those it was tuned on.
        """
        questions, reading = self._checked(questions), reading or self.reading
        documents = read_counted(inputs, reading, "predicting", on_progress)
        return (result for _, result in self._results(documents, reading, questions))

    def write(
        self,
        inputs: Inputs,
        out: Place,
        *,
        review: int = REVIEW,
        questions: str | Sequence[str] = (),
        reading: ReadOptions | None = None,
        on_progress: OnProgress = silent,
    ) -> int:
        """Predict into a file, whose name tells its format. Logs each failed input, and returns how many."""
        questions, reading = self._checked(questions), reading or self.reading
        documents = read_counted(inputs, reading, "predicting", on_progress, skip=output_files(out))
        shows_links, n_failed = output_format(out) == ".html", 0
        with open_writer(out, review=review, reading=reading) as write:
            for document, result in self._results(documents, reading, questions):
                if document is None:
                    log.error("error: %s", result.error)
                    n_failed += 1
                write(document, result, self.kb.link(document) if document and shows_links else ())
        return n_failed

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
        results = self._results(counted(documents, "predicting", on_progress), reading)
        evaluation = evaluate(results, self.about.conventions)
        if not evaluation.documents:
            cause = evaluation.failures[0].error if evaluation.failures else None
            raise VrduError(cause or f"no document has labels for {self.about.spec.task}; give labelled ones")
        return evaluation

    def _checked(self, questions: str | Sequence[str]) -> tuple[str, ...]:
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

    def _results(
        self, documents: Iterable[Document | Failure], reading: ReadOptions, questions: Sequence[str] = ()
    ) -> Iterator[tuple[Document | None, Result]]:
        """Each document with its result, or None with the error."""
        for document in documents:
            if isinstance(document, Failure):
                yield None, Result(document.source, error=document.error)
                continue
            try:
                pages = self._encode(document, reading)
                yield document, predict_document(self.head, self.about, document, pages, questions)
            except VrduError as error:
                yield None, Result(document.source, error=f"{document.source}: {error}")

    def _encode(self, document: Document, reading: ReadOptions) -> Iterator[EncodedPage]:
        spec = self.about.spec
        if spec.gold_segments and document.segments is None:
            raise VrduError("has no segments, which a task tuned with --gold-segments needs; tune without it")
        mentions = self.kb.link(document) if spec.knowledge else ()
        return encode(
            document, self.head.backbone, mentions, gold_segments=spec.gold_segments, reading=reading
        )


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
    with torch.random.fork_rng():
        head = make_head(about.spec, _its_backbone(path, about, backbone))
    try:
        head.load_state_dict(tensors)
    except RuntimeError as error:
        raise VrduError(f"{path}: its tensors do not fit its description; tune the task again") from error
    return Task(head.eval().requires_grad_(False), about, base)


def _its_backbone(path: Place, about: About, asked: Place | None) -> Backbone:
    name = asked_backbone(asked)
    if name is None:
        if prepared := find_prepared(about.fingerprint):
            return prepared
        if about.backbone.startswith(FOLDER_MARK):
            raise VrduError(f"{path}: was tuned on {about.backbone}; give that folder with --backbone")
    backbone = load_backbone(name or about.backbone)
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
