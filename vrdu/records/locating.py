"""From typed values to the words that may be meant, for training without boxes."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from vrdu.documents import Document, Entity
from vrdu.records.matching import Finder, Match
from vrdu.records.text import Layout

Status = Literal["found", "not found", "absent", "unknown"]
Row = dict[str, str | None]

ROW_REACH = 2.5
"""A row's cells lie within this many text heights of one another; a phrase may lie three times as far."""


class Target(Struct, frozen=True):
    """What is known of one field, cell or entity. If it is found, one of `places` is it.

    `row` is set for a cell. `value` is what was typed, and None for an entity labelled by its words.
    """

    label: str
    status: Status
    places: tuple[Entity, ...] = ()
    value: str | None = None
    row: int | None = None


def locate(documents: Sequence[Document]) -> list[list[Target]]:
    """Each document's targets, with at least one for every label in the set.

    Only where all of a label's targets are found or absent is the rest of the page known not to hold it.
    """
    fields = dict.fromkeys(name for document in documents for name in document.fields or ())
    columns = {
        name: column_label(name, fields) for each in documents for row in each.rows or () for name in row
    }
    typed = fields | dict.fromkeys(columns.values())
    labels = typed | dict.fromkeys(
        entity.label for document in documents for entity in document.entities or ()
    )
    located = []
    for document in documents:
        rows = [{columns[name]: value for name, value in row.items()} for row in document.rows or ()]
        targets = _targets(document, rows, list(columns.values()))
        for label in labels:
            if all(target.label != label for target in targets):
                # A document that lists its fields says nothing of one that was added since.
                listed = document.fields is not None and label in typed
                no_items = document.rows == () and label in columns.values()
                empty = no_items or (document.entities is not None and not listed)
                targets.append(Target(label, "absent" if empty else "unknown"))
        located.append(targets)
    return located


def column_label(column: str, fields: Iterable[str]) -> str:
    """A column that is named like a field needs a label of its own."""
    return f"item {column}" if column in fields else column


def count_statuses(located: Iterable[Iterable[Target]]) -> dict[str, dict[Status, int]]:
    """For each label, how many of its values were found, not found, absent and unknown."""
    counts: dict[str, dict[Status, int]] = defaultdict(lambda: dict.fromkeys(get_args(Status), 0))
    for target in (target for targets in located for target in targets):
        counts[target.label][target.status] += 1
    return dict(counts)


def _targets(document: Document, rows: list[Row], columns: list[str]) -> list[Target]:
    finder = Finder(Layout(document))
    marked: dict[tuple[str, int | None], list[Target]] = defaultdict(list)
    for entity in document.entities or ():
        marked[entity.label, entity.row].append(Target(entity.label, "found", (entity,), row=entity.row))
    cells = _cells(finder, rows, columns)
    in_table = {word for cell in cells if len(cell.places) == 1 for word in cell.places[0].words}
    fields = []
    for label, value in (document.fields or {}).items():
        best = _best(finder.find(value or ""))
        fields.append(_target(label, value, [m for m in best if in_table.isdisjoint(m.place.words)] or best))

    def agrees(typed: Target) -> bool:
        """Marked words say more than a typed value, unless the value was corrected to something else."""
        words = {word for each in marked[typed.label, typed.row] for word in each.places[0].words}
        overlaps = [not words.isdisjoint(match.place.words) for match in finder.find(typed.value or "")]
        return not words or (typed.status != "absent" and (not overlaps or any(overlaps)))

    # Typed rows need not be in the order of marked ones, so one disagreement sets all marked cells aside.
    stale = [] if all(map(agrees, cells)) else [key for key in marked if key[1] is not None]
    for key in stale + [(typed.label, None) for typed in fields if not agrees(typed)]:
        del marked[key]
    targets = []
    for typed in *fields, *cells:
        own = marked.pop((typed.label, typed.row), [])
        targets += [replace(own[0], value=typed.value)] if len(own) == 1 else own or [typed]
    return [*targets, *(target for own in marked.values() for target in own)]


def _target(label: str, value: str | None, matches: Sequence[Match], row: int | None = None) -> Target:
    if value is None or not value.strip():
        return Target(label, "absent" if value is None else "unknown", row=row)
    places = sorted((replace(match.place, label=label, row=row) for match in matches), key=lambda p: p.words)
    return Target(label, "found" if places else "not found", tuple(places), value, row)


