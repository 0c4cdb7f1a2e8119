"""`vrdu-prompt build`."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from vrdu import samples
from vrdu.cli import console, options
from vrdu.cli.inputs import with_reading
from vrdu.documents import Document, Failure, ReadOptions, read_all
from vrdu.errors import UsageError
from vrdu.kb_service import open_kb
from vrdu.prompting import Built, build_prompts, load_vocabulary, name_labels
from vrdu.prompting.prompts import TaskKind, check_method

log = logging.getLogger(__name__)

_EXAMPLES = {
    "ser": ["date", "total"],
    "classify": ["form", "invoice", "receipt"],
    "qa": ["What is the total?"],
}


@with_reading
def build(
    docs: Annotated[
        list[Path] | None, Argument(metavar="[DOC]", help="Default: a packaged sample page.", readable=False)
    ] = None,
    *,
    task: options.TaskOption,
    labels: Annotated[str | None, Option(metavar="a,b", help="Default: each document's own.")] = None,
    question: options.Questions = None,
    describe: options.Descriptions = None,
    method: options.MethodOption = "deep",
    kb: options.Kb = None,
    backbone: Annotated[
        str | None, Option(metavar="NAME", help="Cut windows with this model's tokenizer.")
    ] = None,
    reading: ReadOptions,
) -> None:
    """Print the prompts that the model is given for each document."""
    check_method(method, task)
    if labels if task == "qa" else question:
        raise UsageError("--question is for --task qa, and --labels for ser and classify")
    base, descriptions = open_kb(kb), options.descriptions(describe)
    vocabulary = load_vocabulary(backbone) if backbone else None
    given = [
        text.strip()
        for text in (question or () if task == "qa" else (labels or "").split(","))
        if text.strip()
    ]

    def built() -> Iterator[Built | Failure]:
        for document in read_all(docs or samples.PAGE, reading):
            if isinstance(document, Failure):
                yield document
                continue
            names = list(dict.fromkeys(given or _own_labels(document, task)))
            names = names if task == "qa" else name_labels(names, descriptions)
            yield build_prompts(
                document, task, names, base.link(document), method=method, vocabulary=vocabulary
            )

    console.emit(built(), ("part", "text"), _rows)


def _own_labels(document: Document, task: TaskKind) -> list[str]:
    own = {
        "ser": [*(document.fields or ()), *(entity.label for entity in document.entities or ())],
        "classify": [],
        "qa": [asked.question for asked in document.questions or ()],
    }[task]
    if not own:
        flag = "--question" if task == "qa" else "--labels"
        log.info("No %s given, so %s stands in.", flag, ",".join(_EXAMPLES[task]))
    return own or _EXAMPLES[task]


def _rows(built: Built | Failure) -> Iterator[tuple[str, str]]:
    if isinstance(built, Built):
        yield from (("prompt", prompt) for prompt in built.prompts)
        if built.tag_prompt:
            yield "tag prompt", built.tag_prompt
