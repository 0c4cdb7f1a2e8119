"""A segment while it is written: files that only grow, and a journal from which to resume."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_hexdigest

from vrdu.kb_service.tables import NAME, ROW, Tables, sort_names

_GROWING = ("records", "rows", "names", "vectors")
_STEP = np.dtype([("digest", "<u8"), ("ends", "<u8", len(_GROWING))])
SORT_ROWS = 1 << 21
"""How many names are in memory at once while they are sorted."""


class Draft:
    """The journal holds each block's digest, so a second run keeps the blocks that are unchanged."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        for name in (*_GROWING, "journal"):
            (folder / name).touch()
        steps = np.fromfile(folder / "journal", _STEP)
        self._steps = steps[(steps["ends"] <= self._sizes()).all(axis=1)]
        self._is_trimmed = False
        self.n_kept = 0

    @property
    def size(self) -> int:
        return (self.folder / "rows").stat().st_size // ROW.itemsize

    def keeps(self, digest: int) -> bool:
        """Whether the next block is already written. Once one is not, all that follow it are discarded."""
        if self.n_kept < len(self._steps) and self._steps["digest"][self.n_kept] == digest:
            self.n_kept += 1
            return True
        self.discard_rest()
        return False

    def discard_rest(self) -> None:
        if self._is_trimmed:
            return
        self._is_trimmed = True
        self._steps = self._steps[: self.n_kept]
        os.truncate(self.folder / "journal", self._steps.nbytes)
        ends = self._steps["ends"][-1].tolist() if self.n_kept else [0] * len(_GROWING)
        for name, end in zip(_GROWING, ends, strict=True):
            os.truncate(self.folder / name, end)

    def append(self, digest: int, tables: Tables, vectors: bytes) -> None:
        tables.rows["end"] += self._sizes()[0]
        tables.names["sense"]["row"] += self.size
        parts = (tables.records, tables.rows.tobytes(), tables.names.tobytes(), vectors)
        for name, data in zip(_GROWING, parts, strict=True):
            _append(self.folder / name, data)
        _append(self.folder / "journal", np.array((digest, self._sizes()), _STEP).tobytes())

    def fingerprint(self, recipe: bytes) -> str:
        return xxh3_64_hexdigest(recipe + (self.folder / "journal").read_bytes())

    def sort(self) -> None:
        """Turn `names` into the ordered `keys` and `senses`, in bounded memory."""
        with (self.folder / "keys").open("wb") as keys, (self.folder / "senses").open("wb") as senses:
            for names in map(sort_names, self._buckets()):
                keys.write(names["key"].tobytes())
                senses.write(names["sense"].tobytes())

    def close(self, folder: Path) -> None:
        """Become the finished segment `folder`."""
        for name in ("journal", "names"):
            (self.folder / name).unlink()
        shutil.rmtree(folder, ignore_errors=True)  # Left by a build that got this far and no further.
        self.folder.rename(folder)

    def _buckets(self) -> Iterator[np.ndarray]:
        """The names by ranges of keys, in order. Keys are hashes, so the ranges hold about as many each."""
        n_names = (self.folder / "names").stat().st_size // NAME.itemsize
        paths = [self.folder / f"bucket-{number}" for number in range(n_names // SORT_ROWS + 1)]
        bounds = np.array([(number << 64) // len(paths) for number in range(1, len(paths))], np.uint64)
        for stale in self.folder.glob("bucket-*"):
            stale.unlink()
        for start in range(0, n_names, SORT_ROWS):
            # Sorting here too drops the excess of a key with millions of senses before it fills one bucket.
            names = sort_names(
                np.fromfile(self.folder / "names", NAME, SORT_ROWS, offset=start * NAME.itemsize)
            )
            for path, part in zip(paths, np.split(names, names["key"].searchsorted(bounds)), strict=True):
                _append(path, part.tobytes())
        for path in paths:
            yield np.fromfile(path, NAME)
            path.unlink()

    def _sizes(self) -> list[int]:
        return [(self.folder / name).stat().st_size for name in _GROWING]


def _append(path: Path, data: bytes) -> None:
    with path.open("ab") as file:
        file.write(data)
