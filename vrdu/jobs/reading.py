"""Reading a job's inputs, with the labels that lie beside them."""

import os
from collections.abc import Iterable
from pathlib import Path

from vrdu.documents import Document, Failure, Inputs, ReadOptions, read_all
from vrdu.progress import OnProgress
from vrdu.records import apply_sheets

Place = str | os.PathLike[str]


def read_labelled(
    inputs: Inputs,
    task: str,
    values: Place | None,
    rows: Place | None,
    reading: ReadOptions,
    on_progress: OnProgress,
) -> list[Document | Failure]:
    """The documents, with the labels that their sheets or folders give them."""
    sheets = [Path(sheet) for sheet in (values, rows) if sheet]
    by_folder = task == "classify" and not values
    read = _without_superseded(
        read_all(inputs, reading, skip=sheets, classes=by_folder, on_progress=on_progress)
    )
    # A failed input stands in as a blank, so that its row in a sheet is not taken for a mistake.
    documents = [
        each if isinstance(each, Document) else Document(source=each.source, pages=()) for each in read
    ]
    labelled = apply_sheets(documents, values=values, rows=rows)
    return [new if isinstance(old, Document) else old for old, new in zip(read, labelled, strict=True)]


def _without_superseded(read: Iterable[Document | Failure]) -> list[Document | Failure]:
    """A document that comes twice, as when it was confirmed on the review page, counts once.

    The last copy with entities stands for it. Two copies would disagree, and leak across folds.
    """
    kept: dict[object, Document | Failure] = {}
    for number, each in enumerate(read):
        if isinstance(each, Failure) or not each.source:
            kept[number] = each
            continue
        key = Path(each.source).absolute(), hash(tuple(word.text for word in each.words))
        if key not in kept or each.entities is not None:
            kept[key] = each
    return list(kept.values())
