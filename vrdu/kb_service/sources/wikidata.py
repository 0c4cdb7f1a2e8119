"""Entities as JSON: Wikidata's own form, in dumps and API replies, and the rows of an entity table."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Raw, Struct, defstruct, field

from vrdu.errors import VrduError
from vrdu.kb_service.records import Entry

WIKIDATA_ID = re.compile(r"[QP][1-9]\d*")
_MOST_SITELINKS = 300


class _Term(Struct, gc=False):
    value: str


class _Target(Struct, gc=False):
    id: str | None = None
    # Dumps before 2016 give only the number.
    number: int = field(default=0, name="numeric-id")


class _Value(Struct, gc=False):
    value: _Target


class _Snak(Struct, gc=False):
    datavalue: _Value | None = None


class _Statement(Struct, gc=False):
    mainsnak: _Snak
    rank: str = "normal"


class _Claims(Struct, gc=False):
    instance_of: tuple[_Statement, ...] = field(default=(), name="P31")
    subclass_of: tuple[_Statement, ...] = field(default=(), name="P279")
    subproperty_of: tuple[_Statement, ...] = field(default=(), name="P1647")


class EntityReader:
    """Decodes only the parts that an Entry needs, which is what makes it fast: the rest is skipped unbuilt.

    The label is in the first of `languages` that has one, or else Wikidata's `mul` (any language).
    """

    def __init__(self, languages: Sequence[str]) -> None:
        codes = {f"language{number}": code for number, code in enumerate(dict.fromkeys([*languages, "mul"]))}

        def by_language(kind: Any) -> Any:
            return defstruct("Terms", [(name, kind | None, None) for name in codes], rename=codes, gc=False)

        # Wikibase writes an empty object as [], and a table's aliases are a plain list.
        parts: list[tuple[str, Any]] = [
            ("labels", by_language(_Term) | list[str]),
            ("descriptions", by_language(_Term) | list[str]),
            ("aliases", by_language(list[_Term]) | list[str]),
            ("claims", _Claims | list[str]),
            ("sitelinks", dict[str, Raw] | list[str] | int),
            ("type", str),
            ("label", str),
            ("description", str),
            ("instance_of", tuple[str, ...]),
            ("subclass_of", tuple[str, ...]),
            ("popularity", float),
        ]
        fields: list[Any] = [("id", str), *((name, kind | None, None) for name, kind in parts)]
        self._decode = msgspec.json.Decoder(defstruct("Entity", fields, gc=False)).decode

    def read_lines(self, block: bytes) -> Iterator[Entry]:
        """The entries on whole lines of a dump or table. Raises VrduError."""
        view, start = memoryview(block), 0
        while start < len(block):
            stop = block.find(b"\n", start) + 1 or len(block)
            end = stop
            while end > start and block[end - 1] in b",\r\n \t":
                end -= 1
            is_bracket = end - start <= 1 and block[start:end] in b"[]"
            if not is_bracket and (entry := self.read(view[start:end])):
                yield entry
            start = stop

    def read(self, json: bytes | memoryview | Raw) -> Entry | None:
        """None for a lexeme, or an entity with no label in the languages wanted. Raises VrduError."""
        try:
            entity: Any = self._decode(json)
        except (ValueError, RecursionError) as error:
            raise VrduError(
                f"the line that starts {_opening(json)} is cut off or is no entity ({error}); "
                "get a whole copy, with one entity a line"
            ) from error
        if entity.id and entity.label:
            return _from_row(entity)
        if entity.labels is None and entity.type is None:
            raise VrduError(f"the line that starts {_opening(json)} has no 'label' or 'id'; fill it in")
        labels = _terms(entity.labels)
        if not labels:
            return None
        names = [term.value for terms in (labels, *_terms(entity.aliases)) for term in terms]
        label, *aliases = dict.fromkeys(names)
        claims = entity.claims or _Claims()
        return Entry(
            entity.id,
            label,
            next((term.value for term in _terms(entity.descriptions)), ""),
            tuple(aliases),
            _targets(claims.instance_of, "Q"),
            _targets(claims.subclass_of, "Q") + _targets(claims.subproperty_of, "P"),
            popularity(len(entity.sitelinks or ()), _MOST_SITELINKS),
        )


def popularity(count: int, most: int) -> float:
    """A count of sitelinks or views on a logarithmic scale from 0 to 1."""
    return round(min(1.0, math.log1p(max(0, count)) / math.log1p(most)), 3)


def _from_row(row: Any) -> Entry:
    sitelinks = row.sitelinks if isinstance(row.sitelinks, int) else 0
    share = popularity(sitelinks, _MOST_SITELINKS) if row.popularity is None else row.popularity
    if not 0 <= share <= 1:
        raise VrduError(f"{row.id} has popularity {share}; scale it to lie between 0 and 1")
    aliases = tuple(row.aliases) if isinstance(row.aliases, list) else ()
    source = "wikidata" if WIKIDATA_ID.fullmatch(row.id) else "glossary"
    types, parents = row.instance_of or (), row.subclass_of or ()
    return Entry(row.id, row.label, row.description or "", aliases, types, parents, share, source)


def _terms(by_language: Any) -> list[Any]:
    if not isinstance(by_language, Struct):
        return []
    return [terms for terms in msgspec.structs.astuple(by_language) if terms]


def _targets(statements: Sequence[_Statement], prefix: str) -> tuple[str, ...]:
    values = (each.mainsnak.datavalue for each in statements if each.rank != "deprecated")
    return tuple(dict.fromkeys(v.value.id or f"{prefix}{v.value.number}" for v in values if v))


def _opening(json: bytes | memoryview | Raw) -> str:
    return repr(bytes(memoryview(json)[:50]).decode(errors="replace"))
