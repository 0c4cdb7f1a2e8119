"""Whether the tasks can predict at all, which tells a bad upload from a broken server."""

import asyncio
import logging

from vrdu.documents import Document, Page, ReadOptions, Source, Word
from vrdu.jobs.predicting import Order
from vrdu.jobs.server.queueing import Queue
from vrdu.serving.app import Status

log = logging.getLogger(__name__)

_PAGE = Page(600, 800, (Word("Total", (50, 50, 90, 62)),))
_SOURCE = Source("a test page", document=Document(source="a test page", pages=(_PAGE,), segments=((0,),)))
# A task may need segments, or have no questions of its own.
_ORDER = Order(_SOURCE, ReadOptions(), questions=("What is the total?",))


class Checkup:
    """Puts a page of one word through every task. `faults` has the error of each task that failed on it."""

    def __init__(self, queue: Queue, n_tasks: int) -> None:
        self.faults: dict[int, str] = {}
        self._queue, self._n_tasks = queue, n_tasks
        self._running: asyncio.Future[None] | None = None

    async def run(self) -> None:
        """Callers at the same time share one page."""
        if self._running is None or self._running.done():
            self._running = asyncio.ensure_future(self._test())
        await asyncio.shield(self._running)

    async def status(self) -> Status:
        """A busy server answers from what it last knew, as a long document would hold up the test."""
        if self._queue.has_free_lane:
            await self.run()
        return "failing" if self.faults else "full" if self._queue.is_full else "ok"

    async def _test(self) -> None:
        try:
            [[outcome]] = await asyncio.wrap_future(self._queue.crew.submit([_ORDER]))
            faults = {number: result.error for number, result in enumerate(outcome.results) if result.error}
        except Exception as error:
            faults = dict.fromkeys(range(self._n_tasks), f"{_SOURCE.name}: {error!r}")
        for fault in set(faults.values()) - set(self.faults.values()):
            log.error("error: %s", fault)
        self.faults = faults
