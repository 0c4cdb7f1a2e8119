"""Spreading batches over the machines of a Ray cluster."""

import os
import socket
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import torch

from vrdu.batching import batched
from vrdu.cluster import connect
from vrdu.errors import VrduError
from vrdu.jobs.keys import files_of
from vrdu.jobs.predicting import Filled, Order, Outcome, fill

if TYPE_CHECKING:
    from vrdu.jobs.task import Task

_ORDERS_A_BATCH = 16


def fill_on_cluster(
    address: str, tasks: Sequence["Task"], orders: Iterable[Order], workers: int | None
) -> Generator[list[Outcome], None, None]:
    """What `Crew.map` gives. Workers open the files themselves, so only names and results travel."""
    filler = _Filler(tasks, [task.digest for task in tasks], Path.cwd())
    batches = batched(orders, lambda order: 1, _ORDERS_A_BATCH)
    with (
        connect(address) as cluster,
        closing(cluster.map(filler, batches, workers=workers, actors=True)) as made,
    ):
        for outcomes, machine, missing in made:
            # Such a file would otherwise pass for a bad document, or be read without its picture.
            for path in filter(os.path.exists, missing):
                raise VrduError(
                    f"{path}: is not on {machine}; every machine must see the documents at the same path"
                )
            yield from outcomes


class _Filler:
    def __init__(self, tasks: Sequence["Task"], digests: list[str], folder: Path) -> None:
        self.tasks, self.digests, self.folder = tasks, digests, folder

    def __reduce__(self) -> tuple[object, ...]:
        return _arrive, (self.tasks, self.digests, self.folder)

    def __call__(self, orders: Sequence[Order]) -> tuple[Filled, str, list[Path]]:
        files = (path for order in orders for path in files_of(order.source, order.reading))
        missing = [path for path in files if not os.path.exists(path)]  # noqa: PTH110
        return fill(self.tasks, orders), socket.gethostname(), missing


def _arrive(tasks: Sequence["Task"], digests: list[str], folder: Path) -> _Filler:
    if [task.digest for task in tasks] != digests:
        raise VrduError(
            "would give other results, as its knowledge base or precision differs; "
            "give every machine the same base and the same VRDU_PRECISION"
        )
    torch.set_num_threads(1)  # As in a Crew's lanes: float products round differently on several.
    with suppress(OSError):  # Only relative paths need it, and those are then reported as missing.
        os.chdir(folder)
    return _Filler(tasks, digests, folder)
