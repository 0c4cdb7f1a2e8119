"""A user's own terms, vendors or products, from a CSV, TSV or xlsx sheet."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from vrdu.errors import VrduError
from vrdu.kb_service.names import spelling
from vrdu.kb_service.records import Entry

STARTER = Path(__file__).parents[1] / "starter.tsv"

_TITLES = {
    "label": "label name term vendorname suppliername productname companyname vendor supplier product",
    "id": "id qid wikidata wikidataid vendorid supplierid productid sku",
    "aliases": "aliases alias synonyms othernames alsoknownas",
    "description": "description definition gloss",
    "types": "types type category",
}
_ALIAS_SEPARATOR = re.compile(r"[|;\n]")


def read_starter() -> list[Entry]:
    return [replace(entry, source="starter") for entry in read_glossary(STARTER)]


def starter_words() -> set[str]:
    """The words of four letters or more, anywhere in the starter glossary."""
    return set(re.findall(r"[a-z]{4,}", STARTER.read_text(encoding="utf-8").lower()))


def read_glossary(path: Path) -> list[Entry]:
    """Raises VrduError. An entry with no id gets one made from its label."""
    from vrdu.records.grids import SEPARATORS, read_grids  # Slow to import, and no use to a built base.

    grids = read_grids(path)
    headers = [(header, separator) for separator, grid in grids.items() for header in _headers(grid)]
    if not headers:
        raise VrduError(
            f"{path}: is no dump, entity table or database, and as a glossary it has no 'label' or 'name' "
            "column; add a header row such as: id,label,aliases,description"
        )
    (top, columns), separator = max(headers, key=lambda each: len(each[0][1]))
    grid = grids[separator]
    entries: dict[str, tuple[int, Entry]] = {}
    for number, row in enumerate(grid[top + 1 :], top + 2):
        if not any(row) or row == grid[top]:
            continue
        if any(row[len(grid[top]) :]):
            raise VrduError(f"{path}: row {number} has more cells than the header; put quotes round its text")
        later = (line for cell in row for line in cell.splitlines()[1:])
        if separator in SEPARATORS and any(
            1 < len(line.split(separator)) == len(grid[top]) for line in later
        ):
            raise VrduError(f"{path}: row {number} runs on into the next; close its quote, or join its lines")
        entry = _entry({name: row[column] for name, column in columns.items() if column < len(row)})
        if not spelling(entry.label):
            raise VrduError(f"{path}: row {number} has no label; fill it in or remove the row")
        first_number, first = entries.setdefault(entry.id, (number, entry))
        if first != entry:
            raise VrduError(
                f"{path}: rows {first_number} and {number} are both {entry.id}; "
                "join them, or give each an id of its own"
            )
    return [entry for _, entry in entries.values()]


def _headers(grid: list[list[str]]) -> Iterator[tuple[int, dict[str, int]]]:
    """Each early row that could be the header, with the column of each part of an entry."""
    for number, row in enumerate(grid[:30]):
        # A title that holds a separator belongs to a grid split by the wrong one.
        titles = [re.sub(r"[ _-]", "", cell.casefold()) for cell in row]
        columns = {
            part: titles.index(title)
            for part, known in _TITLES.items()
            for title in reversed(known.split())
            if title in titles
        }
        if "label" in columns:
            yield number, columns


def _entry(cells: dict[str, str]) -> Entry:
    def listed(part: str) -> tuple[str, ...]:
        return tuple(filter(None, map(_tidy, _ALIAS_SEPARATOR.split(cells.get(part, "")))))

    label = _tidy(cells.get("label", ""))
    entry_id = cells.get("id") or "user:" + re.sub(r"[^\w+#&]+", "_", label.casefold()).strip("_")
    description = _tidy(cells.get("description", ""))
    return Entry(entry_id, label, description, listed("aliases"), listed("types"), source="glossary")


def _tidy(text: str) -> str:
    return " ".join(text.split())
