"""Which files make up which document. Lists folders and peeks into files, but runs no OCR."""

import logging
import os
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby, islice, takewhile
from pathlib import Path

from vrdu.documents.formats import entries
from vrdu.documents.kinds import IMAGE_SUFFIXES, LINES_SUFFIXES, Kind, head_of, kind_of
from vrdu.documents.model import Document
from vrdu.documents.options import ReadOptions
from vrdu.errors import VrduError

log = logging.getLogger(__name__)

Input = str | os.PathLike[str] | Document
Inputs = Input | Iterable[Input]

# Folders named for a kind of file, as in FUNSD's annotations/ and images/. Only these share documents.
_KIND_FOLDER = re.compile(
    r"(annotation|image|img|json|key|label|pdf|scan|value)s?|box(es)?|entities|h?ocr|alto", re.IGNORECASE
)
# The parts of a name that are not its stem, as in Azure's form.pdf.ocr.json.
_INNER_SUFFIXES = re.compile(
    rf"(\.(pdf|h?ocr|alto|labels?|values|(\w+-)?annotations?)|{'|'.join(map(re.escape, IMAGE_SUFFIXES))})+$",
    re.IGNORECASE,
)
_MAY_NAME_PICTURES = re.compile(rb'"(documents|annotations|predictions|from_name|questionId|transcription)"')
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")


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
    skipped = {path.resolve() for path in map(Path, skip)}
    for is_document, run in groupby(items, key=lambda item: isinstance(item, Document)):
        listing = _Listing(options or ReadOptions(), skipped, classes, plain_text)
        for item in run:
            if isinstance(item, Document):
                yield Source(item.source, document=item)
            else:
                listing.add(Path(item))
        if not is_document:
            yield from listing.sources()


def belongs_to(path: Path, inputs: Sequence[Path]) -> bool:
    """Whether `path` is one of `inputs`, or a document's file in or beside one.

    JSON Lines that were not named are taken for the output of an earlier run.
    """
    if not path.is_file():
        return False
    if any(other.exists() and path.samefile(other) for other in inputs):
        return True
    if kind_of(path) in (None, Kind.TEXT) or path.suffix.lower() in LINES_SUFFIXES:
        return False
    path = path.resolve()
    return any(other in path.parents or _key(other) == _key(path) for other in map(Path.resolve, inputs))


def _stem(name: str) -> str:
    return _INNER_SUFFIXES.sub("", name.rpartition(".")[0] or name)


def _key(path: Path) -> tuple[str, ...]:
    """What the files of one document have in common."""
    *folders, name = os.path.normpath(path.absolute()).split(os.sep)  # noqa: PTH206
    for depth in (1, 2):
        if len(folders) > depth and _KIND_FOLDER.fullmatch(folders[-depth]):
            del folders[-depth]
            break
    return *folders, _stem(name)


def _is_picture(kind: Kind | None) -> bool:
    return kind is not None and kind.is_picture


@dataclass(slots=True, eq=False)
class _Group:
    given: dict[Path, Kind | None]
    class_: str | None

    @property
    def picture(self) -> Path | None:
        pictures = (path for path, kind in self.given.items() if _is_picture(kind))
        return min(pictures, key=lambda path: self.given[path] is not Kind.PDF, default=None)

    def takes(self, path: Path, kind: Kind | None) -> bool:
        """Pictures in different folders are different documents, and so is a file given twice."""
        picture = self.picture if _is_picture(kind) else None
        return path not in self.given and (picture is None or picture.parent == path.parent)


