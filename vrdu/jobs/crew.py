"""Spreading batches over the cores.

A batch on each core is faster than one batch on all, and lets one lane read or link while another multiplies.
Lanes are threads, which cost nothing to start. The GIL lets about four run, so more are given processes.
A lane has one torch thread, as the heads' float products round differently on several. Only the backbone's
blocks spread to the cores that are free.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from itertools import islice
from queue import SimpleQueue
from typing import TYPE_CHECKING, Self

import torch

from vrdu.documents.guard import abandoning
from vrdu.fusion.backbones import States, running_blocks
from vrdu.fusion.backbones.precision import device
from vrdu.jobs.predicting import Filled, Order, Outcome, fill
from vrdu.jobs.worker import Worker
from vrdu.processes import count_cores

if TYPE_CHECKING:
    from vrdu.jobs.task import Task


_MAX_THREADS = 4
_MAX_WORKERS = {"cpu": 16, "cuda": 4}
_BATCH = {"cpu": 8, "cuda": 64}
_WORTH_WORKERS = 300
"""Documents after which a job is taken to be long enough to repay starting processes."""


class Crew:
    """Runs batches of orders for some tasks. `workers` is a number of processes, and 0 keeps to this one."""

    def __init__(self, tasks: Sequence["Task"], *, workers: int | None = None) -> None:
        self.tasks, self._usual_threads = tasks, torch.get_num_threads()
        self._n_cores = min(self._usual_threads, count_cores())
        self._can_grow = workers is None and self._n_cores > _MAX_THREADS
        self._abandoned = threading.Event()
        self._pools: list[ThreadPoolExecutor] = []
        self._workers: list[Worker] = []
        self._idle: SimpleQueue[Worker] = SimpleQueue()
        self._running: list[Future[Filled]] = []
        self.lanes = min(self._n_cores, _MAX_THREADS)
        self._lanes, self._all_cores = self._pool(self.lanes, 1), self._pool(1, self._n_cores)
        share = self._n_cores // self.lanes
        self._own_cores = self._pool(self.lanes, share) if share > 1 else None
        if workers:
            self._hire(workers)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._abandoned.set()
        for pool in self._pools:
            pool.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.stop()

    def warm(self) -> None:
        """Get ready for a long job: start any workers, and wait for them."""
        self._grow()
        for started in [self._lanes.submit(worker.fill, []) for worker in self._workers]:
            started.result()

    def submit(self, orders: Sequence[Order]) -> Future[Filled]:
        """Start one batch, without waiting."""
        future = self._lanes.submit(self._delegate if self._workers else self._fill, orders)
        self._running = [*(other for other in self._running if not other.done()), future]
        return future

    def map(self, orders: Iterable[Order]) -> Iterator[list[Outcome]]:
        """The outcomes of each order, in order. `orders` is drawn on in this thread, a few batches ahead."""
        orders, n_sent = iter(orders), 0
        waiting: deque[Order] = deque()
        running: deque[Future[Filled]] = deque()
        while True:
            # Batches shrink as the orders run out, so that the lanes finish together.
            n_shares = 3 * self.lanes
            waiting.extend(islice(orders, n_shares * _BATCH[device()] - len(waiting)))
            if len(waiting) == 1 and not n_sent and not self._workers:
                yield from copy_context().run(self._fill_here, [waiting.pop()])
            elif waiting and len(running) < n_shares:
                batch = [waiting.popleft() for _ in range(-(-len(waiting) // n_shares))]
                running.append(self.submit(batch))
                if (n_sent := n_sent + len(batch)) > _WORTH_WORKERS:
                    self._grow()
            elif running:
                yield from running.popleft().result()
            else:
                return

    def _grow(self) -> None:
        if self._can_grow:
            self._can_grow = False
            self._hire(min(self._n_cores, _MAX_WORKERS[device()]))

    def _hire(self, n_workers: int) -> None:
        self._workers = [Worker(self.tasks, max(1, self._n_cores // n_workers)) for _ in range(n_workers)]
        for worker in self._workers:
            self._idle.put(worker)
        self.lanes, self._lanes = n_workers, self._pool(n_workers, 1)

    def _fill(self, orders: Sequence[Order]) -> Filled:
        abandoning.set(self._abandoned)
        running_blocks.set(self._on_free_cores)
        return fill(self.tasks, orders)

    def _fill_here(self, orders: Sequence[Order]) -> Filled:
        """A lone order stays in this thread: OpenMP's waits are slow once a second thread has a team."""

        def on_all_cores(run: Callable[[], list[States]]) -> list[States]:
            with torch_threads(self._n_cores):
                return run()

        running_blocks.set(on_all_cores)
        with torch_threads(1):
            return fill(self.tasks, orders)

    def _on_free_cores(self, run: Callable[[], list[States]]) -> list[States]:
        is_alone = self._n_cores > 1 and sum(not future.done() for future in self._running) <= 1
        pool = self._all_cores if is_alone else self._own_cores
        return pool.submit(_without_gradients, run).result() if pool else run()

    def _delegate(self, orders: Sequence[Order]) -> Filled:
        worker = self._idle.get()
        try:
            return worker.fill(orders)
        finally:
            self._idle.put(worker)

    def _pool(self, n_lanes: int, n_cores: int) -> ThreadPoolExecutor:
        self._pools.append(ThreadPoolExecutor(n_lanes, "vrdu-lane", self._begin_thread, (n_cores,)))
        return self._pools[-1]

    def _begin_thread(self, n_cores: int) -> None:
        # torch keeps a count for each thread, from its first use. Setting one also sets the count that new
        # threads begin with, so a passing thread puts that back.
        torch.get_num_threads()
        torch.set_num_threads(n_cores)
        restoring = threading.Thread(target=torch.set_num_threads, args=[self._usual_threads])
        restoring.start()
        restoring.join()


@torch.inference_mode()
def _without_gradients(run: Callable[[], list[States]]) -> list[States]:
    return run()


@contextmanager
def torch_threads(n_threads: int) -> Iterator[None]:
    """Set how many threads torch uses for the calling one."""
    before = torch.get_num_threads()
    torch.set_num_threads(n_threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)
