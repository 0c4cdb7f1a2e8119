"""What a word's characters say of it, wherever it stands."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

DIGITS, CAPITALS, TITLE, LOWER, SIGNS = range(5)
COLON, STOP, COMMA, BRACKET, PLAIN, SIGN = range(6)
N_SHAPES, N_ENDINGS, N_FIGURES = 5, 6, 6
AMOUNT = 3

TERM = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
"""A run of letters and digits, or one character of a script that is written without spaces."""

_ENDINGS = {
    **dict.fromkeys(":：", COLON),
    **dict.fromkeys(".?!。？", STOP),
    **dict.fromkeys(",;-/&，、", COMMA),
    **dict.fromkeys(")]）", BRACKET),
}
_FIGURES = re.compile(
    r".*?(?<!\d)(\d{1,4}[-/.]\w{1,3}[-/.]\d{2,4})(?!\d).*"  # a date
    r"|\D*(\d+:\d\d).*"  # a time
    r"|\D*(\d[\d.,']*[.,]\d{2,3})\D{0,3}"  # an amount
    r"|\D?(\d{1,3})\D?"  # a count
    r"|.*(\d).*"
)
_FIGURE_LENGTH = 40
_TICKS = frozenset("☐☑☒□■✓✔✗✘xX")
_WORDY = re.compile(r"[^\W\d_]{3}|[\u3040-\u9fff]")


class Spellings(NamedTuple):
    """A value for each word. `figures` is 0 or the kind of figure, and the last three are 0 or 1."""

    shapes: np.ndarray
    endings: np.ndarray
    figures: np.ndarray
    ticks: np.ndarray
    lettered: np.ndarray
    wordy: np.ndarray


def spell(texts: Sequence[str]) -> Spellings:
    table = np.frombuffer(b"".join(map(_spell, texts)), np.uint8).reshape(-1, len(Spellings._fields))
    return Spellings(*table.T.astype(np.intp, order="C"))


def amount_digits(text: str) -> int:
    """The digits of a word whose figure is an AMOUNT, as one number."""
    return int("".join(filter(str.isdecimal, text[:_FIGURE_LENGTH])))


@lru_cache(1 << 15)
def _spell(text: str) -> bytes:
    lettered = any(map(str.isalpha, text))
    if any(map(str.isdigit, text)):
        shape = DIGITS
    elif text.isupper():
        shape = CAPITALS
    elif text[0].isupper() or text.istitle():
        shape = TITLE
    else:
        shape = LOWER if lettered else SIGNS
    ending = _ENDINGS.get(text[-1], PLAIN if text[-1].isalnum() else SIGN)
    found = _FIGURES.fullmatch(text[:_FIGURE_LENGTH]) if shape == DIGITS else None
    figure = (found and found.lastindex) or 0
    return bytes((shape, ending, figure, text in _TICKS, lettered, bool(_WORDY.search(text))))
