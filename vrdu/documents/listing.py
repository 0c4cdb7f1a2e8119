"""Walking the inputs, and grouping their files by stem, in about a hundred bytes a file.

Any file may name or complete any other, so each is peeked into before the first document is known. Only its
name and a few numbers are kept.
"""

import os
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from vrdu.documents.kinds import PICTURES, Kind, head_of, is_predictions, kind_by, may_name_pictures
from vrdu.documents.naming import absolute, class_of, folder_key, is_kind_folder, stem_of, suffix_of

LONERS = (None, Kind.TEXT)
"""Kinds of file that never share a document with another."""
Identity = tuple[int, int]

_HIDDEN = (".", "~$", "__MACOSX")
_KINDS = (None, *Kind)
_NUMBER_BITS = 32


def identity(path: str | Path | int) -> Identity | None:
    """The same for every name of one file."""
    with suppress(OSError, ValueError):
        status = os.stat(path)  # noqa: PTH116
        return status.st_dev, status.st_ino
    return None


class _Place(NamedTuple):
    """A folder as it was given. `class_` is that of its files."""

    folder: str
    key: str
    class_: str | None


class Listing:
    """The given files, numbered in order. A group is the numbers of one document's files."""

    def __init__(self, paths: Iterable[Path], skip: set[Identity], plain_text: bool) -> None:
        self.skip, self.plain_text = skip, plain_text
        self.left_out: Counter[str] = Counter()
        self.exports: set[int] = set()
        """The files that may name pictures."""
        self._names: list[str] = []
        self._kinds = bytearray()
        self._places: list[_Place] = []
        self._place_of = array("I")
        self._children: dict[str, list[str]] = {}
        for path in paths:
            self._add(path)
        self._next = array("I", [0]) * len(self._names)
        self._leads = bytearray([True]) * len(self._names)
        self._join()

    def path(self, number: int) -> Path:
        # Given the name by itself, pathlib would intern it, which costs half as much again for each file.
        return Path(os.path.join(self._place(number).folder, self._names[number]))  # noqa: PTH118

    def kind(self, number: int) -> Kind | None:
        return _KINDS[self._kinds[number]]

    def class_(self, number: int) -> str | None:
        return self._place(number).class_

    def count_groups(self) -> int:
        return self._leads.count(True)

    def groups(self) -> Iterator[list[int]]:
        for number, leads in enumerate(self._leads):
            if leads:
                group = [number]
                while number := self._next[number]:
                    group.append(number)
                yield group

    def named(self, suffixes: tuple[str, ...]) -> Iterator[int]:
        return (number for number, name in enumerate(self._names) if name.lower().endswith(suffixes))

    def children(self, folder: str, prefix: str = "") -> list[str]:
        """The names in a folder that start with `prefix`, in order. A folder is listed once."""
        if (names := self._children.get(folder)) is None:
            names = self._children[folder] = []
            with suppress(OSError, ValueError):
                names += (name for name in os.listdir(folder) if not name.startswith(_HIDDEN))  # noqa: PTH208
            names.sort()
        if not prefix:
            return names
        first = bisect_left(names, prefix)
        return names[first : bisect_left(names, prefix + "\U0010ffff", first)]

    def _place(self, number: int) -> _Place:
        return self._places[self._place_of[number]]

    def _new_place(self, folder: Path, class_: str | None) -> int:
        place = _Place(str(folder), folder_key(folder), class_)
        if self._places[-1:] != [place]:
            self._places.append(place)
        return len(self._places) - 1

    def _keep(self, place: int, name: str, kind: Kind | None, head: bytes = b"") -> None:
        if kind not in PICTURES and may_name_pictures(head):
            self.exports.add(len(self._names))
        self._names.append(name)
        self._kinds.append(_KINDS.index(kind))
        self._place_of.append(place)

    def _add(self, path: Path) -> None:
        if not os.path.isdir(path):  # noqa: PTH112
            head = head_of(path)
            kind = kind_by(head, path.name) if head or identity(path) else None
            self._keep(self._new_place(path.parent, class_of(absolute(path))), path.name, kind, head)
            return
        n_files, n_places = len(self._names), len(self._places)
        self._walk(path, (), set())
        if len(self._names) == n_files:
            self._keep(self._new_place(path.parent, None), path.name, None)
        elif all(is_kind_folder(place.class_) for place in self._places[n_places:] if place.class_):
            # With no folders for classes under it, the given folder is the class.
            class_ = class_of(absolute(path) / "file")
            self._places[n_places:] = [place._replace(class_=class_) for place in self._places[n_places:]]

    def _walk(self, folder: Path, below: tuple[str, ...], parents: set[Path]) -> None:
        """`below` are the folders from the given one down to this."""
        if (real := folder.resolve()) in parents:
            return
        class_ = next((name for name in below if not is_kind_folder(name)), below[0] if below else None)
        if not os.access(folder, os.R_OK | os.X_OK):
            # It stands for itself, so that it is reported.
            self._keep(self._new_place(folder.parent, class_), folder.name, None)
        place, start = None, os.path.join(folder, "")  # noqa: PTH118
        for name in self.children(str(folder)):
            if self.skip and identity(start + name) in self.skip:
                continue
            head = head_of(start + name)
            if not head and os.path.isdir(start + name):  # noqa: PTH112
                self._walk(folder / name, (*below, name), parents | {real})
                continue
            kind = None if is_predictions(head) else kind_by(head, name)
            if kind not in LONERS or (kind and self.plain_text):
                if place is None:
                    place = len(self._places)
                    self._places.append(_Place(str(folder), folder_key(folder), class_))
                self._keep(place, name, kind, head)
            else:
                self.left_out[suffix_of(name) or "with no suffix"] += 1

    def _key(self, number: int) -> tuple[str, str]:
        return self._place(number).key, stem_of(self._names[number])

    def _join(self) -> None:
        """Sorting hashes brings a stem's files together in a fraction of the memory of a dictionary."""
        marks = [
            hash(self._key(number)) << _NUMBER_BITS | number
            for number in range(len(self._names))
            if self.kind(number) not in LONERS
        ]
        marks.sort()
        for _, alike in groupby(marks, key=lambda mark: mark >> _NUMBER_BITS):
            if len(numbers := [mark % (1 << _NUMBER_BITS) for mark in alike]) == 1:
                continue
            newest: dict[tuple[str, str], list[int]] = {}
            for number in numbers:
                group = newest.setdefault(self._key(number), [])
                if group and self._takes(group, number):
                    self._next[group[-1]], self._leads[number] = number, False
                else:
                    group.clear()
                group.append(number)

    def _takes(self, group: list[int], number: int) -> bool:
        """Pictures in different folders are different documents, and so is a file given twice."""
        folder = self._place(number).folder
        for other in group:
            if self._place(other).folder == folder:
                if self._names[other] == self._names[number]:
                    return False
            elif self.kind(other) in PICTURES and self.kind(number) in PICTURES:
                return False
        return True
