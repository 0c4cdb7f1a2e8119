"""From a source to its documents."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from msgspec.structs import replace

from vrdu.documents.assembly import assemble
from vrdu.documents.checks import checked
from vrdu.documents.formats import NATIVE, Entry, blamed, entries, explained, parsed
from vrdu.documents.kinds import PICTURES, head_of, kind_of
from vrdu.documents.model import Document, Failure
from vrdu.documents.naming import LINES_SUFFIXES, class_of
from vrdu.documents.options import ReadOptions
from vrdu.documents.sources import Source
from vrdu.errors import VrduError

log = logging.getLogger(__name__)

_MANY = re.compile(
    rb'\[\s*\{|\{[^\n]*\}\s*\n\s*\{|\{.{0,200}?"(data|documents)"\s*:\s*\[|[^\t\n]+\t\[', re.DOTALL
)
"""How a list, JSON Lines, a data set and PPOCRLabel's file begin."""
_LARGE = 1_000_000
"""A file of more bytes is looked into for many documents, whatever its name and first bytes say."""


def read_source(source: Source, options: ReadOptions | None = None) -> Iterator[Document | Failure]:
    """The documents of one source: one, unless it is a file of many. Bad input is a Failure, not raised."""
    options = options or ReadOptions()
    try:
        if source.failure is not None:
            yield source.failure
        elif source.document is not None:
            with blamed(source.name or "a document"):
                yield checked(source.document, options)
        elif source.entry is not None:
            yield from _read_members(source.entry, source, options)
        else:
            pictures = _pictures(source.files)
            for part in _parts(source, pictures, options):
                if isinstance(part, Entry):
                    yield from _read_members(part, source, options)
                else:
                    yield _read_own(part, source, pictures, options)
    except VrduError as error:
        yield _failure(source, error)


def split_sources(sources: Iterable[Source], options: ReadOptions | None = None) -> Iterator[Source]:
    """`sources` with each file of many documents as one source a document, so that they can be shared out.

    Reading these gives what reading `sources` gives. JSON Lines are streamed, and other sources are not read.
    """
    for source in sources:
        if source.linked or any(map(_may_hold_many, source.files[: source.n_given])):
            yield from _split(source, options or ReadOptions())
        else:
            yield source


def read_text(path: str | os.PathLike[str], options: ReadOptions | None = None) -> str:
    """A plain text file, with its line ends as they are. Raises VrduError."""
    with blamed(path), explained("text"):
        (options or ReadOptions()).check_file(Path(path))
        return Path(path).read_bytes().decode("utf-8-sig")


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _entries(path: Path, options: ReadOptions) -> Iterator[Entry]:
    with blamed(path):
        yield from entries(path, options)


def _pictures(files: Iterable[Path]) -> list[Path]:
    return [path for path in files if kind_of(path) in PICTURES]


def _failure(source: Source, error: VrduError) -> Failure:
    return Failure(_printable(source.name), _printable(str(error)))


def _may_hold_many(path: Path) -> bool:
    head = head_of(path)
    try:
        return bool(head) and (
            path.suffix.lower() in LINES_SUFFIXES
            or bool(_MANY.match(head))
            or (head.startswith(b"{") and path.stat().st_size > _LARGE)
        )
    except OSError:
        return False


def _split(source: Source, options: ReadOptions) -> Iterator[Source]:
    if not source.files or source.is_text:
        yield source
        return
    pictures, is_split = _pictures(source.files), False
    try:
        for part in _parts(source, pictures, options):
            if isinstance(part, Entry):
                is_split = True
                # Only a parsed line says which picture it needs.
                for entry in parsed(part, options) if source.linked else [part]:
                    linked = {name: source.linked[name] for name in [entry.picture] if name in source.linked}
                    name = _member_name(entry, source)
                    yield Source(name, linked=linked, class_=source.class_, entry=entry)
            elif is_split:
                yield Source(source.name, document=_read_own(part, source, pictures, options))
            else:
                yield source
    except VrduError as error:
        yield Source(source.name, failure=_failure(source, error))


def _parts(source: Source, pictures: list[Path], options: ReadOptions) -> Iterator[Entry | list[Entry]]:
    """Each entry of a file of many; then, in a list, those of the source's own document, if it has one."""
    if _printable(source.name) != source.name:
        raise VrduError(f"{source.name}: its name is not valid Unicode; rename it")
    given = source.files[: source.n_given]
    own: list[Entry] = []
    n_collections = 0
    for path in (path for path in source.files if path not in pictures):
        stream = _entries(path, options)
        head = list(islice(stream, 2))
        is_alone = len(head) == 1 and len(source.files) > 1 and head[0].picture not in source.linked
        if is_alone or (len(head) == 1 and head[0].name is None):
            own += head
        elif path in given:
            n_collections += 1
            yield from chain(head, stream)
    linked = {path for files in source.linked.values() for path in files}
    if not n_collections or ({entry.path for entry in own} | set(pictures)) & set(given) - linked:
        yield own


def _read_own(own: list[Entry], source: Source, pictures: list[Path], options: ReadOptions) -> Document:
    given = source.files[: source.n_given]
    for path in pictures:
        if path in given and str(path) != source.name:
            log.warning("skipped %s, which shares its stem with %s", path, source.name)
    own.sort(key=lambda entry: (entry.path not in given, entry.format != NATIVE))
    picture = min(pictures, key=lambda path: str(path) != source.name, default=None)
    document = assemble(source.name, own, picture, options)
    is_converted = Path(source.name).suffix.lower() in LINES_SUFFIXES
    return _classed(document, source.name, source.class_, is_converted)


def _member_name(entry: Entry, source: Source) -> str:
    files = source.linked.get(entry.picture or "", ())
    return str((_pictures(files) or files)[0]) if files else f"{entry.path}#{entry.name}"


def _read_members(entry: Entry, source: Source, options: ReadOptions) -> Iterator[Document | Failure]:
    return (_read_member(member, source, options) for member in parsed(entry, options))


def _read_member(entry: Entry, source: Source, options: ReadOptions) -> Document | Failure:
    """One document of a file of many."""
    files = source.linked.get(entry.picture or "", ())
    pictures, name = _pictures(files), _member_name(entry, source)
    try:
        others = (path for path in files if path not in pictures and path != entry.path)
        beside = [other for path in others for other in _entries(path, options) if other.name is None]
        document = assemble(name, [entry, *beside], next(iter(pictures), None), options)
        return _classed(document, str(entry.path), source.class_, entry.format == NATIVE)
    except VrduError as error:
        return Failure(name, str(error))


def _classed(document: Document, file: str, class_: str | None, is_converted: bool) -> Document:
    """Converted documents have left their folders, but still name them."""
    if class_ is None or document.class_ is not None:
        return document
    moved = is_converted and not document.source.startswith(file)
    return replace(document, class_=class_of(Path(document.source)) if moved else class_)
