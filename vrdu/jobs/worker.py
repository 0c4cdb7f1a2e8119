"""A process that predicts batches, and is replaced if it dies.

It imports this module before it can follow its parent, so torch is not imported here: a worker would
outlive a kill by the seconds that takes.
"""

from __future__ import annotations

import os
import pickle
import threading
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from functools import cache
from typing import TYPE_CHECKING

from vrdu.errors import VrduError
from vrdu.processes import follow_parent, settling
from vrdu.records import Result

if TYPE_CHECKING:
    from loky import ProcessPoolExecutor

    from vrdu.jobs.crew import Crew
    from vrdu.jobs.predicting import Filled, Order, Outcome
    from vrdu.jobs.task import Task


class Worker:
    """Takes one batch at a time, so that a death can be put down to the document that caused it."""

    def __init__(self, tasks: Sequence[Task], n_cores: int) -> None:
        self._tasks, self._n_cores = tasks, n_cores
        self._process: ProcessPoolExecutor | None = None
        self._is_stopped, self._changing = False, threading.Lock()

    def fill(self, orders: Sequence[Order]) -> Filled:
        """What `predicting.fill` gives. Raises VrduError if no process can be kept alive."""
        filled = self._attempt(orders)
        if filled is None and self._attempt([]) is None:
            raise VrduError("a worker process died as it started; free some memory, or pass --workers 0")
        return [self._alone(order) for order in orders] if filled is None else filled

    def stop(self) -> None:
        with self._changing:
            self._is_stopped = True
            if self._process is not None:
                self._process.shutdown(kill_workers=True)

    def _alone(self, order: Order) -> list[Outcome]:
        if filled := self._attempt([order]):
            return filled[0]
        from vrdu.jobs.predicting import Outcome

        name = order.source.name
        error = f"{name}: the process that predicted it died twice; free some memory, or use fewer --workers"
        return [Outcome((Result(name, error=error),) * len(order.tasks or self._tasks))]

    def _attempt(self, orders: Sequence[Order]) -> Filled | None:
        # Unlike multiprocessing's, loky's processes do not run the user's script again.
        from loky import ProcessPoolExecutor

        try:
            with self._changing:
                if self._is_stopped:
                    raise CancelledError
                self._process = self._process or ProcessPoolExecutor(
                    1,
                    initializer=_begin,
                    initargs=(os.getpid(), pickle.dumps(self._tasks)),
                    env=dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(self._n_cores)),
                )
                future = self._process.submit(_fill, orders)
            return future.result()
        except BrokenExecutor:
            self._process = None
            return None


_pickled = b""


def _begin(parent: int, tasks: bytes) -> None:
    global _pickled
    follow_parent(parent)
    _pickled = tasks


@cache
def _crew() -> Crew:
    """Opened with the first batch, since an initializer's error would not reach the caller."""
    from vrdu.jobs.crew import Crew

    with settling():
        return Crew(pickle.loads(_pickled), workers=0)


def _fill(orders: Sequence[Order]) -> Filled:
    return _crew().submit(orders).result()
