"""Cutting a stream into batches."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def batched(items: Iterable[Item], size_of: Callable[[Item], float], full: float) -> Iterator[list[Item]]:
    """Runs of `items`, lazily. Each ends with the item that brings its size to `full`."""
    batch: list[Item] = []
    size = 0.0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= full:
            yield batch
            batch, size = [], 0.0
    if batch:
        yield batch
