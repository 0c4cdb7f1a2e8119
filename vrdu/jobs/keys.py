"""Keys that change with everything that bears on an input's result, and with nothing else."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

import msgspec
from xxhash import xxh3_128, xxh3_128_digest

from vrdu.documents import ReadOptions, Source
from vrdu.documents.kinds import head_of
from vrdu.jobs.journal import VERSION
from vrdu.jobs.predicting import Order

_PICTURE = re.compile(rb'"image"\s*:\s*("[^"\\]*(?:\\.[^"\\]*)*")')


class Keys:
    """For the orders that differ from `model` only in their source, given to the task with `digest`."""

    def __init__(self, digest: str, model: Order) -> None:
        self._reading = model.reading
        # A job may be stopped to allow more time, and time changes no result but a failure.
        options = asdict(model.reading) | {"cache": None, "max_seconds": None}
        # A document names its pictures by absolute paths.
        folder = None if model.detail == "results" else Path.cwd()
        self._job = repr((VERSION, digest, options, model.questions, model.detail, folder))
        # Many lines of one file may name the same large PDF.
        self._hashed = lru_cache(64)(lambda path, *_: _hash(path))

    def of(self, source: Source) -> bytes:
        files = [(os.fspath(path), self._content(path)) for path in files_of(source, self._reading)]
        named = repr((self._job, source.name, source.n_given, list(source.linked), files))
        return xxh3_128_digest(named.encode() + source.held)

    def _content(self, path: Path) -> bytes | int | None:
        """A file that will be refused is not read."""
        with suppress(OSError, ValueError):
            status = path.stat()
            if not path.is_file() or _is_too_large(path, self._reading):
                return status.st_size
            return self._hashed(path, status.st_size, status.st_ctime_ns)
        return None


def files_of(source: Source, reading: ReadOptions) -> list[Path]:
    """The source's files, and the pictures that its native pages name."""
    files = list(source.all_files)
    for home, text in _json_of(source, reading):
        for name in _PICTURE.findall(text):
            with suppress(ValueError):
                files.append(home / msgspec.json.decode(name))
    return list(dict.fromkeys(files))


def _json_of(source: Source, reading: ReadOptions) -> Iterator[tuple[Path, bytes]]:
    """Searching the text costs a small part of parsing it, which is the workers' job."""
    if entry := source.entry:
        yield entry.path.parent, entry.data.encode() if isinstance(entry.data, str) else source.held
    elif source.document:
        yield Path(), source.held
    for path in source.all_files:
        with suppress(OSError):
            if head_of(path).startswith((b"{", b"[")) and not _is_too_large(path, reading):
                yield path.parent, path.read_bytes()


def _is_too_large(path: Path, reading: ReadOptions) -> bool:
    return path.stat().st_size > reading.max_megabytes * 1e6


def _hash(path: Path) -> bytes:
    with path.open("rb", buffering=0) as file:
        return hashlib.file_digest(file, xxh3_128).digest()
