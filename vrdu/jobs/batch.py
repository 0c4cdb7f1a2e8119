"""Predicting many documents: as a stream, or into a file in a way that outlives a kill."""

import logging
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from vrdu.cluster import check_address
from vrdu.documents import Inputs, ReadOptions, Source, find_sources, split_sources
from vrdu.errors import UsageError
from vrdu.files import check_writable
from vrdu.jobs.crew import Crew
from vrdu.jobs.journal import open_journal
from vrdu.jobs.keys import Keys
from vrdu.jobs.predicting import Order, Outcome, checked_questions
from vrdu.jobs.remote import fill_on_cluster
from vrdu.progress import OnProgress, silent
from vrdu.records import Result, open_writer, output_files, output_format

if TYPE_CHECKING:
    from vrdu.jobs.task import Task

log = logging.getLogger(__name__)

_DETAILS: dict[str, Literal["results", "document", "mentions"]] = {
    ".html": "mentions",
    ".ls.json": "document",
}


def predict(
    tasks: Sequence["Task"],
    inputs: Inputs,
    *,
    questions: str | Sequence[str] = (),
    reading: ReadOptions | None = None,
    workers: int | None = None,
    ray: str | None = None,
    on_progress: OnProgress = silent,
) -> Iterator[tuple[Result, ...]]:
    """For each document, lazily and in order, a result from each task. They share its reading and encoding.

    `questions` go to the qa tasks. The other options are those of `Task.predict`.
    """
    model = _checked(tasks, questions, reading, workers, ray)
    sources = find_sources(inputs, model.reading)
    total = None if on_progress is silent else sources.count_documents()
    orders = (model._replace(source=source) for source in split_sources(sources, model.reading))

    def results() -> Iterator[tuple[Result, ...]]:
        with closing(_fill_all(tasks, orders, workers, ray)) as filled:
            for done, outcomes in enumerate(filled, 1):
                on_progress("predicting", done, total and max(total, done))
                yield from (outcome.results for outcome in outcomes)

    return results()


def write(
    task: "Task",
    inputs: Inputs,
    out: Path,
    *,
    review: int,
    questions: str | Sequence[str],
    reading: ReadOptions | None,
    workers: int | None,
    ray: str | None,
    on_progress: OnProgress,
) -> int:
    """Predict what the journal lacks, then write the file from the journal alone. Returns how many failed."""
    model = _checked([task], questions, reading, workers, ray)
    model = model._replace(detail=_DETAILS.get(output_format(out), "results"))
    for path in (files := output_files(out)):
        check_writable(path)
    keys, under_way = Keys(task.digest, model), deque[bytes]()
    n_kept = n_new = n_failed = 0

    def unfinished() -> Iterator[Order]:
        nonlocal n_kept
        for source in split_sources(sources, model.reading):
            if journal.lists(key := keys.of(source)):
                n_kept += 1
                if n_kept <= journal.n_found:
                    on_progress("resuming", n_kept, journal.n_found)
            else:
                under_way.append(key)
                yield model._replace(source=source)

    with open_journal(out) as journal:
        if journal.n_found:
            log.info("resuming: an earlier run left %s results", f"{journal.n_found:,}")
        sources = find_sources(inputs, model.reading, skip=files)
        total = None if on_progress is silent else sources.count_documents()
        with closing(_fill_all([task], unfinished(), workers, ray)) as filled:
            for n_new, outcomes in enumerate(filled, 1):
                _report_failures(task, outcomes)
                journal.put(under_way.popleft(), [(o.document, o.results[0], o.mentions) for o in outcomes])
                on_progress("predicting", n_new, total and max(total - n_kept, n_new))
        with open_writer(out, review=review, reading=model.reading) as add:
            for done, rows in enumerate(journal, 1):
                for document, result, mentions in rows:
                    n_failed += bool(result.error)
                    add(document, result, mentions)
                on_progress("writing", done, n_kept + n_new)
    return n_failed


def _checked(
    tasks: Sequence["Task"],
    questions: str | Sequence[str],
    reading: ReadOptions | None,
    workers: int | None,
    ray: str | None,
) -> Order:
    """The order that each source is put into."""
    if not tasks:
        raise UsageError("give a list of one or more tasks")
    if workers is not None and workers < 0:
        raise UsageError(f"workers is {workers}; give 0 or more")
    if ray is not None:
        check_address(ray)
    return Order(Source(""), reading or tasks[0].reading, None, checked_questions(tasks, questions))


def _fill_all(
    tasks: Sequence["Task"], orders: Iterable[Order], workers: int | None, ray: str | None
) -> Generator[list[Outcome], None, None]:
    if ray is not None:
        yield from fill_on_cluster(ray, tasks, orders, workers)
        return
    with Crew(tasks, workers=workers) as crew:
        yield from crew.map(orders)


def _report_failures(task: "Task", outcomes: Sequence[Outcome]) -> None:
    """Raises VrduError if the knowledge server is down, which would fail every document that is left."""
    for outcome in outcomes:
        if error := outcome.results[0].error:
            task.kb.link_text("")
            log.error("error: %s", error)
