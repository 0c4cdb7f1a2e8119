"""Which files make up which document. Lists folders and peeks into files, but runs no OCR."""

import logging
import os
import re
import stat
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from vrdu.documents.formats import entries
from vrdu.documents.kinds import LINES_SUFFIXES, PICTURES, Kind, head_of, kind_of
from vrdu.documents.model import Document
from vrdu.documents.naming import (
    PictureIndex,
    absolute,
    class_of,
    classes_under,
    document_key,
    is_kind_folder,
    is_label_file,
    stem_of,
)
from vrdu.documents.options import ReadOptions
from vrdu.errors import VrduError

log = logging.getLogger(__name__)

Input = str | os.PathLike[str] | Document
Inputs = Input | Iterable[Input]

_STDOUT = 1
_HIDDEN = (".", "~$", "__MACOSX")
_LONERS = (None, Kind.TEXT)
"""Kinds of file that never share a document with another."""
_PREDICTIONS = re.compile(
    rb'\[\s*\{"(data":\{"ocr":"data:|source":"(\\.|[^"\\])*","(entities|class|answers|error)")'
)
"""What `predict` wrote as a list or for Label Studio. It is unconfirmed, so it is read only when named."""
_MAY_NAME_PICTURES = re.compile(rb'"(documents|annotations|predictions|ocr|questionId|transcription)"')


@dataclass(frozen=True, slots=True)
class Source:
    """The files of one document, or a file of many with the pictures it names. It can be pickled.

    The first `n_given` of `files` were asked for and the rest were found beside them. A Document that was
    passed in stands here as `document`, with no files.
    """

    name: str
    files: tuple[Path, ...] = ()
    n_given: int = 0
    linked: dict[str, tuple[Path, ...]] = field(default_factory=dict)
    class_: str | None = None
    is_text: bool = False
    document: Document | None = None

    @property
    def all_files(self) -> tuple[Path, ...]:
        """Every file whose content bears on the result."""
        return (*self.files, *(path for paths in self.linked.values() for path in paths))


def find_sources(
    inputs: Inputs,
    options: ReadOptions | None = None,
    *,
    skip: Iterable[Path] = (),
    classes: bool = False,
    plain_text: bool = False,
) -> Iterator[Source]:
    """The sources of `inputs` in order, for `read_source`. A bad path is listed too, and fails when read.

    `skip` names files and folders to leave out. `classes` gives each source its folder's name as a class.
    `plain_text` keeps `.txt` files, for `read_text`.
    """
    items = [inputs] if isinstance(inputs, str | os.PathLike | Document) else inputs
    # With `convert scan.pdf > scan.json`, the shell has already put an output beside the input.
    skipped = set(filter(None, [*map(_identity, skip), _identity(_STDOUT)]))
    for is_document, run in groupby(items, key=lambda item: isinstance(item, Document)):
        listing = _Listing(options or ReadOptions(), skipped, plain_text)
        for item in run:
            if isinstance(item, Document):
                yield Source(item.source, document=item)
            else:
                listing.add(Path(item))
        if not is_document:
            yield from listing.sources(classes)


def belongs_to(path: Path, inputs: Sequence[Path]) -> bool:
    """Whether `path` is one of `inputs`, or a document's file in or beside one.

    JSON Lines that were not named are taken for the output of an earlier run.
    """
    if not head_of(path):
        return False
    if _identity(path) in map(_identity, inputs):
        return True
    if kind_of(path) in _LONERS or path.suffix.lower() in LINES_SUFFIXES or _PREDICTIONS.match(head_of(path)):
        return False
    path = path.resolve()
    others = map(Path.resolve, inputs)
    return any(other in path.parents or document_key(other) == document_key(path) for other in others)


def _identity(path: Path | int) -> tuple[int, int] | None:
    """The same for every name of one file."""
    with suppress(OSError, ValueError):
        status = os.stat(path)  # noqa: PTH116
        return status.st_dev, status.st_ino
    return None


def _is_folder(path: Path) -> bool:
    with suppress(OSError, ValueError):
        return stat.S_ISDIR(path.stat().st_mode)
    return False


@dataclass(slots=True, eq=False)
class _Group:
    given: dict[Path, Kind | None]
    class_: str | None = None

    @property
    def picture(self) -> Path | None:
        pictures = (path for path, kind in self.given.items() if kind in PICTURES)
        return min(pictures, key=lambda path: self.given[path] is not Kind.PDF, default=None)

    def takes(self, path: Path, kind: Kind | None) -> bool:
        """Pictures in different folders are different documents, and so is a file given twice."""
        picture = self.picture if kind in PICTURES else None
        return path not in self.given and (picture is None or picture.parent == path.parent)


