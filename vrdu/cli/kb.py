"""The `vrdu-kb` command."""

import logging
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import msgspec
from typer import Argument, Option

from vrdu import kb_service
from vrdu.cli import console
from vrdu.cli.inputs import Docs, with_reading
from vrdu.cli.listening import LOOPBACK, ApiKey, Host, Port
from vrdu.documents import Document, Failure, ReadOptions, Source, find_sources, read_sources, read_text
from vrdu.errors import UsageError, VrduError
from vrdu.kb_service import Entry, KnowledgeBase
from vrdu.kb_service.messages import Linked

log = logging.getLogger(__name__)
app = console.make_app("Link the words of documents to Wikidata and to your own glossary, offline.")

Kb = Annotated[
    str | None,
    Option(
        envvar="VRDU_KB",
        metavar="DIR_OR_URL",
        help="A built base or a server. Default: the starter glossary.",
    ),
]
Redis = Annotated[str | None, Option(envvar="VRDU_REDIS_URL", metavar="URL", help="Cache results in Redis.")]
MinScore = Annotated[float | None, Option(min=0, max=1, help="Leave out less certain links. Default: 0.5.")]
Online = Annotated[
    bool, Option("--online", help="Ask Wikidata for ids that the base lacks. Needs VRDU_USER_AGENT.")
]


class Unknown(msgspec.Struct):
    id: str
    error: str


@app.command()
@with_reading
def link(
    docs: Docs, kb: Kb = None, redis: Redis = None, min_score: MinScore = None, *, reading: ReadOptions
) -> None:
    """Find the terms and names in documents or plain text files."""
    base = kb_service.open_kb(kb, redis=redis, min_score=min_score)
    console.emit(
        (
            each
            for source, documents in read_sources(find_sources(docs, reading, plain_text=True), reading)
            for each in _link(base, source, documents, reading)
        ),
        ("text", "id", "label", "description", "score"),
        lambda linked: [
            (m.text, m.id, m.label, m.description, m.score) for m in getattr(linked, "mentions", ())
        ],
    )


def _link(
    base: KnowledgeBase, source: Source, documents: Iterable[Document | Failure], reading: ReadOptions
) -> Iterator[Linked | Failure]:
    if source.is_text:
        try:
            yield Linked(source.name, base.link_text(read_text(source.name, reading)))
        except VrduError as error:
            yield Failure(source.name, str(error))
        return
    for document in documents:
        try:
            yield document if isinstance(document, Failure) else Linked(document.source, base.link(document))
        except VrduError as error:
            yield Failure(document.source, f"{document.source}: {error}")


@app.command()
def describe(
    ids: Annotated[list[str], Argument(metavar="ID", help="Such as P1817, Q190581 or vrdu:subtotal.")],
    kb: Kb = None,
    redis: Redis = None,
    online: Online = False,
) -> None:
    """Show entries, with their aliases, types and parents."""
    base = kb_service.open_kb(kb, redis=redis, online=online)
    cure = "check the id" if online else "check the id, use a larger base, or pass --online"

    def named(ids: tuple[str, ...]) -> str:
        entries = zip(ids, base.describe(ids), strict=True)
        return ", ".join(f"{entry.label} ({each})" if entry else each for each, entry in entries)

    def rows(entry: Entry | Unknown) -> list[tuple[str, str]]:
        assert isinstance(entry, Entry)
        parts = {
            "id": entry.id,
            "label": entry.label,
            "description": entry.description,
            "aliases": ", ".join(entry.aliases),
        }
        return list((parts | {"types": named(entry.types), "parents": named(entry.parents)}).items())

    entries = zip(ids, base.describe(ids), strict=True)
    console.emit(
        (entry or Unknown(each, f"{each}: is not in {base.name}; {cure}") for each, entry in entries),
        ("", ""),
        rows,
    )