class _Listing:
    def __init__(self, options: ReadOptions, skip: set[Path], classes: bool, plain_text: bool) -> None:
        self.options, self.skip, self.classes, self.plain_text = options, skip, classes, plain_text
        self.groups: list[_Group] = []
        self.by_key: dict[tuple[str, ...], _Group] = {}
        self.names: dict[Path, list[str]] = {}
        self.left_out: list[Path] = []

    def add(self, path: Path) -> None:
        if not os.path.isdir(path):  # noqa: PTH112  (Path.is_dir raises on a name that is too long)
            folder = (
                name for name in reversed(path.absolute().parts[:-1]) if not _KIND_FOLDER.fullmatch(name)
            )
            self._join(path, kind_of(path), next(folder, None))
            return
        found = []
        for file in self._walk(path, set()):
            kind = kind_of(file)
            if (kind and (kind is not Kind.TEXT or self.plain_text)) or file.is_dir():
                found.append((file, kind))
            else:
                self.left_out.append(file)
        for (file, kind), class_ in zip(found, _classes(path, [file for file, _ in found]), strict=True):
            self._join(file, kind, class_)
        if not found:
            self._join(path, None, None)

    def sources(self) -> Iterator[Source]:
        links = {group: linked for group in self.groups if (linked := self._linked(group))}
        claimed = {_key(files[0]) for linked in links.values() for files in linked.values()}
        if self.left_out:
            suffixes = Counter(path.suffix.lower() or "no suffix" for path in self.left_out).most_common(5)
            counts = ", ".join(f"{count} {suffix}" for suffix, count in suffixes)
            log.info("skipped %d of the files as not documents (%s)", len(self.left_out), counts)
        for group in self.groups:
            first = group.picture or next(iter(group.given))
            if group in links or not claimed or _key(first) not in claimed:
                is_text = self.plain_text and group.given[first] is Kind.TEXT
                class_ = group.class_ if self.classes else None
                files = self._files(group)
                yield Source(str(first), files, len(group.given), links.get(group, {}), class_, is_text)

    def _walk(self, folder: Path, parents: set[Path]) -> Iterator[Path]:
        """A folder that cannot be listed is yielded itself, so that it is reported."""
        real = folder.resolve()
        if real in parents:
            return
        if not os.access(folder, os.R_OK | os.X_OK):
            yield folder
        for name in self._list(folder):
            path = folder / name
            if real / name not in self.skip:
                yield from self._walk(path, parents | {real}) if path.is_dir() else [path]

    def _list(self, folder: Path) -> list[str]:
        if folder not in self.names:
            self.names[folder] = []
            with suppress(OSError):
                names = os.listdir(folder)  # noqa: PTH208
                self.names[folder] = sorted(n for n in names if not n.startswith((".", "~$", "__MACOSX")))
        return self.names[folder]

    def _join(self, path: Path, kind: Kind | None, class_: str | None) -> None:
        shares = kind not in (None, Kind.TEXT) and os.path.exists(path)  # noqa: PTH110
        group = self.by_key.get(_key(path)) if shares else None
        if group is None or not group.takes(path, kind):
            group = _Group({}, class_)
            self.groups.append(group)
            if shares:
                self.by_key[_key(path)] = group
        group.given[path] = kind

    def _files(self, group: _Group) -> tuple[Path, ...]:
        """The given files, then those of the same stem beside them.

        Words and labels also draw on sibling folders. A picture does not, so that `images/` means OCR.
        """
        files = {path.absolute(): path for path in group.given}
        for path, kind in group.given.items():
            if self.options.isolated or kind in (None, Kind.TEXT) or not os.path.exists(path):  # noqa: PTH110
                continue
            folders, stem = [path.parent], _stem(path.name)
            if group.picture is None and _KIND_FOLDER.fullmatch(path.absolute().parent.name):
                above = Path(os.path.normpath(path.parent / ".."))
                folders += [above / name for name in self._list(above) if _KIND_FOLDER.fullmatch(name)]
            for folder in folders:
                names = self._list(folder)
                later = (names[index] for index in range(bisect_left(names, stem), len(names)))
                for name in takewhile(lambda name, stem=stem: name.startswith(stem), later):  # type: ignore[misc]
                    other = folder / name
                    if _stem(name) == stem and other.absolute() not in files and self._is_companion(other):
                        files[other.absolute()] = other
        return tuple(files.values())

    def _is_companion(self, path: Path) -> bool:
        return path.is_file() and kind_of(path) not in (None, Kind.TEXT) and path.resolve() not in self.skip

    def _linked(self, group: _Group) -> dict[str, tuple[Path, ...]]:
        """For a file of many documents, the files of each picture that it names.

        They are looked for among the inputs, beside the file, and one folder down. No address is fetched.
        """
        linked: dict[str, tuple[Path, ...]] = {}
        for path, kind in group.given.items():
            if self.options.isolated or _is_picture(kind) or not _MAY_NAME_PICTURES.search(head_of(path)):
                continue
            names: list[str] = []
            with suppress(VrduError):
                names = [entry.picture for entry in entries(path, self.options) if entry.picture]
            if not names:
                continue
            beside = [path.parent / name for name in self._list(path.parent)]
            below = (folder / name for folder in beside for name in self._list(folder))
            given = (picture for other in self.groups if (picture := other.picture))
            by_name: dict[str, dict[Path, Path]] = {}
            for file in (*beside, *below, *given):
                by_name.setdefault(file.name, {})[file.absolute()] = file
            for name in names:
                if (file := _best_match(name, by_name, path.parent)) and _is_picture(kind := kind_of(file)):
                    known = self.by_key.get(_key(file))
                    linked[name] = self._files(
                        known if known and file in known.given else _Group({file: kind}, None)
                    )
        return linked


def _best_match(name: str, by_name: dict[str, dict[Path, Path]], home: Path) -> Path | None:
    """The file whose path ends most like `name`, or is nearest to `home`. None if two are equally good."""
    *folders, last = re.split(r"[/\\]", name)
    files = by_name.get(last) or by_name.get(_UPLOAD_PREFIX.sub("", last)) or {}

    def fit(file: Path) -> tuple[int, int]:
        shared = os.path.commonprefix([folders[::-1], list(file.parent.parts[::-1])])
        return len(shared), len(os.path.commonprefix([home.absolute().parts, file.parts]))

    ranked = list(islice(sorted(files, key=fit, reverse=True), 2))
    return files[ranked[0]] if len({fit(file) for file in ranked}) == len(ranked) > 0 else None


def _classes(root: Path, files: list[Path]) -> list[str | None]:
    """The folder under `root` that each file lies in; `root` itself if it has no such folders."""
    below = [file.parts[len(root.parts) : -1] for file in files]
    names = [next((name for name in folders if not _KIND_FOLDER.fullmatch(name)), None) for folders in below]
    if not any(names):
        return [root.resolve().name] * len(files)
    return [name or next(iter(folders), None) for name, folders in zip(names, below, strict=True)]
