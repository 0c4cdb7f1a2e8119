"""Output files. Each writer takes results one at a time, in constant memory, and leaves no half file."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from vrdu.documents import Document, ReadOptions
from vrdu.errors import UsageError
from vrdu.records.results import Result
from vrdu.records.review import Entry, Mention
from vrdu.records.writers.label_studio import config_path, write_label_studio
from vrdu.records.writers.report import write_report
from vrdu.records.writers.tables import refuse_typed_sheet, rows_path, write_tables
from vrdu.records.writers.text import write_json

REVIEW = 200
SHEETS = (".csv", ".xlsx")
SUFFIXES = (".jsonl", ".ls.json", ".json", *SHEETS, ".html")


class Write(Protocol):
    def __call__(self, document: Document | None, result: Result, mentions: Sequence[Mention] = ()) -> None:
        """Only the review page and Label Studio need `document`, and only the page shows `mentions`."""


def output_format(path: str | os.PathLike[str]) -> str:
    """The one of SUFFIXES that `path` ends in. Raises UsageError."""
    for suffix in SUFFIXES:
        if Path(path).name.lower().endswith(suffix):
            return suffix
    raise UsageError(f"{path}: the name does not tell the format; end it in {', '.join(SUFFIXES)}")


def output_files(path: str | os.PathLike[str]) -> list[Path]:
    """Every file that writing to `path` may replace. Raises UsageError if one is a sheet of labels."""
    beside = {".csv": [rows_path(Path(path))], ".ls.json": [config_path(Path(path))]}
    suffix = output_format(path)
    files = [Path(path), *beside.get(suffix, ())]
    for file in files if suffix in SHEETS else ():
        refuse_typed_sheet(file)
    return files


@contextmanager
def open_writer(
    path: str | os.PathLike[str], *, review: int = REVIEW, reading: ReadOptions | None = None
) -> Iterator[Write]:
    """Yield a function that takes each result. The files appear when the block ends well.

    `review` is how many documents a review page holds. `reading` opens the pictures of pages.
    """
    path, suffix = output_files(path)[0], output_format(path)
    if suffix == ".html":
        writer = write_report(path, review, reading)
    elif suffix == ".ls.json":
        writer = write_label_studio(path, reading)
    elif suffix in SHEETS:
        writer = write_tables(path)
    else:
        writer = write_json(path)
    with writer as add:
        yield lambda document, result, mentions=(): add(Entry(document, result, mentions))
