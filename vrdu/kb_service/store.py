"""A base's segments as one: its senses by key and its entries by id. Earlier segments take precedence."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, compress
from pathlib import Path
from typing import Self

import numpy as np
from msgspec.structs import replace

from vrdu.errors import VrduError
from vrdu.kb_service.encoder import Encoder, unit
from vrdu.kb_service.manifest import Manifest
from vrdu.kb_service.names import digest, id_key
from vrdu.kb_service.records import Entry
from vrdu.kb_service.segment import Segment, Sense
from vrdu.kb_service.usage import Usage, read_usage


class Store:
    """`fingerprint` changes whenever the content does."""

    def __init__(
        self,
        segments: Sequence[Segment],
        fingerprint: str,
        *,
        encoder: Encoder | None = None,
        usage: Usage | None = None,
    ) -> None:
        self.segments = segments
        self.fingerprint = fingerprint
        self.encoder = encoder
        self.usage = usage or {}
        self.starts = [0, *accumulate(segment.size for segment in segments)]
        self._placed = list(zip(segments, self.starts, strict=False))
        self._glossaries = [each for each in self._placed if each[0].source != "wikidata"]
        self.has_own = any(segment.source == "glossary" for segment in segments)

    @classmethod
    def open(cls, folder: Path, manifest: Manifest) -> Self:
        largest = max(manifest.segments, key=lambda part: (part.kind == "wikidata", part.entries))
        try:
            return cls(
                [Segment.open(folder / part.name) for part in manifest.segments],
                f"{digest(''.join(part.name for part in manifest.segments).encode()):016x}",
                encoder=Encoder(folder / manifest.encoder.name) if manifest.encoder else None,
                usage=read_usage(folder / largest.name),
            )
        except (OSError, ValueError) as error:
            raise VrduError(
                f"{folder}: some of its files cannot be read ({error}); build it again"
            ) from error

    def holds(self, keys: np.ndarray) -> np.ndarray:
        """Whether a glossary has each key, and whether Wikidata has: (2, len(keys))."""
        held, order = np.zeros((2, len(keys)), bool), keys.argsort()
        for segment in self.segments:
            # In order, the searches share their way through memory.
            held[int(segment.source == "wikidata"), order[segment.holds(keys[order])]] = True
        return held

    def senses(self, key: int, traits: int = 0) -> list[Sense]:
        """The senses under `key`; with `traits`, only those that have one of them."""
        return [sense for segment, start in self._placed for sense in segment.senses(key, traits, start)]

    def glossary_senses(self, keys: Sequence[int], traits: int) -> list[Sense]:
        # Few keys are there, and all are looked for at once faster than one by one.
        array, held = np.array(keys, np.uint64), np.zeros(len(keys), bool)
        for segment, _ in self._glossaries:
            held |= segment.holds(array)
        return [
            sense
            for key in compress(keys, held.tolist())
            for segment, start in self._glossaries
            for sense in segment.senses(key, traits, start)
        ]

    def entry(self, row: int) -> Entry:
        """The entry at `row`, with what any other source says of the same id."""
        return self._merged(self.identity(row))

    def identity(self, row: int) -> int:
        segment, row = self._locate(row)
        return segment.id_key(row)

    def find(self, entry_id: str) -> Entry | None:
        key = id_key(entry_id)
        return self._merged(key) if any(segment.senses(key) for segment in self.segments) else None

    def vectors(self, rows: Sequence[int]) -> np.ndarray:
        """Unit vectors, (len(rows), width)."""
        return unit(np.array([segment.vectors[row] for segment, row in map(self._locate, rows)], np.float32))

    def segment_number(self, row: int) -> int:
        return bisect_right(self.starts, row) - 1

    def _locate(self, row: int) -> tuple[Segment, int]:
        number = self.segment_number(row)
        return self.segments[number], row - self.starts[number]

    def _merged(self, key: int) -> Entry:
        entry, *others = (
            segment.entry(sense.row) for segment in self.segments for sense in segment.senses(key)
        )
        for other in others:
            entry = replace(
                entry,
                description=entry.description or other.description,
                aliases=tuple(
                    name
                    for name in dict.fromkeys((*entry.aliases, other.label, *other.aliases))
                    if name != entry.label
                ),
                types=entry.types or other.types,
                parents=entry.parents or other.parents,
                popularity=entry.popularity or other.popularity,
            )
        return entry
