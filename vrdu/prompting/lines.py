"""The lines of a passage, and how each one stands to those around it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from vrdu.documents.layout import Band, is_level
from vrdu.prompting.facts import grade

N_LENGTHS, N_DROPS, N_ALIGNMENTS = 5, 5, 5
NONE = -1
"""The number of a line or word that is not there. As an index it is harmless, so results are masked after."""

_BANDS_SEARCHED = 8
_LINES_AT_ONCE = 128


class Lines:
    """Arrays with a value for each line, in reading order.

    Line `n` holds words `starts[n]` to `stops[n] - 1`, and `of_word` is each word's line. `boxes` is
    (4, lines), and `heights` is that of the text.
    """

    def __init__(self, bands: Sequence[Band], word_boxes: np.ndarray) -> None:
        self.counts = np.array([len(line) for band in bands for line in band], np.intp)
        self.stops = self.counts.cumsum()
        self.starts, self.lasts = self.stops - self.counts, self.stops - 1
        self.of_word = np.arange(len(self.counts)).repeat(self.counts)
        self.boxes = np.concatenate(
            [
                np.minimum.reduceat(word_boxes[:2], self.starts, 1),
                np.maximum.reduceat(word_boxes[2:], self.starts, 1),
            ]
        )
        self._bands = np.arange(len(bands)).repeat([len(band) for band in bands])
        self._word_boxes = word_boxes

    def __len__(self) -> int:
        return len(self.counts)

    def middles(self, of_words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The low and the high median of each line's values."""
        ranked = of_words[np.lexsort((of_words, self.of_word))]
        return ranked[(self.starts + self.lasts) // 2], ranked[(self.starts + self.stops) // 2]

    def medians(self, of_words: np.ndarray) -> np.ndarray:
        return np.add(*self.middles(of_words)) / 2

    def any(self, of_words: np.ndarray) -> np.ndarray:
        return np.logical_or.reduceat(of_words, self.starts)

    @cached_property
    def inner(self) -> np.ndarray:
        """Whether each word has another before it in its line."""
        return np.arange(len(self.of_word)) > self.starts[self.of_word]

    @cached_property
    def heights(self) -> np.ndarray:
        return never_zero(self.medians(self._word_boxes[3] - self._word_boxes[1]))

    @cached_property
    def level(self) -> np.ndarray:
        """Whether each line stands beside the one read before it."""
        boxes, bands = self.boxes.T.tolist(), self._bands.tolist()
        beside = [
            n > 0
            and (bands[n] == bands[n - 1] or (box[0] >= boxes[n - 1][2] and is_level(boxes[n - 1], box)))
            for n, box in enumerate(boxes)
        ]
        return np.array(beside, bool)

    @cached_property
    def row_stops(self) -> np.ndarray:
        """For each line, the word at which the lines beside it end."""
        rows = (~self.level).cumsum()
        return self.stops[rows.searchsorted(rows, "right") - 1]

    @cached_property
    def above(self) -> np.ndarray:
        """The nearest line over each one, or NONE."""
        (left, top, right, bottom), bands = self.boxes, self._bands
        lowest, above = top + self.heights / 2, np.full(len(self), NONE)
        for start in range(0, len(self), _LINES_AT_ONCE):
            own = slice(start, start + _LINES_AT_ONCE)
            near = slice(bands.searchsorted(bands[start] - _BANDS_SEARCHED), own.stop)
            others = near.start + np.flatnonzero(
                (left[near] <= right[own].max()) & (right[near] >= left[own].min())
            )
            rise = bands[own, None] - bands[others]
            is_over = (rise > 0) & (rise <= _BANDS_SEARCHED) & (bottom[others] < lowest[own, None])
            is_over &= (left[others] < right[own, None]) & (right[others] > left[own, None])
            nearness = np.where(is_over, bottom[others] - abs(left[others] - left[own, None]) / 50, -np.inf)
            above[own] = np.where(is_over.any(1), others[nearness.argmax(1)], NONE)
        return above

    @cached_property
    def below(self) -> np.ndarray:
        """The first line that has each one above it, or NONE."""
        below = np.full(len(self) + 1, NONE)
        below[self.above[::-1]] = np.arange(len(self))[::-1]
        return below[:NONE]

    @cached_property
    def lengths(self) -> np.ndarray:
        return grade((2, 3, 5, 9), self.counts)

    @cached_property
    def blanks(self) -> np.ndarray:
        """The space between each line and the one above."""
        return self.boxes[1] - self.boxes[3, self.above]

    @cached_property
    def drops(self) -> np.ndarray:
        """`blanks`, from 0 (touching) to 4 (a new block)."""
        return grade((0.35, 0.7, 1.2, 2.5), self.blanks / np.maximum(self.heights[self.above], self.heights))

    @cached_property
    def alignments(self) -> np.ndarray:
        """Under the line above: flush left, centred, flush right, indented or hanging."""
        left, right = (self.boxes[::2] - self.boxes[::2, self.above]) / self.heights
        ways = [abs(left) < 0.8, abs(left + right) < 1.6, abs(right) < 0.8, left > 0, self.counts > 0]
        return np.array(ways).argmax(0)


def never_zero(sizes: np.ndarray) -> np.ndarray:
    return np.where(sizes, sizes, 1e-9)