def _best(matches: Sequence[Match]) -> list[Match]:
    least = min((match.cost for match in matches), default=0)
    return [match for match in matches if match.cost < least + 0.01]


def _cells(finder: Finder, rows: list[Row], columns: list[str]) -> list[Target]:
    """Give each row the spot where most of its cells stand together, the best supported row first."""
    layout = finder.layout
    options = [{label: finder.find(value) for label, value in row.items() if value} for row in rows]
    queue = [
        (-float(len(cells)), number, match.place.words)
        for number, cells in enumerate(options)
        for matches in sorted(cells.values(), key=len)
        for match in matches
        if len(matches) <= 3 * min(len(each) for each in cells.values() if each)
    ]
    heapq.heapify(queue)
    settled: dict[int, dict[str, list[Match]]] = {}
    taken: set[int] = set()
    while queue:
        hope, number, anchor = heapq.heappop(queue)
        if number in settled or not taken.isdisjoint(anchor):
            continue
        support, near = _gather(layout, options[number], anchor, taken)
        if support < -hope:
            heapq.heappush(queue, (-support, number, anchor))
        else:
            settled[number] = near
            taken.update(word for matches in near.values() for match in matches for word in match.place.words)
    _drop_borrowed(layout, list(settled.values()))
    _settle_columns(layout, list(settled.values()))
    return [
        _target(label, row.get(label, ""), settled.get(number, {}).get(label, ()), number)
        for number, row in enumerate(rows)
        for label in columns
    ]


def _gather(
    layout: Layout, options: dict[str, list[Match]], anchor: tuple[int, ...], taken: set[int]
) -> tuple[float, dict[str, list[Match]]]:
    """The free places of each cell that are nearest to `anchor`, and how well they support it."""
    page, height = layout.page(anchor[0]), layout.height(anchor)
    _, top, _, bottom = layout.box(anchor)
    support, near, own = 0.0, {}, set[int]()
    # Long cells choose first, so that a quantity is not taken from inside its description.
    for label in sorted(
        options, key=lambda name: -max((len(m.place.words) for m in options[name]), default=0)
    ):
        scored = []
        for cost, place in options[label]:
            if layout.page(place.words[0]) == page and taken.isdisjoint(place.words):
                box = layout.box(place.words)
                apart = max(max(top, box[1]) - min(bottom, box[3]) + 0.4 * height, 0) / height
                if apart <= ROW_REACH * (3 if len(place.words) > 2 else 1):
                    slips = (cost - options[label][0].cost) / len(place.words)
                    scored.append(
                        Match(round(2 * apart) / 2 + slips + 3 * (not own.isdisjoint(place.words)), place)
                    )
        near[label] = best = _best(scored)
        support += 1 / (1 + best[0].cost) if best else 0
        if len(best) == 1:
            own.update(best[0].place.words)
    return support, near


def _drop_borrowed(layout: Layout, rows: list[dict[str, list[Match]]]) -> None:
    """A cell that the OCR lost is not found, though the next row may print the same value."""
    band_of = layout.band_of
    cells = [Counter(band_of[each[0].place.words[0]] for each in row.values() if each) for row in rows]
    most: Counter[int] = Counter()
    for counts in cells:
        most |= counts
    for row, counts in zip(rows, cells, strict=True):
        for matches in row.values():
            band = band_of[matches[0].place.words[0]] if matches else -1
            if counts[band] == 1 < most[band] and len(counts) > 1:
                matches.clear()


def _settle_columns(layout: Layout, rows: list[dict[str, list[Match]]]) -> None:
    """Where a row prints one value twice, as price and as amount, the other rows tell which is which."""
    sure = defaultdict(list)
    for label, matches in (cell for row in rows for cell in row.items()):
        if len(matches) == 1:
            sure[label].append(layout.box(matches[0].place.words))
    for row in rows:
        for label, matches in row.items():
            votes: Counter[Match] = Counter()
            for match in matches if len(matches) > 1 else ():
                left, _, right, _ = layout.box(match.place.words)
                votes[match] = sum(box[0] < right and left < box[2] for box in sure[label])
            row[label] = [match for match in votes if votes[match] == max(votes.values())] or matches
