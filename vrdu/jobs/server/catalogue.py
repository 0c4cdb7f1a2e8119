"""The served tasks by name, and the orders that a request asks of them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from vrdu.documents import ReadOptions, Source
from vrdu.errors import UsageError
from vrdu.fusion.taskfile import read_task
from vrdu.jobs.crew import torch_threads
from vrdu.jobs.predicting import Order, checked_questions
from vrdu.jobs.task import Task, load
from vrdu.prompting.prompts import TaskKind


class Served(NamedTuple):
    task: Task
    reading: ReadOptions


class TaskInfo(Struct):
    """`labels` are a task's labels, its classes, or the questions that it asks unless given others."""

    name: str
    task: TaskKind
    labels: tuple[str, ...]
    backbone: str


@torch_threads(1)  # A team of threads here would slow that of the crew.
def load_named(
    files: Sequence[Path],
    *,
    backbone: str | None = None,
    kb: str | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
) -> dict[str, Task]:
    """Each task under its file's stem. `kb` is for the tasks that were tuned with a base of their own."""
    paths: dict[str, Path] = {}
    for path in files:
        if (other := paths.setdefault(path.stem, path)).resolve() != path.resolve():
            raise UsageError(f"{other} and {path} would both be the task {path.stem!r}; rename one")
    with_own_kb = {name for name, path in paths.items() if read_task(path)[0].kb != "starter"} or paths
    return {
        name: load(
            path,
            backbone=backbone,
            kb=kb if name in with_own_kb else None,
            date_order=date_order,
            decimal=decimal,
        )
        for name, path in paths.items()
    }


class Catalogue:
    def __init__(self, served: Mapping[str, Served]) -> None:
        self.names = list(served)
        self.tasks = [each.task for each in served.values()]
        self.readings = [replace(each.reading, isolated=True) for each in served.values()]

    def describe(self) -> list[TaskInfo]:
        return [
            TaskInfo(name, task.about.spec.task, task.labels, task.about.backbone)
            for name, task in zip(self.names, self.tasks, strict=True)
        ]

    def choose(self, names: Sequence[str], *, many: bool) -> list[int]:
        """The positions of the named tasks. No names means all."""
        known = ", ".join(self.names)
        for name in names:
            if name not in self.names:
                raise UsageError(f"there is no task {name!r}; choose from {known}")
        chosen = [self.names.index(name) for name in dict.fromkeys(names or self.names)]
        if len(chosen) > 1 and not many:
            raise UsageError(f"choose one of {known} with ?task=NAME, or post to /predict-many for several")
        return chosen

    def orders(self, source: Source, chosen: Sequence[int], questions: Sequence[str] = ()) -> list[Order]:
        """One order, unless the tasks were tuned with different OCR engines and so read different words."""
        asked = checked_questions([self.tasks[number] for number in chosen], questions)
        by_reading = defaultdict(list)
        for number in chosen:
            by_reading[self.readings[number]].append(number)
        return [Order(source, reading, tuple(own), asked) for reading, own in by_reading.items()]
