"""Small facts about words, each with a few possible values, numbered so that a model can weigh them."""

from bisect import bisect
from collections.abc import Mapping
from itertools import accumulate

from vrdu.prompting.passage import Line

DIGITS, CAPITALS, TITLE, LOWER, SIGNS = range(5)
COLON, STOP, COMMA, BRACKET, PLAIN, SIGN = range(6)
N_SHAPES, N_ENDINGS, N_LENGTHS, N_DROPS, N_ALIGNMENTS = 5, 6, 5, 5, 5

_ENDINGS = {
    **dict.fromkeys(":：", COLON),
    **dict.fromkeys(".?!。？", STOP),
    **dict.fromkeys(",;-/&，、", COMMA),
    **dict.fromkeys(")]）", BRACKET),
}


class Facts:
    """Gives every value of every fact a row of one table. Task files depend on the numbering."""

    def __init__(self, **n_values: int) -> None:
        *starts, self.n_rows = accumulate(n_values.values(), initial=0)
        self.starts = dict(zip(n_values, starts, strict=True))

    def rows(self, **values: int) -> list[int]:
        return [self.starts[fact] + value for fact, value in values.items()]

    def weights(self, given: Mapping[str, Mapping[int, float]]) -> list[float]:
        """A weight for each row: zero, but for the values of facts that are `given`."""
        table = [0.0] * self.n_rows
        for fact, weights in given.items():
            for value, weight in weights.items():
                table[self.starts[fact] + value] = weight
        return table


def shape(text: str) -> int:
    if any(map(str.isdigit, text)):
        return DIGITS
    if text.isupper():
        return CAPITALS
    if text[0].isupper() or text.istitle():
        return TITLE
    return LOWER if any(map(str.isalpha, text)) else SIGNS


def ending(text: str) -> int:
    return _ENDINGS.get(text[-1], PLAIN if text[-1].isalnum() else SIGN)


def length(line: Line) -> int:
    return bisect((2, 3, 5, 9), line.stop - line.start)


def drop(upper: Line, lower: Line) -> int:
    """The space between two lines, from 0 (touching) to 4 (a new block)."""
    return bisect((0.35, 0.7, 1.2, 2.5), (lower.box[1] - upper.box[3]) / max(upper.height, lower.height))


def alignment(upper: Line, lower: Line) -> int:
    """Flush left, centred, flush right, indented or hanging."""
    left, right = ((lower.box[side] - upper.box[side]) / lower.height for side in (0, 2))
    return [abs(left) < 0.8, abs(left + right) < 1.6, abs(right) < 0.8, left > 0, True].index(True)
