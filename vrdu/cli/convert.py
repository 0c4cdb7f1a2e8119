"""`vrdu-prompt convert`."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, BinaryIO

import msgspec
import typer

from vrdu.cli.console import emit, progress
from vrdu.cli.inputs import Docs, refuse_overwrite, with_reading
from vrdu.documents import Document, Failure, ReadOptions, read_all, to_json
from vrdu.errors import UsageError
from vrdu.files import check_writable, replacing


@with_reading
def convert(
    docs: Docs,
    reading: ReadOptions,
    out: Annotated[Path | None, typer.Option(help="Write the JSON Lines here.")] = None,
    classes: Annotated[bool, typer.Option("--classes", help="Record each folder's name as a class.")] = False,
) -> None:
    """Turn any input into native documents, a line each, which every command reads back."""
    refuse_overwrite(out, docs)
    if out:
        if out.suffix.lower() in (".csv", ".tsv", ".xlsx"):
            raise UsageError(f"{out}: names a sheet, and convert writes JSON Lines; end it in .jsonl")
        check_writable(out)
    documents = _read(docs, reading, out, classes)
    if out:
        with replacing(out) as draft, draft.open("wb") as file:
            succeeded = _write(documents, file, out.parent)
    elif sys.stdout.isatty():
        emit(documents, ("page", "width", "height", "words", "starts with"), _summary)
        return
    else:
        succeeded = _write(documents, sys.stdout.buffer, None)
    if not succeeded:
        raise typer.Exit(1)


def _read(
    docs: list[Path], reading: ReadOptions, out: Path | None, classes: bool
) -> Iterator[Document | Failure]:
    with progress() as on_progress:
        yield from read_all(
            docs, reading, skip=[out] if out else [], classes=classes, on_progress=on_progress
        )


def _write(documents: Iterable[Document | Failure], file: BinaryIO, folder: Path | None) -> bool:
    succeeded = True
    for document in documents:
        if isinstance(document, Failure):
            succeeded = False
            print("error:", document.error, file=sys.stderr)
            file.write(msgspec.json.encode(document) + b"\n")
        else:
            file.write(to_json(document, folder=folder) + b"\n")
        file.flush()
    return succeeded


def _summary(document: Document | Failure) -> Iterator[tuple[object, ...]]:
    for number, page in enumerate(document.pages if isinstance(document, Document) else (), 1):
        start = " ".join(word.text for word in page.words[:8])
        yield number, f"{page.width:g}", f"{page.height:g}", len(page.words), start
