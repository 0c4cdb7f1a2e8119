"""What both commands share: the cluster option, printing, progress bars and exit codes."""

import logging
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Annotated, TypeVar

import msgspec
import typer

from vrdu.errors import UsageError, VrduError
from vrdu.progress import OnProgress

LINE_SECONDS = 30

Record = TypeVar("Record")
Ray = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Work on this Ray cluster: HOST:PORT or auto.")
]


def make_app(summary: str) -> typer.Typer:
    return typer.Typer(
        help=summary,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )


class _Stderr(logging.Handler):
    # Looks stderr up at each message, because a progress bar swaps it to print above itself.
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)


def run(app: typer.Typer) -> None:
    """Run a command, with vrdu's log on stderr and its errors as one line."""
    log = logging.getLogger("vrdu")
    log.handlers, log.propagate = [_Stderr()], False
    log.setLevel(logging.INFO)
    try:
        app()
    except VrduError as error:
        print("error:", " ".join(str(error).splitlines()), file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)


def emit(
    records: Iterable[Record], columns: Sequence[str], rows: Callable[[Record], Iterable[Sequence[object]]]
) -> None:
    """Print JSON Lines, or on a terminal a table of each record's `rows`. Exit 1 if any has an `error`."""
    failed = False
    for record in records:
        if error := getattr(record, "error", None):
            failed = True
            print("error:", error, file=sys.stderr)
        if not sys.stdout.isatty():
            sys.stdout.buffer.write(msgspec.json.encode(record) + b"\n")
            sys.stdout.buffer.flush()
        elif not error:
            print_table(getattr(record, "source", None), columns, rows(record))
    if failed:
        raise typer.Exit(1)


def print_table(title: str | None, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    def cell(value: object) -> Text:
        text = "" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)
        return Text("".join(character if character.isprintable() else " " for character in text))

    table = Table(*(Column(cell(name), overflow="fold") for name in columns), box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*map(cell, row))
    console = Console()
    if title:
        console.print(cell(title), style="bold", soft_wrap=True)
    console.print(table)


class _Lines:
    """Progress for a log file. A stage that is over within LINE_SECONDS says nothing."""

    def __init__(self) -> None:
        self._starts: dict[str, tuple[float, int]] = {}
        self._last = 0.0

    def __call__(self, stage: str, done: int, total: int | None) -> None:
        now = time.monotonic()
        began, first = self._starts.setdefault(stage, (now, done))
        if now - max(began, self._last) < LINE_SECONDS:
            return
        self._last, line = now, f"{stage}: {done:,}"
        if total and done > first:
            left = timedelta(seconds=round(max(total - done, 0) * (now - began) / (done - first)))
            line += f" of {total:,}, about {left} left"
        print(line, file=sys.stderr)


@contextmanager
def progress() -> Iterator[OnProgress]:
    """Yield a callback of (stage, done, total) that draws bars on a terminal, and elsewhere prints lines."""
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield _Lines()
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TaskID

    bars = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    )
    stages: dict[str, TaskID] = {}

    def update(stage: str, done: int, total: int | None) -> None:
        if stage not in stages:
            stages[stage] = bars.add_task(stage, total=total)
        bars.update(stages[stage], completed=done, total=total)

    with bars:
        yield update
