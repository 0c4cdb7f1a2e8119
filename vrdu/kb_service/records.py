"""What a knowledge base holds and returns. These records are also the JSON that `vrdu-kb` prints."""

from collections.abc import Iterable
from typing import Protocol

from msgspec import Struct

from vrdu.documents import Box, Document

MIN_SCORE = 0.5
"""The score under which a link is left out, unless another is asked for."""


class Entry(Struct, frozen=True, gc=False):
    """A Wikidata item or property, or a glossary term.

    `types` are the ids it is an instance of and `parents` those it is a subclass or subproperty of.
    `popularity` runs from 0 to 1. `source` says whose words these are: "wikidata", "glossary" for
    the user's own, or "starter" for the glosses written for vrdu.
    """

    id: str
    label: str
    description: str = ""
    aliases: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    parents: tuple[str, ...] = ()
    popularity: float = 0.0
    source: str = "wikidata"


class Hit(Entry, frozen=True, gc=False):
    """An entry found by meaning. `score` is its cosine similarity to the search text."""

    score: float = 0.0


class Mention(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """Words that name an entry, with a `score` from 0 to 1.

    In a document it has `page` (from 1), `words` (indices into `Document.words`) and `box`. In plain
    text it has the character offsets `start` and `end` instead.
    """

    text: str
    page: int | None = None
    words: tuple[int, ...] = ()
    box: Box | None = None
    start: int | None = None
    end: int | None = None
    id: str
    label: str
    description: str
    score: float


class KnowledgeBase(Protocol):
    """A base on disk or behind a URL. Safe to share between threads."""

    @property
    def name(self) -> str:
        """Stays the same as the base grows or moves, and is never a path or URL."""

    @property
    def fingerprint(self) -> str:
        """Changes whenever the content does."""

    def link(self, document: Document) -> list[Mention]:
        """The mentions on every page, in reading order."""

    def link_text(self, text: str) -> list[Mention]: ...

    def describe(self, ids: Iterable[str]) -> list[Entry | None]:
        """An entry for each id, in order, and None for an unknown one."""

    def children(self, entry_id: str) -> list[Entry]:
        """The best-known instances and subclasses of an entry, a few dozen at most."""

    def search(self, text: str, *, limit: int = 10) -> list[Hit]:
        """The entries nearest in meaning to `text`, best first."""
