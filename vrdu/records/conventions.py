"""How the tuning documents and their labeller write values. This is stored in the task file."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, TypeVar, get_args

from msgspec import Struct
from msgspec.structs import replace

from vrdu.documents import Document, Entity
from vrdu.errors import UsageError
from vrdu.records.amounts import DecimalMark, PrintedAmount, find_amounts, whole_amount
from vrdu.records.dates import DateOrder, find_dates, whole_date
from vrdu.records.locating import Target
from vrdu.records.text import Layout

Kind = Literal["text", "code", "date", "amount"]
Vote = TypeVar("Vote")

STRAY = ",;:*|"
"""Punctuation that is trimmed from the ends of a value unless the tuning labels kept it."""
KEY = re.compile(r"(?:[^\W\d_][\w.'/-]*)?(?P<mark>[:：#])+(?!//)(?=.*\w)|[^\W\d_]+(?P<dot>\.)(?=\d)")
"""A key glued to the front of a value."""
PAIR_LABELS = (("question", "answer"), ("key", "value"))


class Style(Struct, frozen=True, omit_defaults=True):
    """One label's habits. A `code` is one word with digits in it, and stays text.

    `role` says whether it occurs once in a document, once in a row, or freely. `key_marks` may end a key
    that is glued to the value; with `key_letters` the key may need no mark. `currency` lists where
    a currency sign is part of the text.
    """

    kind: Kind = "text"
    role: Literal["field", "column", "entity"] = "field"
    trim_start: str = STRAY
    trim_end: str = STRAY
    key_marks: str = ":：#"
    key_letters: bool = False
    currency: tuple[Literal["glued", "apart"], ...] = ()


class Conventions(Struct, frozen=True, kw_only=True):
    """`given` names the settings that the user chose, which no document overrules."""

    version: int = 1
    styles: dict[str, Style] = {}
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    given: tuple[str, ...] = ()
    pair_labels: tuple[tuple[str, str], ...] = ()

    @property
    def fields(self) -> list[str]:
        return [label for label, style in self.styles.items() if style.role == "field"]

    @property
    def columns(self) -> list[str]:
        return [label for label, style in self.styles.items() if style.role == "column"]

    def overridden(self, *, date_order: str | None = None, decimal: str | None = None) -> "Conventions":
        """These conventions with the user's own choices. Raises UsageError for an unknown one."""
        chosen = {}
        if date_order is not None:
            chosen["date_order"] = date_order.lower()
            if chosen["date_order"] not in get_args(DateOrder):
                raise UsageError(f"--date-order is {date_order!r}; give dmy, mdy or ymd")
        if decimal is not None:
            chosen["decimal"] = {"point": ".", "dot": ".", "comma": ","}.get(decimal.lower(), decimal)
            if chosen["decimal"] not in get_args(DecimalMark):
                raise UsageError(f"--decimal is {decimal!r}; give . or , (or point or comma)")
        return replace(self, given=tuple(sorted({*self.given, *chosen})), **chosen)


class _Example(NamedTuple):
    layout: Layout
    place: Entity
    printed: str
    typed: str


def learn_conventions(documents: Sequence[Document], located: Sequence[Sequence[Target]]) -> Conventions:
    """`located` is what `locate` returns for `documents`."""
    examples: dict[str, list[_Example]] = defaultdict(list)
    columns, repeats, seen = set(), Counter[str](), Counter[str]()
    for document, targets in zip(documents, located, strict=True):
        layout = Layout(document)
        for target in targets:
            places = [place for place in target.places if layout.text(place)]
            examples[target.label] += [
                _Example(layout, place, layout.text(place), target.value or layout.text(place))
                for place in places
            ]
        columns |= {target.label for target in targets if target.row is not None}
        counts = Counter(target.label for target in targets if target.places)
        seen.update(counts.keys())
        repeats.update(label for label, count in counts.items() if count > 1)
    pair_labels = _pair_labels(documents, examples)
    styles = {}
    for label, own in examples.items():
        free = 2 * repeats[label] > seen[label] or any(label in pair for pair in pair_labels)
        styles[label] = replace(
            _style(own), role="column" if label in columns else "entity" if free else "field"
        )

    def of_kind(kind: Kind) -> list[_Example]:
        return [each for label, style in styles.items() if style.kind == kind for each in examples[label]]

    # The sheet may put day and month in another order than the pages do.
    typed_order = agreed(day.order for each in of_kind("date") if (day := whole_date(each.typed)))
    return Conventions(
        styles=styles,
        date_order=agreed(_date_order(each, typed_order) for each in of_kind("date")),
        decimal=agreed(map(_decimal, of_kind("amount"))),
        pair_labels=pair_labels,
    )


