"""What goes into a base."""

import os
import re
from dataclasses import dataclass, field

from vrdu.errors import UsageError
from vrdu.kb_service.records import Entry

# Disambiguation pages, of any name and of people's names; categories; templates.
_WIKI_PAGES = frozenset(["Q4167410", "Q22808320", "Q4167836", "Q11266439"])
_WIKI_PAGE_DESCRIPTION = re.compile(r"(?i)wiki\w+ (?:(?:human name )?disambiguation page|category|template)$")


def default_encoder() -> str:
    return os.environ.get("VRDU_ENCODER") or "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True, kw_only=True)
class BuildOptions:
    """The filters apply to Wikidata's items, never to its properties or a glossary.

    `types` and `without_types` are ids that an item is directly an instance of. With no `encoder`,
    nothing is downloaded, and the base can neither be searched nor use context to link.
    """

    languages: tuple[str, ...] = ("en",)
    min_popularity: float = 0.0
    types: tuple[str, ...] = ()
    without_types: tuple[str, ...] = ()
    encoder: str | None = field(default_factory=default_encoder)

    def __post_init__(self) -> None:
        for code in self.languages or [""]:
            if not re.fullmatch(r"[a-z]{2,3}(-[a-z0-9]+)*|simple", code):
                raise UsageError(f"{code!r} is not a Wikidata language code; write it as en, de or zh-hans")
        for type_id in (*self.types, *self.without_types):
            if not re.fullmatch(r"Q\d+", type_id):
                raise UsageError(f"{type_id!r} is not a type; give its Wikidata id, such as Q5 for people")

    def admits(self, entry: Entry) -> bool:
        if entry.source != "wikidata" or entry.id.startswith("P"):
            return True
        return (
            entry.popularity >= self.min_popularity
            and (not self.types or any(each in self.types for each in entry.types))
            and not any(each in _WIKI_PAGES or each in self.without_types for each in entry.types)
            and not _WIKI_PAGE_DESCRIPTION.match(entry.description)
        )
