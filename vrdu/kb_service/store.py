"""A base's segments as one: its senses by key and its entries by id. Earlier segments take precedence."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from vrdu.kb_service.names import id_key
from vrdu.kb_service.records import Entry
from vrdu.kb_service.segment import Segment


class Sense(Struct, frozen=True, gc=False):
    """One meaning of a name. `row` counts through all segments; `identity` is the key of the entry's id."""

    row: int
    identity: int
    check: int
    traits: int
    prior: int
    words: int


class Store:
    def __init__(self, segments: Sequence[Segment]) -> None:
        self.segments = segments
        self.starts = [0, *accumulate(segment.size for segment in segments)]

    def holds(self, keys: np.ndarray) -> np.ndarray:
        return np.logical_or.reduce([segment.holds(keys) for segment in self.segments])

    def senses(self, key: int) -> list[Sense]:
        return [
            Sense(start + row, segment.id_key(row), check, traits, prior, words)
            for start, segment in zip(self.starts, self.segments, strict=False)
            for row, check, traits, prior, words in segment.senses(key)
        ]

    def entry(self, row: int) -> Entry:
        """The entry at `row`, with what any other source says of the same id."""
        segment, row = self._locate(row)
        return self._merged(segment.id_key(row))

    def find(self, entry_id: str) -> Entry | None:
        key = id_key(entry_id)
        return self._merged(key) if any(segment.senses(key) for segment in self.segments) else None

    def vectors(self, rows: Sequence[int]) -> np.ndarray:
        """Unit vectors, (len(rows), width)."""
        vectors = np.array([segment.vectors[row] for segment, row in map(self._locate, rows)], np.float32)
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)

    def _locate(self, row: int) -> tuple[Segment, int]:
        number = bisect_right(self.starts, row) - 1
        return self.segments[number], row - self.starts[number]

    def _merged(self, key: int) -> Entry:
        entry, *others = (
            segment.entry(sense[0]) for segment in self.segments for sense in segment.senses(key)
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
