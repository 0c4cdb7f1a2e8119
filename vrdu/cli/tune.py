"""`vrdu-prompt tune`."""

import logging
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Exit, Option

import vrdu
from vrdu.cli import console, options, tables
from vrdu.cli.inputs import Docs, refuse_overwrite, with_reading
from vrdu.documents import ReadOptions
from vrdu.files import check_writable
from vrdu.processes import settling
from vrdu.prompting.prompts import MAX_LABELS

log = logging.getLogger(__name__)


@with_reading
def tune(
    docs: Docs,
    *,
    task: options.TaskOption = "ser",
    out: Annotated[Path, Option(metavar="FILE", help="The task file to write.")],
    values: options.Values = None,
    rows: options.Rows = None,
    backbone: options.Backbone = None,
    method: options.MethodOption = "deep",
    kb: options.Kb = None,
    describe: options.Descriptions = None,
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
    seed: Annotated[
        int, Option(min=0, max=2**32, metavar="N", help="The same seed gives the same file.")
    ] = 0,
    cross_validate: Annotated[bool, Option("--cross-validate", help="Score on held-out documents.")] = False,
    calibrate: Annotated[bool, Option(help="Calibrate field scores on held-out documents.")] = True,
    steps: Annotated[int | None, Option(min=1, metavar="N", help="Default: by the number of pages.")] = None,
    shots: Annotated[
        int | None, Option(min=1, metavar="K", help="Tune on a sample of K documents a label.")
    ] = None,
    over_heads: Annotated[Literal["max", "mean"], Option(help="How pptser joins attention heads.")] = "max",
    gold_segments: Annotated[
        bool, Option("--gold-segments", help="Read by a data set's own segments.")
    ] = False,
    max_labels: Annotated[int, Option(min=1, metavar="N", help="Refuse more labels.")] = MAX_LABELS,
    reading: ReadOptions,
) -> None:
    """Tune a task file on labelled documents."""
    refuse_overwrite(out, [*docs, *filter(None, (values, rows))])
    check_writable(out)
    descriptions = options.descriptions(describe)
    with settling():
        tune_task = vrdu.tune  # Imports torch.
    with console.progress() as on_progress:
        tuned = tune_task(
            docs,
            task=task,
            backbone=backbone,
            method=method,
            kb=kb,
            values=values,
            rows=rows,
            descriptions=descriptions,
            date_order=date_order,
            decimal=decimal,
            seed=seed,
            steps=steps,
            shots=shots,
            cross_validate=cross_validate,
            calibrate=calibrate,
            over_heads=over_heads,
            gold_segments=gold_segments,
            max_labels=max_labels,
            reading=reading,
            on_progress=on_progress,
        )
    tuned.save(out)
    report = tuned.report
    assert report is not None
    columns = ("label", "found", "not found", "absent", "unknown")
    console.emit(
        [report], columns, lambda _: [(label, *own.values()) for label, own in report.labels.items()]
    )
    if report.cross_validation and sys.stdout.isatty():
        console.print_table(
            "cross-validated", tables.SCORE_COLUMNS, tables.score_rows(report.cross_validation)
        )
    size = out.stat().st_size / 1000
    log.info(
        "Wrote %s (%.0f kB), tuned on %d documents with %s.",
        out,
        size,
        report.documents,
        tuned.about.backbone,
    )
    if report.failures:
        raise Exit(1)
