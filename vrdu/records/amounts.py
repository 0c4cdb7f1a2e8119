"""Amounts as they are printed and typed."""

import re
import unicodedata
from functools import cache
from typing import Literal, NamedTuple

DecimalMark = Literal[".", ","]

# Digits that go on with `/`, `:` or `-` are part of a date, a time or a code.
_NUMBER = re.compile(
    r"(?<!\d)(?<!\d[.,/:'’-])"
    r"(?:\d{1,3}(?:,?\s\d{3})+(?:[.,]\d+)?|\d+(?:[.,'’]\d+)*(?:(?:\s[.,]\s?|\.\s)\d\d)?|(?<![\w.,])[.,]\d+)"
    r"(?!\d|[.,/:'’-]\d)"
)
_FORMS: dict[DecimalMark, re.Pattern[str]] = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(?:(?:,\d\d)*,\d{3}|(?:[,'’]\d{3})+))(?:\.(\d+))?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(?:[.'’]\d{3})+)(?:,(\d+))?"),
}
_SIGN = r"(?:[^\W\d_]{0,3}[^\w\s().,:;*=+@#%/−–-]|[^\W\d_]{1,3}\.?)"
_SIGN_BEFORE = re.compile(rf"(?<![^\W\d_])({_SIGN})\s?[-−–]?$")
_SIGN_AFTER = re.compile(rf"(?:[.,]-)?\s?({_SIGN})(?!\w)")
_MINUS_BEFORE, _MINUS_AFTER = re.compile(r"(?<![\w-])[-−–]$"), re.compile(r"-(?![\w-])")
_LOCAL_SIGNS = frozenset("rm rp rs kr zł kč ft fr sfr lei r tl ksh 円 元 원".split())


class PrintedAmount(NamedTuple):
    """A number at `start:end` of a text, as read with each decimal mark that fits it.

    `with_currency` is the wider span that takes in the currency sign beside it, if there is one.
    """

    start: int
    end: int
    readings: dict[DecimalMark, float]
    with_currency: tuple[int, int]
    digits: str

    def read(self, decimal: DecimalMark | None) -> float | None:
        """The number, or None if it depends on a decimal mark that is not known."""
        if decimal in self.readings:
            return self.readings[decimal]
        numbers = set(self.readings.values())
        return numbers.pop() if len(numbers) == 1 else None

    @property
    def decimal(self) -> DecimalMark | None:
        """The decimal mark that this number proves, if it proves one."""
        return next(iter(self.readings)) if len(self.readings) == 1 else None

    @property
    def has_currency(self) -> bool:
        return self.with_currency != (self.start, self.end)

    @property
    def is_code(self) -> bool:
        """Whether making it a number would lose leading zeros or digits."""
        return self.digits.isdigit() and (len(self.digits) > 15 or re.match(r"0\d", self.digits) is not None)


def find_amounts(text: str) -> list[PrintedAmount]:
    return [amount for match in _NUMBER.finditer(text) if (amount := _amount(text, match)).readings]


def whole_amount(text: str) -> PrintedAmount | None:
    """The amount that `text` is, with nothing beside it but a currency or per cent sign."""
    for amount in find_amounts(text)[:1]:
        start, end = amount.with_currency
        if not (text[:start] + text[end:]).strip(" \xa0+%.,-*"):
            return amount
    return None


def _amount(text: str, match: re.Match[str]) -> PrintedAmount:
    start, end = wide_start, wide_end = match.span()
    if (before := _SIGN_BEFORE.search(text, max(start - 6, 0), start)) and _is_currency(before[1]):
        wide_start = before.start()
    elif (after := _SIGN_AFTER.match(text, end)) and _is_currency(after[1]):
        wide_end = after.end()
    head, tail = text[max(wide_start - 2, 0) : wide_start], text[wide_end : wide_end + 2]
    negative = True
    if wide_start < start and text[start - 1] in "-−–":
        start -= 1
    elif _MINUS_BEFORE.search(head):
        start = wide_start = wide_start - 1
    elif _MINUS_AFTER.match(tail):
        end = wide_end = wide_end + 1
    elif head.endswith("(") and tail.startswith(")") and not match[0].isdigit():
        start, end = wide_start, wide_end = wide_start - 1, wide_end + 1
    else:
        negative = False
    digits = "".join(match[0].split())
    readings: dict[DecimalMark, float] = {}
    for mark, form in _FORMS.items():
        if parts := form.fullmatch(digits):
            number = float("".join(filter(str.isdecimal, parts[1])) + "." + (parts[2] or "0"))
            readings[mark] = -number if negative and number else number
    return PrintedAmount(start, end, readings, (wide_start, wide_end), digits)


def _is_currency(sign: str) -> bool:
    if unicodedata.category(sign[-1]) == "Sc" or sign.rstrip(".").lower() in _LOCAL_SIGNS:
        return True
    return len(sign) == 3 and sign.upper() in _currency_codes()


@cache
def _currency_codes() -> frozenset[str]:
    from babel.core import get_global

    return frozenset(get_global("all_currencies"))
