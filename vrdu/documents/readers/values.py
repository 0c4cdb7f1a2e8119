"""A JSON of typed values beside a document, such as SROIE's `key` files."""

from typing import Any

from vrdu.documents.labels import Labels
from vrdu.errors import VrduError


def read(data: dict[str, Any]) -> Labels:
    """Plain values are fields, and a list of objects holds the line items."""
    tables = {
        name: value
        for name, value in data.items()
        if isinstance(value, list) and all(isinstance(item, dict) for item in value)
    }
    rows = tuple(read_record(item) for table in tables.values() for item in table)
    fields = read_record({name: value for name, value in data.items() if name not in tables})
    return Labels(fields=fields, rows=rows if tables else None)


def read_record(record: dict[str, Any], prefix: str = "") -> dict[str, str | None]:
    """Values as text. An empty one is unknown and left out; `{"a": {"b": 1}}` gives the field `a.b`."""
    fields: dict[str, str | None] = {}
    for key, value in record.items():
        name = prefix + key
        if isinstance(value, list) and all(isinstance(line, str) for line in value):
            value = " ".join(value)
        if isinstance(value, dict):
            fields |= read_record(value, f"{name}.")
        elif isinstance(value, list):
            raise VrduError(f"is in no known format, and {name!r} is no typed value; give text or a number")
        elif value is None:
            fields[name] = None
        elif str(value).strip():
            fields[name] = str(value)
    return fields
