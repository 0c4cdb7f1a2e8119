"""Dates as they are printed and typed."""

import re
from collections.abc import Iterator
from datetime import date
from functools import cache
from typing import Literal, NamedTuple

from vrdu.records.text import letters

DateOrder = Literal["dmy", "mdy", "ymd"]
LANGUAGES = "en de fr es it nl pt sv da nb fi pl cs ro hu tr id ms ru"

_NAME = r"[^\W\d_]{3,}"
_GAP = r"[\s.,/'’-]{0,3}"
_DAY = r"(?P<d>\d{1,2})(?:st|nd|rd|th|er|º)?"
_YEAR = r"(?P<y>(?:19|20)\d\d|\d\d(?!:\d))"
_NAMED = [
    re.compile(rf"(?<!\d){pattern}(?!\d)", re.IGNORECASE)
    for pattern in (
        rf"{_DAY}{_GAP}(?:(?:of|de) )?(?P<m>{_NAME}){_GAP}(?:de )?{_YEAR}",
        rf"(?P<m>{_NAME}){_GAP}{_DAY}(?!\d){_GAP}{_YEAR}",
        rf"(?P<y>(?:19|20)\d\d){_GAP}(?P<m>{_NAME}){_GAP}{_DAY}",
    )
]
# A scan often loses the space between a year and the time that follows it.
_END = r"(?:(?!\d)|(?=\d\d:\d\d))"
_SEPARATED = re.compile(rf"(?<!\d)(\d{{4}}|\d\d?) ?([./-]) ?(\d\d?) ?\2 ?((?:19|20)\d\d|\d\d?){_END}")
_LOOSE = re.compile(
    r"(?<![\d.,/:-])(\d{4}|\d\d?)([\s./年년-]+)(\d\d?)[\s./月월-]+(\d{4}|\d\d?)[日일]?(?![.,:]?\d)"
)
_COMPACT = re.compile(r"(?<![\d.,])\d{8}(?![.,]?\d)")
_THREE_DIGITS = re.compile(r"(?:\D*+\d){3}")
"""No date has fewer."""


class PrintedDate(NamedTuple):
    """A date at `start:end` of a text, as read in each order that gives a real day.

    A `loose` one, such as `1 2 02` or `20020102`, is a date only where one is expected.
    """

    start: int
    end: int
    readings: dict[DateOrder, date]
    loose: bool = False

    def read(self, order: DateOrder | None) -> date | None:
        """The date, or None if it depends on an order that is not known."""
        if order in self.readings:
            return self.readings[order]
        days = self.days
        return days.pop() if len(days) == 1 else None

    @property
    def days(self) -> set[date]:
        """What it may mean with no order known. The year comes first only if nothing else is possible."""
        return {day for order, day in self.readings.items() if order != "ymd"} or set(self.readings.values())

    @property
    def order(self) -> DateOrder | None:
        """The order of day and month that this date proves, if it proves one."""
        orders = [order for order in self.readings if order != "ymd"]
        return orders[0] if len(orders) == 1 and not self.loose else None


def find_dates(text: str) -> list[PrintedDate]:
    """The dates in `text`, the surest spellings first. None overlaps another."""
    found, taken = [], bytearray(len(text))
    for each in _spellings(text) if _THREE_DIGITS.match(text) else ():
        if each.readings and taken.find(1, each.start, each.end) < 0:
            taken[each.start : each.end] = b"\1" * (each.end - each.start)
            found.append(each)
    return found


def proven_orders(text: str) -> list[DateOrder | None]:
    """The `order` of the dates in `text`. Only a date in figures proves one, so most texts are not read."""
    may_prove = _SEPARATED.search(text) or "年" in text or "년" in text
    return [day.order for day in find_dates(text)] if may_prove else []


def whole_date(text: str) -> PrintedDate | None:
    """The date that `text` is, with at most a weekday and a time beside it."""
    for each in find_dates(text):
        before, after = text[: each.start], text[each.end :]
        if re.fullmatch(rf"\W*(?:{_NAME}[.,]? )?", before) and re.fullmatch(r"\W*(?:T?\d\d?:\d\d.*)?", after):
            return each
    return None


def _spellings(text: str) -> Iterator[PrintedDate]:
    for match in _SEPARATED.finditer(text):
        yield PrintedDate(*match.span(), _numeric(match[1], match[3], match[4]))
    for match in (match for pattern in _NAMED for match in pattern.finditer(text)):
        if (month := _month(match["m"])) and (day := _date(match["y"], month, match["d"])):
            yield PrintedDate(*match.span(), {"dmy": day, "mdy": day, "ymd": day})
    for match in _LOOSE.finditer(text):
        yield PrintedDate(*match.span(), _numeric(match[1], match[3], match[4]), match[2][0] not in "年년")
    for match in _COMPACT.finditer(text):
        digits = match[0]
        readings = _numeric(digits[:4], digits[4:6], digits[6:]) | _numeric(
            digits[:2], digits[2:4], digits[4:]
        )
        yield PrintedDate(*match.span(), readings, loose=True)


def _numeric(first: str, second: str, third: str) -> dict[DateOrder, date]:
    readings: dict[DateOrder, date | None] = {
        "dmy": _date(third, int(second), first),
        "mdy": _date(third, int(first), second),
        "ymd": _date(first, int(second), third),
    }
    return {order: day for order, day in readings.items() if day}


def _date(year: str, month: int, day: str) -> date | None:
    # Two-digit years turn at 69, as they do in strptime.
    number = int(year) + (0 if len(year) != 2 else 1900 if int(year) >= 69 else 2000)
    try:
        return date(number, month, int(day)) if 1800 <= number < 2200 and len(day) <= 2 else None
    except ValueError:
        return None


def _month(name: str) -> int | None:
    name = letters(name)
    return _months("en").get(name) or _months(LANGUAGES).get(name)


@cache
def _months(languages: str) -> dict[str, int]:
    from babel import Locale

    months: dict[str, int] = {}
    for locale in map(Locale, languages.split()):
        for context in "format", "stand-alone":
            for number, name in locale.months[context]["wide"].items():
                short = locale.months[context]["abbreviated"][number]
                for spelling in name, short, name[:4]:
                    months.setdefault(letters(spelling), number)
    return months
