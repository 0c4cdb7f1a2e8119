"""Telling the caller how far a long job has come."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")
OnProgress = Callable[[str, int, int | None], None]
"""Called with the stage's name, how much of it is done, and its total if that is known."""


def silent(stage: str, done: int, total: int | None) -> None:
    """Report to nobody."""


def counted(items: Sequence[Item], stage: str, on_progress: OnProgress) -> Iterator[Item]:
    for done, item in enumerate(items, 1):
        yield item
        on_progress(stage, done, len(items))