def agreed(votes: Iterable[Vote | None]) -> Vote | None:
    """What nine in ten of those who vote say. A mixed set teaches no convention."""
    counts = Counter(vote for vote in votes if vote is not None)
    return next((vote for vote, count in counts.items() if count >= 0.9 * counts.total()), None)


def currency_place(text: str, amount: PrintedAmount) -> Literal["glued", "apart"]:
    return (
        "apart"
        if text[slice(*amount.with_currency)].count(" ") > text[amount.start : amount.end].count(" ")
        else "glued"
    )


def _date_order(example: _Example, typed_order: DateOrder | None) -> DateOrder | None:
    printed, typed = next(iter(find_dates(example.printed)), None), whole_date(example.typed)
    if printed is None or len(set(printed.readings.values())) == 1 or example.typed == example.printed:
        return printed.order if printed else None
    meant = typed.read(typed_order) if typed else None
    orders = [order for order, day in printed.readings.items() if day == meant]
    return orders[0] if len(orders) == 1 else printed.order


def _decimal(example: _Example) -> DecimalMark | None:
    printed, typed = whole_amount(example.printed), whole_amount(example.typed)
    if printed is None or printed.decimal or typed is None:
        return printed.decimal if printed else None
    marks = [mark for mark, number in printed.readings.items() if number == typed.read(None)]
    return marks[0] if len(marks) == 1 else None


def _kind(examples: list[_Example]) -> Kind:
    def most(answers: Iterable[object]) -> bool:
        return sum(map(bool, answers)) > 0.7 * len(examples)

    days = [[day for text in (each.typed, each.printed) if (day := whole_date(text))] for each in examples]
    if most(any(not day.loose for day in spellings) for spellings in days):
        return "date"
    amounts = [whole_amount(each.printed) for each in examples]
    if most(amounts) and not any(amount and amount.is_code for amount in amounts):
        # Plain whole numbers are counts if they are small, and otherwise numbers of invoices or accounts.
        numbers = [amount for amount in amounts if amount]
        if any(not each.digits.isdigit() or each.has_currency for each in numbers) or most(
            len(each.digits) <= 3 for each in numbers
        ):
            return "amount"
    return "code" if most(re.fullmatch(r"\S*\d\S*", each.printed) for each in examples) else "text"


def _style(examples: list[_Example]) -> Style:
    kind = _kind(examples)
    # Each count is how much more often a thing was kept in the value than left out of it.
    starts, ends, currency = Counter[str](), Counter[str](), Counter[str]()
    marks, key_letters = set(":：#." if kind == "code" else ":：#"), False
    for layout, place, printed, _ in examples:
        run = layout.widened(place.words, 1)
        start, end = run.span(place)
        starts[printed[0]] += 1
        ends[printed[-1]] += 1
        starts[run.text[:start][-1:]] -= 1
        ends[run.text[end:][:1]] -= 1
        if key := KEY.match(printed):
            marks.discard(key["mark"] or key["dot"])
        key_letters |= run.text[:start][-1:].isalpha()
        for amount in find_amounts(run.text) if kind == "amount" else ():
            if amount.has_currency and amount.start < end and start < amount.end:
                kept = start <= amount.with_currency[0] and amount.with_currency[1] <= end
                currency[currency_place(run.text, amount)] += 1 if kept else -1

    def trimmed(counts: Counter[str]) -> str:
        return "".join(mark for mark in STRAY + ".-_'\"()[]" if counts[mark] < (mark in STRAY))

    return Style(
        kind,
        trim_start=trimmed(starts),
        trim_end=trimmed(ends),
        key_marks="".join(sorted(marks)),
        key_letters=kind == "code" and key_letters and all(each.printed[0].isdigit() for each in examples),
        currency=tuple(place for place in ("glued", "apart") if currency[place] > 0),
    )


def _pair_labels(documents: Sequence[Document], labels: Iterable[str]) -> tuple[tuple[str, str], ...]:
    links = Counter(
        (document.entities[key].label, document.entities[value].label)
        for document in documents
        if document.entities
        for key, value in document.pairs or ()
    )
    # A key may hang under a heading, but a value is the key of nothing.
    as_key, as_value = Counter[str](), Counter[str]()
    for (key, value), count in links.items():
        as_key[key] += count
        as_value[value] += count
    learnt = [
        (key, value)
        for (key, value), count in links.most_common()
        if key != value and as_value[value] > 2 * as_key[value] and count >= 0.2 * as_value[value]
    ]
    known = {label.lower(): label for label in labels}
    usual = [(known[key], known[value]) for key, value in PAIR_LABELS if key in known and value in known]
    return tuple(learnt or usual)
