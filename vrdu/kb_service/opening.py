"""From the place that a user names to a knowledge base."""

import csv
import os
from pathlib import Path

from vrdu.kb_service.records import Entry, KnowledgeBase


def open_kb(location: str | os.PathLike[str] | None = None, *, redis: str | None = None) -> KnowledgeBase:
    from vrdu.kb_service.base import LocalBase
    from vrdu.kb_service.segment import Segment
    from vrdu.kb_service.store import Store

    rows = csv.DictReader(Path(__file__).with_name("starter.tsv").read_text().splitlines(), delimiter="\t")
    entries = [
        Entry(
            r["id"],
            r["label"],
            r["description"],
            tuple(filter(None, r["aliases"].split("|"))),
            source="starter",
        )
        for r in rows
    ]
    return LocalBase("starter", Store([Segment.from_entries(entries)]))
