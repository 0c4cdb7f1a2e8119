"""The bounded queue between requests and the crew. It lives on the event loop, so it needs no lock."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, islice
from math import ceil

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from vrdu.jobs.crew import Crew
from vrdu.jobs.predicting import Filled, Order

# Everyone in a batch waits for all of it, so it stops growing where the model stops gaining.
MAX_BATCH = 8
MAX_BATCH_BYTES = 1_000_000


@dataclass(eq=False, slots=True)
class _Job:
    orders: Sequence[Order]
    n_bytes: int
    done: asyncio.Future[Filled]


class Queue:
    """Holds `size` uploads, from first byte to reply. A free lane never waits for a fuller batch."""

    def __init__(self, crew: Crew, size: int) -> None:
        self.crew, self.size = crew, size
        self.n_held = 0
        self.on_batch: Callable[[int], None] = lambda size: None
        self._waiting: deque[_Job] = deque()
        self._running: list[int] = []  # The size of each batch.

    @property
    def depth(self) -> int:
        return len(self._waiting)

    @property
    def is_full(self) -> bool:
        return self.n_held >= self.size

    @property
    def has_free_lane(self) -> bool:
        return len(self._running) < self.crew.lanes

    @contextmanager
    def place(self) -> Iterator[None]:
        """Room for one upload, or a 429."""
        if self.is_full:
            message = f"the queue is full ({self.size}); send this again shortly, or raise --queue"
            raise HTTPException(429, message, {"Retry-After": "1"})
        self.n_held += 1
        try:
            yield
        finally:
            self.n_held -= 1

    async def fill(
        self, orders: Sequence[Order], n_bytes: int, leaving: Callable[[], Awaitable[object]]
    ) -> Filled:
        """The outcomes of each order. If `leaving()` ends before their turn, they are never run."""
        job = _Job(orders, n_bytes, asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        self._dispatch()
        watcher = asyncio.ensure_future(leaving())
        watcher.add_done_callback(lambda _: self._withdraw(job))
        try:
            return await job.done
        finally:
            watcher.cancel()

    def _withdraw(self, job: _Job) -> None:
        if job in self._waiting:
            self._waiting.remove(job)
            if not job.done.done():
                job.done.set_exception(ClientDisconnect())

    def _dispatch(self) -> None:
        while self._waiting and self.has_free_lane:
            batch = self._next_batch()
            self._running.append(len(batch))
            self.on_batch(len(batch))
            asyncio.ensure_future(self._run(batch)).add_done_callback(partial(self._finish, batch))

    def _next_batch(self) -> list[_Job]:
        # Only one lane's share of all the work, or a burst would leave the others idle.
        share = ceil((self.depth + sum(self._running)) / self.crew.lanes)
        sizes = accumulate(job.n_bytes for job in islice(self._waiting, min(share, MAX_BATCH)))
        n_fitting = sum(size <= MAX_BATCH_BYTES for size in sizes)
        return [self._waiting.popleft() for _ in range(max(n_fitting, 1))]

    async def _run(self, batch: Sequence[_Job]) -> Filled:
        return await asyncio.wrap_future(self.crew.submit([order for job in batch for order in job.orders]))

    def _finish(self, batch: Sequence[_Job], run: asyncio.Future[Filled]) -> None:
        self._running.remove(len(batch))
        if run.cancelled():
            return
        self._dispatch()
        error = run.exception()
        filled = iter(() if error else run.result())
        for job in batch:
            own = list(islice(filled, len(job.orders)))
            if job.done.done():
                continue
            if error:
                job.done.set_exception(error)
            else:
                job.done.set_result(own)
