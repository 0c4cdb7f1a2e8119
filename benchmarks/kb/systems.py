"""vrdu and spacy-entity-linker, set up on the same table of entities. Both are kept under a work folder."""

import argparse
import gzip
import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from vrdu.documents import Document, find_lines, read_all
from vrdu.kb_service import KnowledgeBase, build, open_kb

PROPERTY_OFFSET = 10**9
"""The peer's ids are bare item numbers, so properties are stored above this."""

Link = tuple[int, int, str]


def arguments(summary: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=summary)
    parser.add_argument("data", type=Path, help="the folder that holds wikidata/, funsd/ and linking/")
    parser.add_argument("--work", type=Path, default=Path("build/kb-benchmarks"), help="where bases are kept")
    return parser


def table(data: Path) -> Path:
    return data / "wikidata" / "entities.jsonl.gz"


def entities(data: Path) -> Iterator[dict]:
    with gzip.open(table(data)) as lines:
        yield from map(json.loads, lines)


def base_folder(data: Path, work: Path, *, starter: bool = True) -> Path:
    folder = work / ("with-starter" if starter else "without-starter")
    if not (folder / "vrdu-kb.json").exists():
        build([table(data)], folder, starter=starter)
    return folder


def ours(data: Path, work: Path, *, starter: bool = True) -> KnowledgeBase:
    return open_kb(base_folder(data, work, starter=starter))


def peer_database(data: Path, work: Path) -> Path:
    path = work / "peer.db"
    if path.exists():
        return path
    work.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("""
            CREATE TABLE joined (item_id INTEGER PRIMARY KEY, en_label, en_description, views, inlinks);
            CREATE TABLE aliases (item_id INTEGER, en_alias, en_alias_lowercase);
            CREATE TABLE statements (source_item_id INTEGER, edge_property_id, target_item_id);
            CREATE INDEX by_alias ON aliases (en_alias_lowercase);
        """)
        for entity in entities(data):
            number = int(entity["id"][1:]) + PROPERTY_OFFSET * entity["id"].startswith("P")
            views = round(10 ** (6 * entity.get("popularity", 0)))
            row = (number, entity["label"], entity["description"], views)
            database.execute("INSERT INTO joined VALUES (?, ?, ?, ?, 0)", row)
            names = [
                (number, name, name.lower()) for name in dict.fromkeys([entity["label"], *entity["aliases"]])
            ]
            database.executemany("INSERT INTO aliases VALUES (?, ?, ?)", names)
    return path


def peer(data: Path, work: Path) -> Callable[[str], list[Link]]:
    """The peer's own pipeline, as its README sets it up, with an empty cache."""
    import spacy
    from spacy_entity_linker import DatabaseConnection

    # It has no setting for the path, and reads it from these two places.
    DatabaseConnection.DB_DEFAULT_PATH = path = str(peer_database(data, work))
    DatabaseConnection.WikidataQueryController.init_database_connection.__defaults__ = (path,)
    DatabaseConnection.wikidata_instance = None
    nlp = spacy.load("en_core_web_sm")
    nlp.add_pipe("entityLinker", last=True)

    def link(text: str) -> list[Link]:
        found = ((each.get_span(), each.get_id()) for each in nlp(text)._.linkedEntities)
        return [
            (span.start_char, span.end_char, f"P{n - PROPERTY_OFFSET}" if n > PROPERTY_OFFSET else f"Q{n}")
            for span, n in found
        ]

    return link


def forms(data: Path, part: str) -> list[Document]:
    return [
        each
        for each in read_all(data / "funsd" / f"{part}_data" / "annotations")
        if isinstance(each, Document)
    ]


def page_text(document: Document) -> tuple[str, list[int]]:
    """A one-page document as the peer is given it, line by line, and the order of its words."""
    [page] = document.pages
    lines = find_lines(page)
    text = "\n".join(" ".join(page.words[index].text for index in line) for line in lines)
    return text, [index for line in lines for index in line]
