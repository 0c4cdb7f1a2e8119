"""One batch of documents through one or several tasks, in this process."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from typing import TYPE_CHECKING, Literal, NamedTuple

import torch

from vrdu.batching import batched
from vrdu.documents import Document, Failure, ReadOptions, Source, read_source
from vrdu.documents.guard import is_abandoned
from vrdu.errors import VrduError
from vrdu.fusion.inputs import EncodedPage, encode
from vrdu.jobs.assembling import assemble, questions_for
from vrdu.kb_service import Mention
from vrdu.records import Result

if TYPE_CHECKING:
    from vrdu.jobs.task import Task

log = logging.getLogger(__name__)

_WORDS_AT_ONCE = 2000
"""The blocks empty the processor's cache, so the work around them is cheaper for several pages in a row."""
_WORDS_A_BLANK_PAGE = 50
"""What a page costs besides its words, so that blank ones fill a batch too."""


class Order(NamedTuple):
    """One source to predict. `tasks` are positions in a list of tasks, and None means all of them.

    `questions` go to the qa tasks. `detail` asks for the document, or for it and its mentions, as well.
    """

    source: Source
    reading: ReadOptions
    tasks: tuple[int, ...] | None = None
    questions: tuple[str, ...] = ()
    detail: Literal["results", "document", "mentions"] = "results"


class Outcome(NamedTuple):
    """One document's result for each task that was asked. `document` is None if it could not be read."""

    results: tuple[Result, ...]
    document: Document | None = None
    mentions: Sequence[Mention] = ()
    n_pages: int = 0


Filled = list[list[Outcome]]
"""A list for each order, since its source may hold several documents."""


class _Ask(NamedTuple):
    document: Document
    tasks: Sequence["Task"]
    order: Order


def checked_questions(tasks: Sequence["Task"], questions: str | Sequence[str]) -> tuple[str, ...]:
    """Raises UsageError if a qa task cannot be asked them, or if there are some and no qa task."""
    for task in [task for task in tasks if task.about.spec.task == "qa"] or tasks[:1]:
        questions = task.check_questions(questions)
    return tuple(questions)


def fill(tasks: Sequence["Task"], orders: Sequence[Order]) -> Filled:
    """Read and predict."""
    asks, outcomes = [], []
    for order in orders:
        own = tasks if order.tasks is None else [tasks[number] for number in order.tasks]
        read = list(read_source(order.source, order.reading))
        asks += [_Ask(each, own, order) for each in read if isinstance(each, Document)]
        outcomes.append([_failed(each, len(own)) if isinstance(each, Failure) else None for each in read])
    predicted = iter(_predict(asks))
    return [[each or next(predicted) for each in own] for own in outcomes]


def _failed(failure: Failure, n_tasks: int) -> Outcome:
    return Outcome((Result(failure.source, error=failure.error),) * n_tasks)


def _predict(asks: Sequence[_Ask]) -> list[Outcome]:
    """A batch that fails is taken apart, so that the error goes to the one document and task at fault."""
    try:
        return _together(asks)
    except CancelledError:
        raise
    except Exception as error:
        if len(asks) > 1:
            return [outcome for ask in asks for outcome in _predict([ask])]
        [ask] = asks
        if len(ask.tasks) > 1:
            apart = _predict([ask._replace(tasks=[task]) for task in ask.tasks])
            return [apart[0]._replace(results=tuple(each.results[0] for each in apart))]
        log.debug("%s failed", ask.document.source, exc_info=True)
        cause = (
            error if isinstance(error, VrduError) else f"vrdu failed on it ({error!r}); please report this"
        )
        failure = Failure(ask.document.source, f"{ask.document.source}: {cause}")
        return [
            _failed(failure, 1)._replace(document=None if ask.order.detail == "results" else ask.document)
        ]


@torch.inference_mode()
def _together(asks: Sequence[_Ask]) -> list[Outcome]:
    sittings = [_Sitting(ask) for ask in asks]
    pages = ((sitting, versions) for sitting in sittings for versions in sitting.pages())
    n_words = max([_WORDS_AT_ONCE, *(task.head.backbone.batch_tokens for ask in asks for task in ask.tasks)])
    for batch in batched(pages, lambda pair: len(pair[1][0].tokens) + _WORDS_A_BLANK_PAGE, n_words):
        if is_abandoned():
            raise CancelledError
        by_task = defaultdict(list)
        for sitting, versions in batch:
            for task, page, notes in zip(sitting.ask.tasks, versions, sitting.notes, strict=True):
                by_task[task].append((page, notes))
        for task, own in by_task.items():
            task.head.read(own)
    return [sitting.outcome() for sitting in sittings]


class _Sitting:
    """One document before its tasks."""

    def __init__(self, ask: _Ask) -> None:
        self.ask = document, tasks, order = ask
        self.notes = [task.head.begin(questions_for(document, task.about, order.questions)) for task in tasks]
        self._mentions: dict[str, Sequence[Mention]] = {}

    def pages(self) -> Iterator[list[EncodedPage]]:
        """Each page, as each task takes it. Tasks that read the same windows share the lower blocks' work."""
        document, tasks, order = self.ask
        kinds = [
            (
                task.head.backbone,
                task.about.spec.gold_segments,
                task.about.spec.knowledge and task.kb.fingerprint,
            )
            for task in tasks
        ]
        streams = {}
        for kind, task in zip(kinds, tasks, strict=True):
            backbone, gold, linked = kind
            if gold and document.segments is None:
                raise VrduError(
                    "has no segments, which a task tuned with --gold-segments needs; tune without it"
                )
            mentions = self._link(task) if linked else ()
            streams[kind] = encode(document, backbone, mentions, gold_segments=gold, reading=order.reading)
        for pages in zip(*streams.values(), strict=True):
            versions = dict(zip(streams, pages, strict=True))
            lowers: dict[tuple, dict] = {}
            for kind, page in versions.items():
                page.lower = lowers.setdefault(kind[:2], page.lower)
            yield [versions[kind] for kind in kinds]

    def outcome(self) -> Outcome:
        document, tasks, order = self.ask
        results = tuple(
            assemble(document, notes.prediction(), task.about)
            for task, notes in zip(tasks, self.notes, strict=True)
        )
        mentions = self._link(tasks[0]) if order.detail == "mentions" else ()
        return Outcome(
            results, None if order.detail == "results" else document, mentions, len(document.pages)
        )

    def _link(self, task: "Task") -> Sequence[Mention]:
        if task.kb.fingerprint not in self._mentions:
            self._mentions[task.kb.fingerprint] = task.kb.link(self.ask.document)
        return self._mentions[task.kb.fingerprint]