class _Listing:
    def __init__(self, options: ReadOptions, skip: set[tuple[int, int]], plain_text: bool) -> None:
        self._options, self._skip, self._plain_text = options, skip, plain_text
        self._groups: list[_Group] = []
        self._by_key: dict[str, _Group] = {}
        self._names: dict[Path, list[str]] = {}
        self._indexes: dict[Path, PictureIndex] = {}
        self._left_out: Counter[str] = Counter()

    def add(self, path: Path) -> None:
        if not _is_folder(path):
            self._join(path, kind_of(path) if _identity(path) else None, class_of(absolute(path)))
            return
        found = {}
        for file in self._walk(path, set()):
            kind = None if _PREDICTIONS.match(head_of(file)) else kind_of(file)
            if kind not in _LONERS or (kind and self._plain_text) or _is_folder(file):
                found[file] = kind
            else:
                self._left_out[file.suffix.lower() or "with no suffix"] += 1
        for file, class_ in zip(found, classes_under(path, list(found)), strict=True):
            self._join(file, found[file], class_)
        if not found:
            self._join(path, None, None)

    def sources(self, classes: bool) -> Iterator[Source]:
        if self._left_out:
            counts = ", ".join(f"{count} {suffix}" for suffix, count in self._left_out.most_common(5))
            log.info("skipped files that are not documents: %d (%s)", self._left_out.total(), counts)
        links = {group: linked for group in self._groups if (linked := self._linked(group))}
        claimed = {absolute(path) for linked in links.values() for files in linked.values() for path in files}
        for group in self._groups:
            first = group.picture or min(group.given, key=is_label_file)
            if group in links or absolute(first) not in claimed:
                yield Source(
                    str(first),
                    self._files(group),
                    len(group.given),
                    links.get(group, {}),
                    group.class_ if classes else None,
                    is_text=self._plain_text and group.given[first] is Kind.TEXT,
                )

    def _walk(self, folder: Path, parents: set[Path]) -> Iterator[Path]:
        """A folder that cannot be listed is yielded itself, so that it is reported."""
        if (real := folder.resolve()) in parents:
            return
        if not os.access(folder, os.R_OK | os.X_OK):
            yield folder
        for path in self._children(folder):
            if _identity(path) not in self._skip:
                yield from self._walk(path, parents | {real}) if _is_folder(path) else [path]

    def _children(self, folder: Path, prefix: str = "") -> Iterator[Path]:
        if folder not in self._names:
            self._names[folder] = []
            with suppress(OSError):
                names = os.listdir(folder)  # noqa: PTH208
                self._names[folder] = sorted(name for name in names if not name.startswith(_HIDDEN))
        names = self._names[folder]
        first, last = bisect_left(names, prefix), bisect_left(names, prefix + "\U0010ffff")
        return (folder / name for name in names[first:last])

    def _join(self, path: Path, kind: Kind | None, class_: str | None) -> None:
        key = None if kind in _LONERS else document_key(path)
        group = self._by_key.get(key) if key else None
        if group is None or not group.takes(path, kind):
            group = _Group({}, class_)
            self._groups.append(group)
            if key:
                self._by_key[key] = group
        group.given[path] = kind

    def _files(self, group: _Group) -> tuple[Path, ...]:
        """The given files, then those of the same stem beside them.

        Words and labels also draw on sibling folders. A picture does not, so that `images/` means OCR.
        """
        files = {absolute(path): path for path in group.given}
        for path, kind in group.given.items():
            if self._options.isolated or kind in _LONERS:
                continue
            folders, stem = [path.parent], stem_of(path.name)
            if group.picture is None and is_kind_folder(absolute(path).parent.name):
                above = Path(os.path.normpath(path.parent / ".."))
                folders += (folder for folder in self._children(above) if is_kind_folder(folder.name))
            for other in (other for folder in folders for other in self._children(folder, f"{stem}.")):
                if stem_of(other.name) == stem and absolute(other) not in files and self._is_companion(other):
                    files[absolute(other)] = other
        return tuple(files.values())

    def _is_companion(self, path: Path) -> bool:
        return bool(head_of(path)) and kind_of(path) not in _LONERS and _identity(path) not in self._skip

    def _linked(self, group: _Group) -> dict[str, tuple[Path, ...]]:
        """For a file of many documents, the files of each picture that it names."""
        linked: dict[str, tuple[Path, ...]] = {}
        for path, kind in group.given.items():
            if self._options.isolated or kind in PICTURES or not _MAY_NAME_PICTURES.search(head_of(path)):
                continue
            # A fault in the file is reported when it is read.
            with suppress(VrduError):
                for name in filter(None, (entry.picture for entry in entries(path, self._options))):
                    if picture := self._named(name, path.parent):
                        known = self._by_key.get(document_key(picture))
                        if known is None or picture not in known.given:
                            known = _Group({picture: kind_of(picture)})
                        linked[name] = self._files(known)
        return linked

    def _named(self, name: str, home: Path) -> Path | None:
        """`predict` records a path from the folder that it ran in; other tools record an address."""
        paths = [home / name, Path(name)] if "/" in name else [home / name]
        found = next(filter(self._is_companion, paths), None) or self._index(home).find(name, home)
        return found or next(filter(self._is_companion, [Path(name)]), None)

    def _index(self, home: Path) -> PictureIndex:
        """The pictures among the inputs, in `home`, and one folder down."""
        if home not in self._indexes:
            beside = list(self._children(home))
            near = (*beside, *(path for folder in beside for path in self._children(folder)))
            given = (picture for group in self._groups if (picture := group.picture))
            self._indexes[home] = PictureIndex([*(p for p in near if kind_of(p) in PICTURES), *given])
        return self._indexes[home]
