"""The DOC argument and the reading options that every command shares."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from vrdu.documents import ReadOptions
from vrdu.documents.options import OcrEngine
from vrdu.documents.sources import belongs_to
from vrdu.errors import UsageError

if TYPE_CHECKING:
    from vrdu.jobs.task import Task

Docs = Annotated[
    list[Path],
    typer.Argument(
        metavar="DOC", help="PDFs, images, OCR or native files, or folders of them.", readable=False
    ),
]


def _limit(what: str) -> Any:
    return Annotated[int, typer.Option(min=1, metavar="N", help=f"Refuse {what}.")]


_OPTIONS = {
    "password": Annotated[str | None, typer.Option(envvar="VRDU_PASSWORD", help="Opens encrypted PDFs.")],
    "ocr": Annotated[OcrEngine, typer.Option(help="The engine that reads scans.")],
    "cache": Annotated[bool, typer.Option("--cache/--no-cache", help="Keep OCR results on this machine.")],
    "max_megabytes": _limit("a larger file"),
    "max_pages": _limit("a document with more pages"),
    "max_words": _limit("a page with more words"),
    "max_megapixels": _limit("a larger page image"),
    "max_seconds": _limit("a PDF or picture with a page that takes longer"),
}


def with_reading(command: Callable[..., None]) -> Callable[..., None]:
    """Show a command's `reading: ReadOptions` parameter to typer as one flag an option, with its defaults."""
    signature = inspect.signature(command, eval_str=True)
    given = signature.parameters["reading"].default
    defaults = given if isinstance(given, ReadOptions) else ReadOptions()
    parameters = [parameter for name, parameter in signature.parameters.items() if name != "reading"]
    parameters += [
        inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=getattr(defaults, name), annotation=annotation
        )
        for name, annotation in _OPTIONS.items()
    ]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        reading = ReadOptions(**{name: arguments.pop(name) for name in _OPTIONS})
        command(**arguments, reading=reading)

    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def refuse_overwrite(out: Path | None, inputs: Sequence[Path]) -> None:
    """Raise UsageError if writing `out` would destroy one of the inputs."""
    if out is not None and belongs_to(out, inputs):
        raise UsageError(f"{out}: is one of the inputs; choose another --out, or remove it first")


def reading_for(context: typer.Context, task: "Task", reading: ReadOptions) -> ReadOptions:
    """Without --ocr, the engine is the task's."""
    source = context.get_parameter_source("ocr")
    return reading if source and source.name == "COMMANDLINE" else replace(reading, ocr=task.reading.ocr)
