"""The stored form of entries: their records, and a table from the key of each name to its senses."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
from msgspec.structs import astuple, replace

from vrdu.kb_service.names import (
    MAX_TOKENS,
    STOP_WORDS,
    check,
    children_key,
    id_key,
    name_key,
    near_keys,
    spelling,
)
from vrdu.kb_service.records import Entry

# What is known of a sense without reading its entry. Plain ints, as enum.Flag is slow to test.
LABEL = 1 << 0  # the entry's main name
PART = 1 << 1  # one word of a person's name
CURATED = 1 << 2  # from a glossary
KEY_ONLY = 1 << 3  # written with a colon in a glossary: means this only as the key of a form
PROPERTY = 1 << 4
LOWER = 1 << 5
UPPER = 1 << 6
PUNCTUATED = 1 << 7
WORK = 1 << 8  # a film, song or book, whose title may be any everyday phrase
PERSON = 1 << 9
NEAR = 1 << 10  # the name with a letter left out
TERM = 1 << 11  # a kind of thing, where others are one person, place or body
BARE = 1 << 12  # has no description
OWN = 1 << 13  # from the user's glossary
PEOPLE = 1 << 14  # a language or a people, whose name is more often an adjective
NAMED = 1 << 15  # the whole name of a person, place, body or work
COMMON_NOUNS = CURATED | TERM | PROPERTY

MIN_NEAR_LETTERS = 7
MAX_SENSES = 48

SENSE = np.dtype([("row", "<u4"), ("check", "<u2"), ("traits", "<u2"), ("prior", "u1"), ("words", "u1")])
NAME = np.dtype([("key", "<u8"), ("sense", SENSE)])
ROW = np.dtype([("end", "<u8"), ("id", "<u8")])

PUNCTUATION = re.compile(r"[,/()\"“”?!]|\s[-–—]")
_HUMAN = "Q5"
_WORK_TYPES = {
    *("Q11424", "Q24862", "Q506240", "Q5398426", "Q21191270"),  # film and television
    *("Q482994", "Q134556", "Q7366", "Q105543609", "Q215380"),  # music and bands
    *("Q7725634", "Q571", "Q8261", "Q47461344", "Q13442814", "Q5633421"),  # writing
    *("Q7889", "Q3305213"),  # games and paintings
}
# Most tables of entities have no types, so English descriptions are read as well.
_WORK_WORDS = re.compile(
    r"(?i)\b(?:film|movie|album|single|song|novel|book|play|musical|opera|series|sitcom|episode|game|"
    r"band|painting|journal|magazine|article|show|character|name)(?: (?:by|of|from|in|directed)\b|$| \(|,)"
)
_PERSON_WORDS = re.compile(
    r"\(\d{4}\s?[-–]|\(born|\b(?:actor|actress|singer|politician|player|footballer|writer|musician|"
    r"director|producer|composer|author|businessman|songwriter|screenwriter)\b(?! of)"
)
_PEOPLE_TYPES = frozenset(["Q34770", "Q1288568", "Q41710", "Q231002"])
_PEOPLE_WORDS = re.compile(r"\b(?:language|dialects?|ethnic group|citizens|people|nation and)\b")
_IMPERSONAL = re.compile(r"[^A-Z\d]+")
_NUMBER_SIGNS = ("no", "nr", "num", "#")
_RECORD = msgspec.msgpack.Decoder(
    tuple[str, str, str, tuple[str, ...], tuple[str, ...], tuple[str, ...], float, str]
)


@dataclass(frozen=True)
class Tables:
    """`records` end to end, a ROW for each, and NAMEs in no order. Rows and offsets count from 0."""

    records: bytes
    rows: np.ndarray
    names: np.ndarray


def pack(entries: Sequence[Entry]) -> Tables:
    records, rows, names = bytearray(), [], []
    for row, entry in enumerate(entries):
        records += msgspec.msgpack.encode(astuple(_for_display(entry)))
        rows.append((len(records), id_key(entry.id)))
        names.append((rows[-1][1], (row, 0, 0, 0, 0)))
        names += _index_names(entry, row)
    return Tables(bytes(records), np.array(rows, ROW), np.array(names, NAME))


def unpack(record: bytes | memoryview) -> Entry:
    return Entry(*_RECORD.decode(record))


def sort_names(names: np.ndarray) -> np.ndarray:
    """Order by key, and keep the likeliest MAX_SENSES of each: glossaries, then whole names, by prior."""
    traits = names["sense"]["traits"]
    rank = names["sense"]["prior"] + 256 * (traits & PART == 0) + 512 * (traits & CURATED > 0)
    names = names[np.lexsort((-rank.astype(np.int16), names["key"]))]
    keep = np.ones(len(names), bool)
    keep[MAX_SENSES:] = names["key"][MAX_SENSES:] != names["key"][:-MAX_SENSES]
    return names[keep]


def _for_display(entry: Entry) -> Entry:
    if entry.source == "wikidata":
        return entry
    label = entry.label.removesuffix(":")
    return replace(entry, label=label, aliases=tuple(alias.removesuffix(":") for alias in entry.aliases))


def _index_names(entry: Entry, row: int) -> Iterator[tuple[int, tuple[int, int, int, int, int]]]:
    # The top few are meant far more often than the next. Editors add aliases to what people look for.
    aliases = min(1.0, math.log1p(len(entry.aliases)) / 3)
    prior = round(110 * entry.popularity + 65 * entry.popularity**30 + 80 * aliases)
    yield from ((children_key(above), (row, 0, 0, prior, 0)) for above in entry.types + entry.parents)
    seen = set()
    for name, traits in _names(entry):
        letters, words = spelling(name), len(name.split())
        if not letters or words > MAX_TOKENS or letters in seen:
            continue
        seen.add(letters)
        traits |= LOWER if name.islower() else UPPER if name.isupper() else 0
        if PUNCTUATION.search(name):
            traits |= PUNCTUATED
        yield name_key(letters), (row, check(letters), traits, prior, words)
        if traits & CURATED and len(letters) >= MIN_NEAR_LETTERS:
            yield from ((key, (row, 0, traits | NEAR, prior, words)) for key in near_keys(letters))


def _names(entry: Entry) -> Iterator[tuple[str, int]]:
    if entry.source != "wikidata":
        for name in (entry.label, *entry.aliases):
            traits = (
                CURATED | (OWN if entry.source == "glossary" else 0) | (KEY_ONLY if name.endswith(":") else 0)
            )
            yield name, traits
            if name.endswith(" number"):
                yield from ((name.removesuffix("number") + sign, traits) for sign in _NUMBER_SIGNS)
        return
    kind = _kind(entry) | (0 if entry.description else BARE)
    for name in (entry.label, *entry.aliases):
        traits = kind | (LABEL if name == entry.label else 0)
        if not kind & COMMON_NOUNS:
            yield name, traits | NAMED
        elif _is_telling(name, traits):
            yield name, traits
    if kind & PERSON and len(words := entry.label.split()) in (2, 3):
        yield from ((word, kind | PART) for word in (words[-1], words[0]) if word.istitle() and len(word) > 2)


def _is_telling(name: str, traits: int) -> bool:
    """Wikidata lists "for", "part of" and "last" as names too. Its one-word aliases of terms are as loose."""
    words = name.lower().replace("-", " ").split()
    if (
        not words
        or words[0] in STOP_WORDS
        or (len(name.encode()) <= 3 and traits & (LABEL | PROPERTY) != LABEL | PROPERTY)
    ):
        return False
    if traits & PROPERTY:
        return True
    return words[-1] not in STOP_WORDS and (len(words) > 1 or bool(traits & LABEL))


def _kind(entry: Entry) -> int:
    if entry.id[0] == "P":
        return PROPERTY
    if entry.label.islower() or (entry.parents and not entry.label.istitle()):
        return TERM
    if _HUMAN in entry.types:
        return PERSON
    if not _WORK_TYPES.isdisjoint(entry.types) or _WORK_WORDS.search(entry.description):
        return WORK
    if not entry.types and not entry.label[1:].islower() and _PERSON_WORDS.search(entry.description):
        return PERSON
    if not _PEOPLE_TYPES.isdisjoint(entry.types) or _PEOPLE_WORDS.search(entry.description):
        return PEOPLE
    # Some sources give every label a capital. A named thing's description names a place, people or year.
    if entry.label[1:].islower() and (" " in entry.label or _IMPERSONAL.fullmatch(entry.description)):
        return TERM
    return 0
