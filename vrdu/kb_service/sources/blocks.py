"""Any source as a stream of blocks that can be decoded apart, on any core."""

import bz2
import codecs
import os
import sys
import tarfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol, cast

import msgspec
from isal import igzip, isal_zlib

from vrdu.batching import batched
from vrdu.errors import VrduError
from vrdu.kb_service.records import Entry
from vrdu.kb_service.sources import entity_linker
from vrdu.kb_service.sources.glossary import read_glossary
from vrdu.kb_service.sources.wikidata import EntityReader

BLOCK_BYTES = 2 << 20
BLOCK_ENTRIES = 10_000
STDIN = "-"


class QwikidataEntity(Protocol):
    _entity_dict: Any


Source = str | os.PathLike[str] | Iterable[Entry | QwikidataEntity]


class Block(NamedTuple):
    """Whole lines of JSON, or a list of entries as MessagePack. `done` and `total` are for a progress bar."""

    data: bytes
    is_json: bool
    done: int
    total: int | None = None

    def entries(self, reader: EntityReader) -> Iterable[Entry]:
        if self.is_json:
            return reader.read_lines(self.data)
        return msgspec.msgpack.decode(self.data, type=list[Entry])


def read_blocks(source: Source, reader: EntityReader, scratch: Path) -> Iterator[Block]:
    """The kind of a file is told by its content. The same content always gives the same blocks."""
    if not isinstance(source, str | os.PathLike):
        # qwikidata's own getters miss `mul` labels, so its raw record is read instead.
        entries = (
            each if isinstance(each, Entry) else reader.read(msgspec.json.encode(each._entity_dict))
            for each in source
        )
        yield from _batches(filter(None, entries))
        return
    path = Path(source)
    with _explained(), nullcontext(sys.stdin.buffer) if str(source) == STDIN else path.open("rb") as raw:
        file = _decompressed(raw)
        head = file.read(4096).removeprefix(codecs.BOM_UTF8)
        if head.lstrip()[:1] in (b"[", b"{"):
            yield from _json_blocks(head, file, raw)
        elif not head.strip():
            raise VrduError("is empty; check the download or the command that feeds it")
        elif str(source) == STDIN or not raw.seekable():
            raise VrduError("is no dump or entity table; give a glossary or database by its path")
        elif head.startswith(b"SQLite format 3\0"):
            yield from _batches(entity_linker.read_database(path))
        elif head[257:262] == b"ustar":
            yield from _batches(entity_linker.read_archive(path, scratch))
        else:
            yield from _batches(read_glossary(path))


def _decompressed(raw: Any) -> IO[bytes]:
    magic = raw.peek(3)[:3]
    if magic.startswith(b"\x1f\x8b"):
        return cast(IO[bytes], igzip.open(raw))
    return bz2.open(raw) if magic == b"BZh" else raw


def _json_blocks(head: bytes, file: IO[bytes], raw: IO[bytes]) -> Iterator[Block]:
    is_dump = head.lstrip().startswith(b"[")
    size = os.fstat(raw.fileno()).st_size if raw.seekable() else None
    done, last = 0, b""
    while data := b"".join((head, file.read(BLOCK_BYTES), file.readline(64 * BLOCK_BYTES))):
        head, last = b"", data[-4096:].rstrip() or last
        done = raw.tell() if size else done + len(data)
        yield Block(data, True, done, size)
    if is_dump and not last.endswith(b"]"):
        raise VrduError("is cut off: the dump has no closing ']'; download it again")


def _batches(entries: Iterable[Entry]) -> Iterator[Block]:
    done = 0
    for batch in batched(entries, lambda entry: 1, BLOCK_ENTRIES):
        done += len(batch)
        yield Block(msgspec.msgpack.encode(batch), False, done)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, isal_zlib.error, tarfile.TarError) as error:  # type: ignore[misc]
        if cause := getattr(error, "strerror", None):
            raise VrduError(f"cannot be read ({cause}); check the path") from error
        raise VrduError(f"is cut off or damaged ({error}); download it again") from error
