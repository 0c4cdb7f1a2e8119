"""From a predicted run of words to a field: its text as printed, its typed value and any doubt."""

import re
from collections.abc import Sequence
from functools import cached_property

from msgspec.structs import replace

from vrdu.documents import Document, Entity
from vrdu.records.amounts import DecimalMark, PrintedAmount, find_amounts
from vrdu.records.conventions import KEY, Conventions, Style, Vote, agreed, currency_place
from vrdu.records.dates import DateOrder, PrintedDate, find_dates, proven_orders
from vrdu.records.results import Field
from vrdu.records.text import Layout


class FieldReader:
    """Reads the values of one document."""

    def __init__(self, document: Document, conventions: Conventions) -> None:
        self.layout, self.conventions = Layout(document), conventions
        self._known: dict[tuple[Style, tuple[int, ...]], Field] = {}

    def field(self, label: str, words: Sequence[int], score: float) -> Field:
        """The value that `words`, in reading order, hold for `label`."""
        # Fields of one style weigh many of the same spans.
        key = self.conventions.styles.get(label) or Style(), tuple(words)
        if key not in self._known:
            self._known[key] = self._read(*key)
        return replace(self._known[key], score=score)

    def _read(self, style: Style, words: tuple[int, ...]) -> Field:
        """The field, but for its score."""
        if style.kind in ("date", "amount") and words:
            # A date or an amount comes out whole, even if only part of it was marked.
            run = self.layout.widened(words, 2)
            start, end = run.span(Entity("", words))
            if style.kind == "date":
                for day in find_dates(run.text):
                    if day.start < end and start < day.end:
                        return self._date(run.text[day.start : day.end], day)
            elif amount := self._marked_amount(run.text, start, end):
                return self._amount(run.text, amount, style)
        text = _trimmed(self.layout.text(Entity("", words)), style)
        if not text:
            return Field(None, None, 0)
        if style.kind in ("date", "amount"):
            return Field(text, None, 0, "not a date" if style.kind == "date" else "not an amount")
        return Field(text, text, 0)

    def _marked_amount(self, text: str, start: int, end: int) -> PrintedAmount | None:
        touched = [
            each
            for each in find_amounts(text)
            if each.with_currency[0] < end and start < each.with_currency[1]
        ]
        if any(
            re.match(r"\d+,? \d", text[each.start : each.end]) and not start <= each.start < each.end <= end
            for each in touched
        ):
            # Digits across a space may be the next column, so they count only if they were marked too.
            touched = find_amounts(" " * start + text[start:end])
        return max(
            reversed(touched), key=lambda each: (not each.digits.isdigit(), each.has_currency), default=None
        )

    def _date(self, text: str, printed: PrintedDate) -> Field:
        day = printed.read(None) if self.conventions.date_order != "ymd" else None
        if day is None or "date_order" in self.conventions.given:
            day = printed.read(self._settle("date_order", self.conventions.date_order, self._own_date_order))
        return Field(text, day.isoformat() if day else None, 0, None if day else "ambiguous date")

    def _amount(self, text: str, printed: PrintedAmount, style: Style) -> Field:
        keep = currency_place(text, printed) in style.currency
        text = text[slice(*(printed.with_currency if keep else printed[:2]))]
        if printed.is_code:
            return Field(text, text, 0)
        number = printed.read(None)
        if number is None:
            number = printed.read(self._settle("decimal", self.conventions.decimal, self._own_decimal))
        return Field(text, number, 0, "ambiguous amount" if number is None else None)

    def _settle(self, setting: str, learnt: Vote | None, own: Vote | None) -> Vote | None:
        """A document that contradicts the tuning documents leaves the question open."""
        if setting in self.conventions.given or own is None or learnt == "ymd":
            return learnt
        return own if learnt in (None, own) else None

    @cached_property
    def _own_date_order(self) -> DateOrder | None:
        texts = (self.layout.run(line).text for line in self.layout.lines)
        return agreed(order for text in texts for order in proven_orders(text))

    @cached_property
    def _own_decimal(self) -> DecimalMark | None:
        amounts = (amount for text in self.layout.texts for amount in find_amounts(text))
        return agreed(each.decimal for each in amounts if re.search(r"[.,]\d\d$", each.digits))


def _trimmed(text: str, style: Style) -> str:
    # A key of several words, such as `Invoice no:`, may have been marked along with its value.
    first = text.find(" ") + 1 if style.kind == "code" and re.match(r"[^\W\d_]+ \S+$", text) else 0
    # In a text, a colon with a space after it is ordinary punctuation.
    key = KEY.match(text, first) if style.kind == "code" else KEY.match(text.partition(" ")[0])
    if key and (key["mark"] or key["dot"]) in style.key_marks:
        text = text[key.end() :]
    elif style.key_letters:
        text = re.sub(r"^[^\W\d_]+(?=\d)", "", text)
    return text.lstrip(style.trim_start + " ").rstrip(style.trim_end + " ") or text
