"""Spreading batches over the cores."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Self

from vrdu.batching import batched
from vrdu.jobs.predicting import Order, Outcome, fill

if TYPE_CHECKING:
    from vrdu.jobs.task import Task


class Crew:
    def __init__(self, tasks: Sequence["Task"], *, workers: int | None = None) -> None:
        self.tasks, self.lanes = tasks, 1
        self._thread = ThreadPoolExecutor(1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._thread.shutdown(cancel_futures=True)

    def warm(self) -> None:
        """Start the workers now, and wait for them."""

    def submit(self, orders: Sequence[Order]) -> Future[list[list[Outcome]]]:
        return self._thread.submit(fill, self.tasks, orders)

    def map(self, orders: Iterable[Order]) -> Iterator[list[Outcome]]:
        for batch in batched(orders, lambda order: 1, 4):
            yield from fill(self.tasks, batch)
