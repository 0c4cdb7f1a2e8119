"""Reading many inputs in order, with scans and PDFs read ahead on all cores."""

import os
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from functools import cache
from itertools import islice
from pathlib import Path

from vrdu.documents.guard import abandoning, count_lanes
from vrdu.documents.kinds import PICTURES, kind_of
from vrdu.documents.model import Document, Failure
from vrdu.documents.options import ReadOptions
from vrdu.documents.reading import read_source, split_sources
from vrdu.documents.sources import Inputs, Source, find_sources
from vrdu.errors import VrduError
from vrdu.progress import OnProgress, silent

_AHEAD = 4
"""Sources a lane. More than one keeps the other lanes busy behind a long document."""

_Reading = Future[list[Document | Failure]]


def read(path: str | os.PathLike[str], options: ReadOptions | None = None) -> Document:
    """The one document at `path`, with what the files of the same stem add. Raises VrduError."""
    documents = (each for source in find_sources(path, options) for each in read_source(source, options))
    found = list(islice(documents, 2))
    if len(found) != 1:
        raise VrduError(f"{path}: holds {'several documents' if found else 'no document'}; use read_all")
    if isinstance(found[0], Failure):
        raise VrduError(found[0].error)
    return found[0]


def read_all(
    inputs: Inputs,
    options: ReadOptions | None = None,
    *,
    skip: Iterable[Path] = (),
    classes: bool = False,
    on_progress: OnProgress | None = None,
) -> Iterator[Document | Failure]:
    """Every document in `inputs`, lazily and in order, with a Failure in place of each bad one.

    `skip` names files to leave out of folders. With `classes`, a document with no class gets its folder's.
    """
    sources = find_sources(inputs, options, skip=skip, classes=classes)
    report, total = (on_progress, sources.count_documents()) if on_progress else (silent, None)
    report("reading", 0, total)
    for done, (_, documents) in enumerate(read_sources(sources, options), 1):
        yield from documents
        report("reading", done, total and max(total, done))


def read_sources(
    sources: Iterable[Source], options: ReadOptions | None = None
) -> Iterator[tuple[Source, Iterable[Document | Failure]]]:
    """Each source that `split_sources` gives, with its documents. Closing this stops what is being read."""
    # Counted at the first picture, as counting takes an import that files of words can do without.
    n_lanes = cache(count_lanes)
    lanes, abandoned = cache(lambda: threading.Semaphore(n_lanes())), threading.Event()
    waiting: deque[tuple[Source, _Reading | None]] = deque()

    def work(source: Source, reading: _Reading, lane: threading.Semaphore) -> None:
        abandoning.set(abandoned)
        try:
            with lane:
                reading.set_result([] if abandoned.is_set() else list(read_source(source, options)))
        except BaseException as error:
            reading.set_exception(error)

    def start(source: Source) -> _Reading | None:
        if not any(kind_of(path) in PICTURES for path in source.all_files) or n_lanes() == 1:
            return None
        reading: _Reading = Future()
        # An executor's threads would keep Python from exiting until a long scan had been read.
        threading.Thread(target=work, args=(source, reading, lanes()), name="vrdu-ahead", daemon=True).start()
        return reading

    def finish() -> tuple[Source, Iterable[Document | Failure]]:
        source, reading = waiting.popleft()
        return source, reading.result() if reading else read_source(source, options)

    try:
        for source in split_sources(sources, options):
            waiting.append((source, start(source)))
            while waiting and (waiting[0][1] is None or len(waiting) > _AHEAD * n_lanes()):
                yield finish()
        while waiting:
            yield finish()
    finally:
        abandoned.set()
