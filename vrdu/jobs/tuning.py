"""From labelled documents to a task."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Literal, get_args

from msgspec.structs import replace

from vrdu.documents import Document, Failure, Inputs, ReadOptions
from vrdu.errors import VrduError
from vrdu.fusion.backbones import Backbone, load_backbone
from vrdu.fusion.heads import choose_blocks
from vrdu.fusion.inputs import encode
from vrdu.fusion.spec import KnowledgeUse, Spec
from vrdu.fusion.taskfile import About
from vrdu.jobs.course import Course
from vrdu.jobs.reading import Place, read_labelled
from vrdu.jobs.report import TuningReport
from vrdu.jobs.sampling import sample_shots
from vrdu.jobs.targets import HOW_TO_LABEL, find_labels, find_targets, with_unanswerable
from vrdu.jobs.task import Task
from vrdu.kb_service import KnowledgeBase, open_kb
from vrdu.kb_service.opening import open_local
from vrdu.progress import OnProgress, silent
from vrdu.prompting.hub import COMMERCIAL_BACKBONE, DEFAULT_BACKBONE, asked_backbone
from vrdu.prompting.prompts import MAX_LABELS, Method, TaskKind, check_choice, check_method, name_labels
from vrdu.records import Conventions, Target, count_statuses, learn_conventions

log = logging.getLogger(__name__)

_FEW_EXAMPLES = 3


def tune(
    inputs: Inputs,
    *,
    task: TaskKind = "ser",
    backbone: Place | None = None,
    method: Method = "deep",
    kb: Place | None = None,
    values: Place | None = None,
    rows: Place | None = None,
    descriptions: Mapping[str, str] | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
    seed: int = 0,
    steps: int | None = None,
    shots: int | None = None,
    cross_validate: bool = False,
    calibrate: bool = True,
    start: bool = True,
    knowledge: Sequence[KnowledgeUse] = get_args(KnowledgeUse),
    over_heads: Literal["max", "mean"] = "max",
    gold_segments: bool = False,
    max_labels: int = MAX_LABELS,
    reading: ReadOptions | None = None,
    on_progress: OnProgress = silent,
) -> Task:
    """Tune a task on labelled documents. docs/tuning.md describes each option.

    An input that cannot be read is logged, left out, and listed in the task's `report`. Raises VrduError if
    nothing is left to learn from.
    """
    check_method(method, task)
    check_choice("over_heads", over_heads, ("max", "mean"))
    for use in knowledge:
        check_choice("use of knowledge", use, get_args(KnowledgeUse))
    Conventions().overridden(date_order=date_order, decimal=decimal)
    base = open_kb(kb)

    read = read_labelled(inputs, task, values, rows, reading or ReadOptions(), on_progress)
    documents = [each for each in read if isinstance(each, Document)]
    failures = tuple(each for each in read if isinstance(each, Failure))
    if failures and not documents:
        raise VrduError(failures[0].error)
    for failure in failures:
        log.error("error: %s", failure.error)
    documents, targets = _labelled(
        sample_shots(documents, shots, seed=seed) if shots else documents, task, inputs
    )
    labels = find_labels(targets, task)
    _check_labels(labels, task, max_labels)
    if gold_segments and (bare := [each.source for each in documents if each.segments is None]):
        raise VrduError(f"{bare[0]}: has no segments; leave out --gold-segments")
    conventions = learn_conventions(documents, targets) if task == "ser" else Conventions()
    report = _report(targets, task, failures)

    names = name_labels(labels, descriptions) if task != "qa" else []
    if (method, task) == ("deep", "classify"):
        knowledge = ()
        if kb or descriptions or steps:
            log.warning("The default classifier has no use for --kb, --describe or --steps; knowvrdu has.")
    if not knowledge:
        # The task will name no base, so it must hold the one that loading it would open.
        base, kb = open_local(None), None

    name = asked_backbone(backbone) or DEFAULT_BACKBONE
    # Both now, so that no tuning is lost to a precision that cannot be had.
    frozen, predicting = _backbone(name), load_backbone(name, tuning=False)
    entry, exit = choose_blocks(method, task, frozen.n_blocks)
    spec = Spec(
        task=task,
        method=method,
        labels=tuple(labels),
        names=tuple(names),
        terms=tuple(_term(name, base) for name in names),
        fields=tuple(label for label in conventions.fields if label in labels),
        entry=entry,
        exit=exit,
        knowledge=tuple(knowledge),
        over_heads=over_heads,
        gold_segments=gold_segments,
    )
    about = About(
        spec=spec,
        backbone=frozen.name,
        fingerprint=frozen.fingerprint,
        kb=base.name,
        ocr=next((each.ocr for each in documents if each.ocr), None),
        conventions=conventions.overridden(date_order=date_order, decimal=decimal),
    )
    encoder = partial(encode, backbone=frozen, gold_segments=gold_segments, reading=reading)
    pages = [list(encoder(each, mentions=base.link(each) if spec.knowledge else ())) for each in documents]
    targets = with_unanswerable(documents, targets, seed) if task == "qa" else targets
    course = Course(documents, pages, targets, about, frozen, seed, steps, start, on_progress)
    # Only fields and cells are calibrated, and each fold costs a tuning, so they must be most of the task.
    if calibrate and 2 * len(conventions.fields + conventions.columns) > len(labels):
        about = replace(about, calibration=course.calibration())
    if cross_validate:
        report = replace(report, cross_validation=course.cross_validation())
    tuned = Task(about, course.teach().state_dict(), predicting, base, kb)
    tuned.report = report
    return tuned


def _labelled(
    documents: list[Document], task: TaskKind, inputs: Inputs
) -> tuple[list[Document], list[list[Target]]]:
    targets = find_targets(documents, task)
    if not any(target.status == "found" for own in targets for target in own):
        where = documents[0].source if documents else inputs if isinstance(inputs, str) else "the input"
        others = f" and {len(documents) - 1} more" if len(documents) > 1 else ""
        sought = any(target.status == "not found" for own in targets for target in own)
        cause = "none of the labelled values is on its page" if sought else f"no labels for {task}"
        raise VrduError(f"{where}{others}: {cause}; {HOW_TO_LABEL[task]}")
    kept = [n for n, own in enumerate(targets) if any(target.status != "unknown" for target in own)]
    if n_left_out := len(documents) - len(kept):
        first = documents[min(set(range(len(documents))).difference(kept))].source
        log.warning("Left out %d documents that have no labels, such as %s.", n_left_out, first)
    return [documents[n] for n in kept], [targets[n] for n in kept]


def _check_labels(labels: Sequence[str], task: TaskKind, limit: int) -> None:
    if len(labels) > limit:
        raise VrduError(f"{len(labels)} labels are over the limit of {limit}; raise it with --max-labels")
    if task == "classify" and len(labels) < 2:
        raise VrduError(
            f"every document is of the class {labels[0]!r}; {HOW_TO_LABEL[task]}, and two or more"
        )


def _report(
    targets: Sequence[Sequence[Target]], task: TaskKind, failures: tuple[Failure, ...]
) -> TuningReport:
    if task == "qa":
        targets = [[replace(target, label="answers") for target in own] for own in targets]
    counts = count_statuses(targets)
    scarce = tuple(label for label, own in counts.items() if own["found"] < _FEW_EXAMPLES)
    if never := [label for label in scarce if not counts[label]["found"]]:
        log.warning("No example of %s is on a page, so it cannot be learnt.", ", ".join(never))
    if few := [label for label in scarce if label not in never]:
        log.warning("Fewer than %d examples of %s; label more.", _FEW_EXAMPLES, ", ".join(few))
    return TuningReport(documents=len(targets), labels=counts, scarce=scarce, failures=failures)


def _backbone(name: str) -> Backbone:
    backbone = load_backbone(name)
    if backbone.config.model_type == "layoutlmv3":
        log.warning(
            "LayoutLMv3's published weights are non-commercial (CC BY-NC-SA 4.0); those of %s are not.",
            COMMERCIAL_BACKBONE,
        )
    return backbone


def _term(name: str, base: KnowledgeBase) -> str:
    """A label's name in the words of the entries that it links to."""
    return " ".join(mention.label for mention in base.link_text(name)) or name
