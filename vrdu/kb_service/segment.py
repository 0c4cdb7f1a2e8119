"""One source's entries, mapped from its folder or held in memory."""

import mmap
import struct
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from msgspec import Struct

from vrdu.kb_service.records import Entry
from vrdu.kb_service.tables import MAX_SENSES, pack, sort_names, unpack

FILES = ("records", "rows", "keys", "senses", "vectors")
_SENSE = struct.Struct("<IHHBB")


class Sense(Struct, frozen=True, gc=False):
    """One meaning of a name: its entry's `row`, the `check` of its spelling and its number of `words`."""

    row: int
    check: int
    traits: int
    prior: int
    words: int


class Segment:
    """Read-only, so any number of threads and processes can share one."""

    def __init__(self, files: Mapping[str, bytes | mmap.mmap], folder: Path | None = None) -> None:
        self.folder = folder
        self._records = files["records"]
        self._senses = files["senses"]
        # Single values come several times faster from a memoryview than from numpy.
        self._rows = memoryview(files["rows"]).cast("Q")
        self._keys = memoryview(files["keys"]).cast("Q")
        self._key_array = np.frombuffer(files["keys"], np.uint64)
        self.size = len(self._rows) // 2
        self.vectors = np.frombuffer(files["vectors"], np.int8).reshape(self.size, -1)
        self.source = self.entry(0).source

    @classmethod
    def open(cls, folder: Path) -> Self:
        return cls({name: map_file(folder / name) for name in FILES}, folder)

    @classmethod
    def from_entries(cls, entries: Sequence[Entry]) -> Self:
        tables = pack(entries)
        names = sort_names(tables.names)
        columns = {"rows": tables.rows, "keys": names["key"], "senses": names["sense"]}
        return cls(
            {name: column.tobytes() for name, column in columns.items()}
            | {"records": tables.records, "vectors": b""}
        )

    def holds(self, keys: np.ndarray) -> np.ndarray:
        return self._key_array.take(self._key_array.searchsorted(keys), mode="clip") == keys

    def senses(self, key: int, traits: int = 0, first_row: int = 0) -> list[Sense]:
        first = bisect_left(self._keys, key)
        if first == len(self._keys) or self._keys[first] != key:
            return []
        last = bisect_right(self._keys, key, first, min(first + MAX_SENSES, len(self._keys)))
        return [
            Sense(first_row + row, check, own, prior, words)
            for row, check, own, prior, words in _SENSE.iter_unpack(
                self._senses[first * _SENSE.size : last * _SENSE.size]
            )
            if own & traits or not traits
        ]

    def id_key(self, row: int) -> int:
        return self._rows[2 * row + 1]

    def entry(self, row: int) -> Entry:
        return unpack(self._records[self._rows[2 * row - 2] if row else 0 : self._rows[2 * row]])


def map_file(path: Path) -> bytes | mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if path.stat().st_size else b""
