"""The review page of a run's least sure documents."""

import heapq
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vrdu.documents import ReadOptions
from vrdu.errors import UsageError
from vrdu.files import replacing
from vrdu.records.results import Result, list_flags, lowest_score
from vrdu.records.review import Entry, render_review
from vrdu.records.writers.text import Add

MAX_FAILURES = 1000


@contextmanager
def write_report(path: Path, size: int, reading: ReadOptions | None) -> Iterator[Add]:
    if size < 1:
        raise UsageError(f"--review is {size}; give 1 or more")
    kept: list[tuple[bool, float, int, Entry]] = []  # A heap with the surest on top.
    failures: list[Entry] = []
    total = n_failed = 0

    def add(entry: Entry) -> None:
        nonlocal total, n_failed
        total += 1
        if entry.result.error:
            n_failed += 1
            failures.extend([entry] * (n_failed <= MAX_FAILURES))
        elif entry.document is None:
            raise ValueError("the review page needs each result's document")
        else:
            # A flagged value needs a look, however sure the model is of its words.
            rank = bool(list_flags(entry.result)), -(lowest_score(entry.result) or 0), -total
            (heapq.heappush if len(kept) < size else heapq.heappushpop)(kept, (*rank, entry))

    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        yield add
        if n_failed > MAX_FAILURES:
            failures.append(Entry(None, Result(f"{n_failed - MAX_FAILURES} more", error="are not listed")))
        entries = [each[-1] for each in sorted(kept, reverse=True)]
        file.writelines(render_review(entries + failures, total=total, reading=reading))
