"""JSON Lines, or one JSON list."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from vrdu.files import replacing
from vrdu.records.review import Entry

Add = Callable[[Entry], None]


@contextmanager
def write_json(path: Path) -> Iterator[Add]:
    with json_records(path) as append:
        yield lambda entry: append(entry.result)


@contextmanager
def json_records(path: Path) -> Iterator[Callable[[object], None]]:
    as_list = path.suffix.lower() == ".json"
    with replacing(path) as draft, draft.open("wb") as file:

        def append(record: object) -> None:
            comma = b"," * (as_list and file.tell() > 1)
            file.write(comma + msgspec.json.encode(record) + b"\n")

        file.write(b"[" * as_list)
        yield append
        file.write(b"]\n" * as_list)
