"""The words that may be naming a word: the key to its left, and the key or column heading above it."""

from typing import NamedTuple

import numpy as np

from vrdu.prompting.lines import NONE
from vrdu.prompting.passage import Passage
from vrdu.prompting.spelling import COLON

_KEY_WORDS = 4
_LINES_TO_THE_LEFT = 3


class Keys(NamedTuple):
    """A key is known by its last word, and the one that ends with word `n` begins with word `starts[n]`.

    `lasts` is (2, words): each word's key to the left and its key above, or NONE.
    """

    lasts: np.ndarray
    starts: np.ndarray


def find_keys(passage: Passage) -> Keys:
    lines, wordy = passage.lines, passage.spellings.wordy
    words, line_starts = np.arange(len(passage)), lines.starts[lines.of_word]
    starts = np.maximum(line_starts, words + 1 - _KEY_WORDS)
    keys = np.where(np.maximum.accumulate(np.where(wordy, words, NONE)) >= starts, words, NONE)
    before = np.where(lines.inner, keys[words - 1], NONE)

    # A line takes the end of the nearest line, to its left or above it, that ends with a key.
    tails, level = keys[lines.lasts].tolist(), lines.level.tolist()
    beside, nearest = [], NONE
    above: list[int] = []
    for line, upper in enumerate(lines.above.tolist()):
        nearest = NONE if not level[line] else line - 1 if tails[line - 1] != NONE else nearest
        beside.append(tails[nearest] if nearest != NONE and line - nearest <= _LINES_TO_THE_LEFT else NONE)
        above.append(NONE if upper == NONE else tails[upper] if tails[upper] != NONE else above[upper])
    left, over = np.array([beside, above], np.intp)[:, lines.of_word]

    # Within a line, the last key with a colon comes first, and then the words just before a figure.
    left = np.where((before != NONE) & (wordy == 0), before, left)
    closed = np.maximum.accumulate(np.where(passage.spellings.endings[words - 1] == COLON, before, NONE))
    return Keys(np.array([np.where(closed >= line_starts, closed, left), over]), starts)
