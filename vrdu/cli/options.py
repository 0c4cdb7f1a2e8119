"""The options that several of `vrdu-prompt`'s commands take."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from vrdu.errors import UsageError
from vrdu.prompting.prompts import Method, TaskKind

TaskFile = Annotated[Path, Argument(metavar="FILE", help="A task file from `tune`.", readable=False)]
TaskOption = Annotated[
    TaskKind, Option(case_sensitive=False, help="Extract fields and entities, classify, or answer.")
]
MethodOption = Annotated[
    Method, Option(case_sensitive=False, help="The default, or one of the papers' methods.")
]
Backbone = Annotated[str | None, Option(metavar="NAME", help="A hub name or a folder. Or set VRDU_BACKBONE.")]
Kb = Annotated[
    str | None, Option(metavar="DIR_OR_URL", help="A knowledge base or its server. Or set VRDU_KB.")
]
Values = Annotated[
    Path | None, Option(help="A CSV or xlsx sheet: a row for each file, a column for each field.")
]
Rows = Annotated[Path | None, Option(help="A sheet of line items, a row for each.")]
Questions = Annotated[
    list[str] | None, Option("--question", metavar="TEXT", help="A question. May be repeated.")
]
Descriptions = Annotated[
    list[str] | None,
    Option("--describe", metavar="LABEL=TEXT", help="Plain words for a label. May be repeated."),
]
Workers = Annotated[
    int | None, Option(min=0, metavar="N", help="Processes that predict. Default: suited to the cores.")
]
DateOrder = Annotated[str | None, Option(metavar="dmy|mdy|ymd", help="How to read 01/02/03.")]
Decimal = Annotated[str | None, Option(metavar=".|,", help="The decimal mark.")]


def descriptions(given: Sequence[str] | None) -> dict[str, str]:
    pairs = [
        (label.strip(), text.strip()) for label, _, text in (each.partition("=") for each in given or ())
    ]
    if not all(map(all, pairs)):
        raise UsageError("--describe takes LABEL=TEXT, such as 'po=purchase order number'")
    return dict(pairs)
