"""`vrdu-prompt serve`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from vrdu.cli import options
from vrdu.cli.inputs import reading_for, with_reading
from vrdu.cli.listening import LOOPBACK, ApiKey, Host, Port
from vrdu.documents import ReadOptions
from vrdu.processes import settling

# The OCR cache would keep the text of other people's documents.
_UPLOADS = ReadOptions(cache=False, max_megabytes=50)


@with_reading
def serve(
    context: Context,
    files: Annotated[
        list[Path], Argument(metavar="FILE", help="Task files, each served under its stem.", readable=False)
    ],
    *,
    port: Port = 8701,
    host: Host = LOOPBACK,
    api_key: ApiKey = None,
    queue: Annotated[int, Option(min=1, metavar="N", help="Hold this many uploads, and refuse more.")] = 64,
    workers: options.Workers = None,
    backbone: options.Backbone = None,
    kb: options.Kb = None,
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
    reading: ReadOptions = _UPLOADS,
) -> None:
    """Run tasks on uploaded documents, over HTTP and from a web page."""
    with settling():
        from vrdu.jobs import server
        from vrdu.serving import Access

        tasks = server.load_named(files, backbone=backbone, kb=kb, date_order=date_order, decimal=decimal)
    server.serve(
        {name: server.Served(task, reading_for(context, task, reading)) for name, task in tasks.items()},
        Access(host=host, port=port, api_key=api_key, max_megabytes=reading.max_megabytes),
        queue=queue,
        workers=workers,
    )
