"""From the paths that users give to documents."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from vrdu.documents.checks import checked
from vrdu.documents.model import Document, Failure
from vrdu.documents.readers import cord, funsd
from vrdu.errors import VrduError

Input = str | os.PathLike[str] | Document
Inputs = Input | Iterable[Input]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    password: str | None = None


def read(path: str | os.PathLike[str], options: ReadOptions | None = None) -> Document:
    """The one document in the file at `path`. Raises VrduError."""
    try:
        data = msgspec.json.decode(Path(path).read_bytes())
        if "form" in data:
            document = funsd.read(data, Path(path))
        elif "label_entities" in data:
            document = cord.read_cord_r(data, Path(path))
        else:
            document = msgspec.convert(data, Document)
    except (OSError, msgspec.DecodeError) as error:
        raise VrduError(f"{path}: {error}") from error
    return checked(replace(document, source=str(path)))


def read_all(
    inputs: Inputs, options: ReadOptions | None = None, *, skip: Iterable[Path] = ()
) -> Iterator[Document | Failure]:
    """Every document in `inputs`, lazily and in order, with a Failure in place of each bad one."""
    for item in [inputs] if isinstance(inputs, Input.__args__[::2] + (os.PathLike,)) else inputs:
        if isinstance(item, Document):
            yield checked(item)
            continue
        for path in sorted(Path(item).rglob("*.json")) if Path(item).is_dir() else [Path(item)]:
            try:
                yield read(path, options)
            except VrduError as error:
                yield Failure(str(path), str(error))
