"""Which files make up which document. Lists folders and peeks into files, but runs no OCR."""

import logging
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, groupby, islice
from pathlib import Path
from typing import cast

import msgspec

from vrdu.documents.formats import Entry, entries, parsed
from vrdu.documents.kinds import PICTURES, Kind, head_of, is_predictions, kind_by, kind_of
from vrdu.documents.listing import LONERS, Listing, identity
from vrdu.documents.model import Document, Failure
from vrdu.documents.naming import (
    LINES_SUFFIXES,
    PictureIndex,
    absolute,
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
_Files = dict[Path, Kind | None]


@dataclass(frozen=True, slots=True)
class Source:
    """The files of one document, or a file of many with the pictures it names. It can be pickled.

    The first `n_given` of `files` were asked for and the rest were found beside them. A Document that was
    passed in stands here as `document`, with no files. So does what `split_sources` took from a file of
    many: `entry`, which is still to be read, or `failure`.
    """

    name: str
    files: tuple[Path, ...] = ()
    n_given: int = 0
    linked: dict[str, tuple[Path, ...]] = field(default_factory=dict)
    class_: str | None = None
    is_text: bool = False
    document: Document | None = None
    entry: Entry | None = None
    failure: Failure | None = None

    @property
    def all_files(self) -> tuple[Path, ...]:
        """Every file whose content bears on the result."""
        return (*self.files, *(path for paths in self.linked.values() for path in paths))

    @property
    def held(self) -> bytes:
        """The content that bears on the result and is in none of `all_files`."""
        content = (self.entry.format.name, self.entry.data) if self.entry else self.document or self.failure
        return b"" if content is None else msgspec.json.encode(content)


class Sources(Iterator[Source]):
    """Sources, made one at a time. `total` is their number, unless they come from a stream of Documents."""

    def __init__(self, runs: Iterable["_Run | Document"]) -> None:
        self._runs = runs if isinstance(runs, list) else None
        self._sources = chain.from_iterable(
            [Source(run.source, document=run)] if isinstance(run, Document) else run for run in runs
        )
        self.total = None
        if self._runs is not None:
            self.total = sum(1 if isinstance(run, Document) else run.count() for run in self._runs)

    def __next__(self) -> Source:
        return next(self._sources)

    def count_documents(self) -> int | None:
        """For progress: about how many sources `split_sources` makes of these. Scans JSON Lines files."""
        if self.total is None:
            return None
        return self.total + sum(run.count_more() for run in self._runs or () if isinstance(run, _Run))


def find_sources(
    inputs: Inputs,
    options: ReadOptions | None = None,
    *,
    skip: Iterable[Path] = (),
    classes: bool = False,
    plain_text: bool = False,
) -> Sources:
    """The sources of `inputs` in order, for `read_source`. A bad path is listed too, and fails when read.

    `skip` names files and folders to leave out. `classes` gives each source its folder's name as a class.
    `plain_text` keeps `.txt` files, for `read_text`.
    """
    items = [inputs] if isinstance(inputs, str | os.PathLike | Document) else inputs
    # With `convert scan.pdf > scan.json`, the shell has already put an output beside the input.
    skipped = set(filter(None, [*map(identity, skip), identity(_STDOUT)]))

    def runs(items: Iterable[Input]) -> Iterator[_Run | Document]:
        for is_document, run in groupby(items, key=lambda item: isinstance(item, Document)):
            if is_document:
                yield from cast(Iterator[Document], run)
            else:
                listing = Listing(map(Path, cast(Iterator[str], run)), skipped, plain_text)
                yield _Run(listing, options or ReadOptions(), classes)

    if not isinstance(items, Collection):
        items = iter(items)
        first = list(islice(items, 1))
        items = chain(first, items)
        if first and isinstance(first[0], Document):
            return Sources(runs(items))
    return Sources(list(runs(items)))


def belongs_to(path: Path, inputs: Sequence[Path]) -> bool:
    """Whether `path` is one of `inputs`, or a document's file in or beside one.

    JSON Lines that were not named are taken for the output of an earlier run.
    """
    if not head_of(path):
        return False
    if identity(path) in map(identity, inputs):
        return True
    if kind_of(path) in LONERS or path.suffix.lower() in LINES_SUFFIXES or is_predictions(head_of(path)):
        return False
    path = path.resolve()
    others = map(Path.resolve, inputs)
    return any(other in path.parents or document_key(other) == document_key(path) for other in others)


def _picture(files: _Files) -> Path | None:
    pictures = (path for path, kind in files.items() if kind in PICTURES)
    return min(pictures, key=lambda path: files[path] is not Kind.PDF, default=None)


def _first(files: _Files) -> Path:
    """The file that names a source."""
    return next(iter(files)) if len(files) == 1 else _picture(files) or min(files, key=is_label_file)


class _Run:
    """The sources of paths that were given together."""

    def __init__(self, listing: Listing, options: ReadOptions, classes: bool) -> None:
        self._listing, self._options, self._classes = listing, options, classes
        self._indexes: dict[Path, PictureIndex] = {}
        self._siblings: tuple[Path | None, list[Path]] = None, []
        if left_out := listing.left_out:
            counts = ", ".join(f"{count} {suffix}" for suffix, count in left_out.most_common(5))
            log.info("skipped files that are not documents: %d (%s)", left_out.total(), counts)
        self._links: dict[int, dict[str, tuple[Path, ...]]] = {}
        for group in listing.groups() if listing.exports and not options.isolated else ():
            if linked := self._linked(listing.path(number) for number in group if number in listing.exports):
                self._links[group[0]] = linked
        self._claimed = {
            absolute(path) for linked in self._links.values() for files in linked.values() for path in files
        }

    def count(self) -> int:
        return sum(1 for _ in self._groups()) if self._claimed else self._listing.count_groups()

    def count_more(self) -> int:
        """How many documents the files of many hold, beyond one each."""
        n_more = sum(len(linked) - 1 for linked in self._links.values())
        for number in self._listing.named(LINES_SUFFIXES):
            if number not in self._links and head_of(path := self._listing.path(number)):
                with suppress(OSError, VrduError), path.open("rb") as file:
                    self._options.check_file(path)
                    n_more += sum(not line.isspace() for line in file) - 1
        return n_more

    def __iter__(self) -> Iterator[Source]:
        for lead, given in self._groups():
            first = _first(given)
            yield Source(
                str(first),
                self._files(given),
                len(given),
                self._links.get(lead, {}),
                self._listing.class_(lead) if self._classes else None,
                is_text=self._listing.plain_text and given[first] is Kind.TEXT,
            )

    def _given(self, group: list[int]) -> _Files:
        return {self._listing.path(number): self._listing.kind(number) for number in group}

    def _groups(self) -> Iterator[tuple[int, _Files]]:
        """A picture that a file of many names is read with that file, and not by itself."""
        for group in self._listing.groups():
            given = self._given(group)
            if not self._claimed or group[0] in self._links or absolute(_first(given)) not in self._claimed:
                yield group[0], given

    def _files(self, given: _Files) -> tuple[Path, ...]:
        """The given files, then those of the same stem beside them.

        Words and labels also draw on sibling folders. A picture does not, so that `images/` means OCR.
        """
        files = {os.path.abspath(path): path for path in given}  # noqa: PTH100
        has_picture = _picture(given) is not None
        for path, kind in given.items():
            if self._options.isolated or kind in LONERS:
                continue
            home, stem = path.parent, stem_of(path.name)
            for folder in [home] if has_picture else [home, *self._siblings_of(home)]:
                for name in self._listing.children(str(folder), f"{stem}."):
                    if (folder is home and name == path.name) or stem_of(name) != stem:
                        continue
                    other = folder / name
                    if (key := os.path.abspath(other)) not in files and self._is_companion(other):  # noqa: PTH100
                        files[key] = other
        return tuple(files.values())

    def _siblings_of(self, home: Path) -> list[Path]:
        """If `home` is named for a kind of file, the folders beside it that are too."""
        if home != self._siblings[0]:
            above = Path(os.path.normpath(home / ".."))
            names = self._listing.children(str(above)) if is_kind_folder(absolute(home).name) else []
            self._siblings = home, [above / name for name in names if is_kind_folder(name)]
        return self._siblings[1]

    def _is_companion(self, path: Path) -> bool:
        head = head_of(path)
        return (
            bool(head) and kind_by(head, path.name) not in LONERS and identity(path) not in self._listing.skip
        )

    def _linked(self, exports: Iterable[Path]) -> dict[str, tuple[Path, ...]]:
        """For files of many documents, the files of each picture that they name."""
        linked: dict[str, tuple[Path, ...]] = {}
        for path in exports:
            # A fault in the file is reported when it is read.
            with suppress(VrduError):
                found = (
                    part for entry in entries(path, self._options) for part in parsed(entry, self._options)
                )
                for name in filter(None, (entry.picture for entry in found)):
                    if picture := self._named(name, path.parent):
                        linked[name] = self._files(
                            self._given_with.get(picture) or {picture: kind_of(picture)}
                        )
        return linked

    @cached_property
    def _given_with(self) -> dict[Path, _Files]:
        """Every given file with its group. It is large, and made only once a file has named a picture."""
        return {path: given for given in map(self._given, self._listing.groups()) for path in given}

    @cached_property
    def _given_pictures(self) -> PictureIndex:
        return PictureIndex(filter(None, map(_picture, self._given_with.values())))

    def _named(self, name: str, home: Path) -> Path | None:
        """`predict` records a path from the folder that it ran in; other tools record an address."""
        paths = [home / name, Path(name)] if "/" in name else [home / name]
        found = next(filter(self._is_companion, paths), None) or self._index(home).find(name, home)
        return found or next(filter(self._is_companion, [Path(name)]), None)

    def _index(self, home: Path) -> PictureIndex:
        """The pictures among the inputs, in `home`, and one folder down."""
        if home not in self._indexes:
            beside = [home / name for name in self._listing.children(str(home))]
            below = (folder / name for folder in beside for name in self._listing.children(str(folder)))
            near = (path for path in chain(beside, below) if kind_of(path) in PICTURES)
            self._indexes[home] = PictureIndex(near, self._given_pictures)
        return self._indexes[home]
