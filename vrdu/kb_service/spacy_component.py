"""`nlp.add_pipe("vrdu_linker")`, with the `linkedEntities` of spacy-entity-linker."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span

from vrdu import kb_service
from vrdu.errors import VrduError
from vrdu.kb_service.records import MIN_SCORE, Entry, KnowledgeBase

NAME = "vrdu_linker"

# A Doc holds only plain values, so that it can be serialised, and finds its base again by name.
_BASES: dict[str, KnowledgeBase] = {}


@Language.factory(NAME, default_config={"kb": None, "redis": None, "min_score": MIN_SCORE})
def make_linker(
    nlp: Language, name: str, kb: str | None, redis: str | None, min_score: float
) -> "SpacyLinker":
    return SpacyLinker(kb, redis, min_score)


class SpacyLinker:
    def __init__(self, kb: str | None, redis: str | None, min_score: float) -> None:
        self._settings = (kb, redis, min_score)
        self._base = kb_service.open_kb(kb, redis=redis, min_score=min_score)
        _BASES[self._base.name] = self._base
        for holder in (Doc, Span):
            holder.set_extension("linkedEntities", getter=linked_entities, force=True)

    def __reduce__(self) -> tuple[Any, ...]:
        return SpacyLinker, self._settings

    def __call__(self, doc: Doc) -> Doc:
        links = [
            (m.start, m.end, m.id, m.label, m.description, m.score) for m in self._base.link_text(doc.text)
        ]
        doc.user_data[NAME] = (self._base.name, links)
        return doc


def linked_entities(part: Doc | Span) -> "EntityCollection":
    whole = part[:] if isinstance(part, Doc) else part
    base, links = whole.doc.user_data.get(NAME, ("", ()))
    return EntityCollection(
        LinkedEntity(entry_id, label, description, base, span, score)
        for start, end, entry_id, label, description, score in links
        if whole.start_char <= start and end <= whole.end_char
        for span in [whole.doc.char_span(start, end, kb_id=entry_id, alignment_mode="expand")]
    )


def _peer_id(entry_id: str) -> int | str:
    return int(entry_id[1:]) if entry_id[0] == "Q" and entry_id[1:].isdecimal() else entry_id


@dataclass(frozen=True)
class LinkedEntity:
    """`id` is always a string. `get_id` gives an item's bare number, as spacy-entity-linker does."""

    id: str
    label: str = field(compare=False)
    description: str = field(compare=False)
    base_name: str = field(compare=False, repr=False)
    span: Span | None = field(default=None, compare=False)
    score: float | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return self.label

    def get_id(self) -> int | str:
        return _peer_id(self.id)

    def get_label(self) -> str:
        return self.label

    def get_description(self) -> str:
        return self.description

    def get_span(self) -> Span | None:
        return self.span

    def get_original_alias(self) -> str | None:
        return None if self.span is None else self.span.text

    def get_url(self) -> str | None:
        page = {"Q": "", "P": "Property:"}.get(self.id[0]) if self.id[1:].isdecimal() else None
        return None if page is None else f"https://www.wikidata.org/wiki/{page}{self.id}"

    def get_prior(self) -> float:
        return sum(entry.popularity for entry in self._known([self.id]))

    def get_super_entities(self, limit: int = 10) -> "EntityCollection":
        return self._collect(self._known(self._above(1))[:limit])

    def get_sub_entities(self, limit: int = 10) -> "EntityCollection":
        return self._collect(self._base.children(self.id)[:limit])

    def get_categories(self, max_depth: int = 10) -> list[int | str]:
        return list(map(_peer_id, self._above(max_depth)))

    def get_instance_of_hierarchy(self) -> list[str]:
        return [entry.label for entry in self._known(self._above(5, ("types",)))]

    def get_subclass_hierarchy(self) -> list[str]:
        return [entry.label for entry in self._known(self._above(5, ("parents",)))]

    def get_preview_string(self) -> str:
        return f"{self.get_url() or self.id} {self.label:25} {self.description[:100]}"

    def pretty_print(self) -> None:
        print(f"<EntityElement: {self.get_preview_string()}>")

    @property
    def _base(self) -> KnowledgeBase:
        if self.base_name not in _BASES:
            raise VrduError(f"the base {self.base_name!r} is not open here; add {NAME} with it to a pipeline")
        return _BASES[self.base_name]

    def _known(self, ids: list[str]) -> list[Entry]:
        return list(filter(None, self._base.describe(ids)))

    def _above(self, depth: int, ways: tuple[str, ...] = ("types", "parents")) -> list[str]:
        found, level = [self.id], [self.id]
        for _ in range(depth):
            targets = (
                target for entry in self._known(level) for way in ways for target in getattr(entry, way)
            )
            level = [target for target in dict.fromkeys(targets) if target not in found]
            found += level
        return found[1:]

    def _collect(self, entries: Iterable[Entry]) -> "EntityCollection":
        return EntityCollection(LinkedEntity(e.id, e.label, e.description, self.base_name) for e in entries)


class EntityCollection(list[LinkedEntity]):
    def get_categories(self, max_depth: int = 1) -> list[int | str]:
        return [category for entity in self for category in entity.get_categories(max_depth)]

    def get_distinct_categories(self, max_depth: int = 1) -> list[int | str]:
        return list(self.grouped_by_super_entities(max_depth))

    def grouped_by_super_entities(self, max_depth: int = 1) -> Counter[int | str]:
        return Counter(self.get_categories(max_depth))

    def pretty_print(self) -> None:
        for entity in self:
            entity.pretty_print()

    def print_super_entities(self, max_depth: int = 1, limit: int = 10) -> None:
        members = defaultdict(list)
        for entity in self:
            for category in entity._known(entity._above(max_depth)):
                members[category].append(entity.label)
        for category in sorted(members, key=lambda each: -len(members[each]))[:limit]:
            print(f"{category.label} ({len(members[category])}) : {','.join(members[category])}")