@app.command()
def search(
    text: Annotated[str, Argument(help="What the entry means, in your own words.")],
    kb: Kb = None,
    redis: Redis = None,
    limit: Annotated[int, Option(metavar="N", help="How many entries to show.")] = 10,
) -> None:
    """Find entries by meaning."""
    hits = kb_service.open_kb(kb, redis=redis).search(text, limit=limit)
    if sys.stdout.isatty():
        columns = ("id", "label", "description", "score")
        console.print_table(None, columns, [(hit.id, hit.label, hit.description, hit.score) for hit in hits])
    else:
        console.emit(hits, (), lambda hit: ())


@app.command()
def build(
    sources: Annotated[
        list[str],
        Argument(
            metavar="SOURCE",
            help="Wikidata JSON dumps or JSON Lines tables (plain, gz, bz2, or - for standard input); "
            "CSV, TSV or xlsx glossaries; built bases; the database of spacy-entity-linker, "
            "whose name alone downloads it.",
        ),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder of the base.")],
    add: Annotated[bool, Option("--add", help="Keep what the base in --out holds already.")] = False,
    name: Annotated[
        str | None, Option(help="What task files call the base. Default: the folder's name.")
    ] = None,
    language: Annotated[
        str, Option(metavar="CODES", help="Such as de,en: labels come from the first.")
    ] = "en",
    min_popularity: Annotated[float, Option(min=0, max=1, help="Leave out less popular items.")] = 0,
    types: Annotated[
        str, Option("--type", metavar="IDS", help="Keep only items of these types: Q5,Q515.")
    ] = "",
    without_type: Annotated[str, Option(metavar="IDS", help="Leave out items of these types.")] = "",
    starter: Annotated[bool, Option(help="Include the starter glossary in a new English base.")] = True,
    index: Annotated[bool, Option(help="Embed the entries, for search and for linking by context.")] = True,
    encoder: Annotated[
        str | None,
        Option(envvar="VRDU_ENCODER", metavar="NAME", help="A sentence-transformers model or folder."),
    ] = None,
    workers: Annotated[int | None, Option(min=1, metavar="N", help="Default: one for each core.")] = None,
    ray: console.Ray = None,
) -> None:
    """Make a knowledge base. After a kill, the same command goes on from where it stopped."""
    options = kb_service.BuildOptions(
        languages=_listed(language.lower()),
        min_popularity=min_popularity,
        types=_listed(types.upper()),
        without_types=_listed(without_type.upper()),
        encoder=(encoder or kb_service.BuildOptions().encoder) if index else None,
    )
    with console.progress() as on_progress:
        built = kb_service.build(
            sources,
            out,
            options,
            name=name,
            add=add,
            starter=starter,
            workers=workers,
            ray=ray,
            on_progress=on_progress,
        )
    log.info("%s: %s entries; use it with --kb %s", built.name, f"{built.entries:,}", out)


def _listed(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())


@app.command()
def serve(
    kb: Annotated[
        str | None,
        Option(envvar="VRDU_KB", metavar="DIR", help="A built base. Default: the starter glossary."),
    ] = None,
    redis: Redis = None,
    port: Port = 8700,
    host: Host = LOOPBACK,
    workers: Annotated[int, Option(min=1, metavar="N", help="Processes, which share one mapped base.")] = 1,
    api_key: ApiKey = None,
    min_score: MinScore = None,
    online: Online = False,
    max_megabytes: Annotated[float, Option(min=0, metavar="N", help="Refuse a larger request.")] = 50,
) -> None:
    """Link, describe and search over HTTP."""
    from vrdu import serving
    from vrdu.kb_service.app import AppFactory

    if kb and "://" in kb:
        raise UsageError("serve takes a folder, and --kb or VRDU_KB is a URL; name the folder with --kb")
    access = serving.Access(host=host, port=port, api_key=api_key, max_megabytes=max_megabytes)
    factory = AppFactory(folder=kb or None, redis=redis, min_score=min_score, online=online, access=access)
    factory.open()  # A bad base or setting is then one line here, and not a crash in each worker.
    with serving.listening(access) as listener:
        serving.serve(factory, listener, workers=workers)


def main() -> None:
    console.run(app)
