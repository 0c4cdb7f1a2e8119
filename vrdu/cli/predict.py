"""`vrdu-prompt predict` and `evaluate`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Context, Exit, Option

import vrdu
from vrdu.cli import console, options, tables
from vrdu.cli.inputs import Docs, reading_for, refuse_overwrite, with_reading
from vrdu.documents import ReadOptions
from vrdu.files import check_writable
from vrdu.processes import settling

log = logging.getLogger(__name__)


@with_reading
def predict(
    context: Context,
    file: options.TaskFile,
    docs: Docs,
    *,
    out: Annotated[Path | None, Option(help="A .jsonl, .json, .csv, .xlsx, .html or .ls.json file.")] = None,
    review: Annotated[int, Option(min=1, metavar="N", help="The documents on an .html review page.")] = 200,
    question: options.Questions = None,
    backbone: options.Backbone = None,
    kb: options.Kb = None,
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
    workers: options.Workers = None,
    ray: console.Ray = None,
    reading: ReadOptions,
) -> None:
    """Run a task on documents. After a kill, the same command with --out goes on from where it stopped."""
    from vrdu.records import output_files

    for path in output_files(out) if out else ():
        refuse_overwrite(path, [file, *docs])
        check_writable(path)
    with settling():
        task = vrdu.load(file, backbone=backbone, kb=kb, date_order=date_order, decimal=decimal)
    reading, questions = reading_for(context, task, reading), question or ()
    with console.progress() as on_progress:
        if out is None:
            results = task.predict(
                docs, questions=questions, reading=reading, workers=workers, ray=ray, on_progress=on_progress
            )
            console.emit(results, tables.RESULT_COLUMNS, tables.result_rows)
            return
        n_failed = task.write(
            docs,
            out,
            review=review,
            questions=questions,
            reading=reading,
            workers=workers,
            ray=ray,
            on_progress=on_progress,
        )
    log.info("Wrote %s.", out)
    if n_failed:
        raise Exit(1)


@with_reading
def evaluate(
    context: Context,
    file: options.TaskFile,
    docs: Docs,
    *,
    values: options.Values = None,
    rows: options.Rows = None,
    backbone: options.Backbone = None,
    kb: options.Kb = None,
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
    reading: ReadOptions,
) -> None:
    """Score a task on labelled documents."""
    with settling():
        task = vrdu.load(file, backbone=backbone, kb=kb, date_order=date_order, decimal=decimal)
    reading = reading_for(context, task, reading)
    with console.progress() as on_progress:
        scores = task.evaluate(docs, values=values, rows=rows, reading=reading, on_progress=on_progress)
    for failure in scores.failures:
        log.error("error: %s", failure.error)
    console.emit([scores], tables.SCORE_COLUMNS, tables.score_rows)
    if scores.failures:
        raise Exit(1)
