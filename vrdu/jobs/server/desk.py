"""One request from its first byte to its outcomes, and the counts of what has passed."""

import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple

from fastapi import HTTPException, Request
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram
from starlette.requests import ClientDisconnect

from vrdu.documents import ReadOptions
from vrdu.jobs.predicting import Filled, Order, Outcome
from vrdu.jobs.server.catalogue import Catalogue
from vrdu.jobs.server.checkup import Checkup
from vrdu.jobs.server.queueing import MAX_BATCH, Queue
from vrdu.jobs.server.uploads import Upload, received

log = logging.getLogger(__name__)

_FAILING = "the server cannot predict just now; see its log"


class Handled(NamedTuple):
    """An outcome for each document of an upload, with a result for each of `names`."""

    names: list[str]
    outcomes: list[Outcome]
    reading: ReadOptions

    @property
    def has_failed(self) -> bool:
        return all(result.error for outcome in self.outcomes for result in outcome.results)


class Desk:
    def __init__(
        self, catalogue: Catalogue, queue: Queue, checkup: Checkup, registry: CollectorRegistry
    ) -> None:
        self._catalogue, self._queue, self._checkup = catalogue, queue, checkup
        gauges = {
            "vrdu_queue_depth": ("Uploads that wait for a worker.", lambda: queue.depth),
            "vrdu_uploads_held": ("Uploads that are arriving, waiting or running.", lambda: queue.n_held),
            "vrdu_uploads_limit": ("How many may be held.", lambda: queue.size),
        }
        for name, (summary, value) in gauges.items():
            Gauge(name, summary, registry=registry).set_function(value)
        queue.on_batch = Histogram(
            "vrdu_batch_size", "Uploads in a batch.", buckets=range(1, MAX_BATCH + 1), registry=registry
        ).observe
        self._documents = Counter(
            "vrdu_documents", "Documents handled.", ("task", "outcome"), registry=registry
        )
        self._pages = Counter("vrdu_pages", "Pages predicted.", ("task",), registry=registry)

    @asynccontextmanager
    async def handle(
        self, request: Request, *, many: bool = False, to_review: bool = False
    ) -> AsyncIterator[Handled]:
        """The upload keeps its file and its place in the queue until the block ends."""
        with self._queue.place():
            async with received(request) as upload:
                chosen = self._catalogue.choose(upload.tasks, many=many)
                orders = self._catalogue.orders(upload.source, chosen, upload.questions)
                if to_review:
                    orders = [order._replace(detail="mentions") for order in orders]
                outcomes = _merged(upload, orders, await self._fill(request, orders, upload.n_bytes), chosen)
                await self._check(outcomes, chosen)
                handled = Handled([self._catalogue.names[n] for n in chosen], outcomes, orders[0].reading)
                self._count(handled)
                yield handled

    async def _fill(self, request: Request, orders: Sequence[Order], n_bytes: int) -> Filled:
        try:
            # The body has been read, so the next message is that the client has gone.
            return await self._queue.fill(orders, n_bytes, request.receive)
        except ClientDisconnect:
            raise
        except Exception as error:
            log.error("error: a batch failed: %r", error)
            await self._checkup.run()
            raise HTTPException(503, _FAILING) from error

    async def _check(self, outcomes: Sequence[Outcome], chosen: Sequence[int]) -> None:
        """A failure is blamed on the upload only if the task still works, which needs its knowledge base."""
        failed = set()
        for outcome in outcomes:
            for number, result in zip(chosen, outcome.results, strict=True):
                if result.error:
                    failed.add(number)
                else:
                    self._checkup.faults.pop(number, None)
        if failed:
            await self._checkup.run()
            if failed & self._checkup.faults.keys():
                raise HTTPException(503, _FAILING)

    def _count(self, handled: Handled) -> None:
        for outcome in handled.outcomes:
            for name, result in zip(handled.names, outcome.results, strict=True):
                self._documents.labels(name, "failed" if result.error else "done").inc()
                self._pages.labels(name).inc(0 if result.error else outcome.n_pages)


def _merged(upload: Upload, orders: Sequence[Order], filled: Filled, chosen: Sequence[int]) -> list[Outcome]:
    """One outcome a document, with its results in the order asked for, and under the upload's name."""
    numbers = [number for order in orders for number in order.tasks or ()]
    outcomes = []
    for parts in zip(*filled, strict=True):
        results = dict(zip(numbers, (result for part in parts for result in part.results), strict=True))
        outcomes.append(parts[0]._replace(results=tuple(upload.named(results[number]) for number in chosen)))
    return outcomes
