"""How each word meets the one before it. A filled-in value seldom matches its key's spacing or type."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from vrdu.prompting.facts import grade
from vrdu.prompting.lines import Lines, never_zero

N_GAPS, N_SIZES = 10, 5


class Joints(NamedTuple):
    """A value for each word. The first word's are also those after the last.

    `gap` has six sizes along a row, three down to the next, and one for none. The others run from 0, an
    ordinary space within one phrase or the start of a line, to 4. `space` is the gap in characters, and
    `excess` how far it exceeds the line's other gaps. `shift` is the step in the baseline, and `pitch` the
    change in the width of a character.
    """

    gap: np.ndarray
    space: np.ndarray
    excess: np.ndarray
    shift: np.ndarray
    pitch: np.ndarray


def find_joints(texts: Sequence[str], boxes: np.ndarray, lines: Lines) -> Joints:
    (left, top, right, bottom), line = boxes, lines.of_word
    before, inner, heights = np.arange(-1, len(texts) - 1), lines.inner, lines.heights[line]
    gaps, taller = left - right[before], np.maximum(heights, heights[before])
    gap = np.where(
        inner | lines.level[line],
        grade((0.35, 0.6, 1.0, 1.5, 4), gaps / taller),
        6 + grade((0.5, 1.5), (top - bottom[before]) / taller),
    )
    gap[:1] = N_GAPS - 1
    # The gap before a line sorts first, so the high median of all is the low median of those within it.
    line_gaps = lines.middles(np.where(inner, gaps, -np.inf))[1]
    usual_gaps = np.where(lines.counts > 3, line_gaps, median(gaps[inner].tolist() or [0]))
    lengths = np.array(list(map(len, texts)))
    pitches = never_zero((right - left) / lengths)
    narrow, wide = np.minimum(pitches, pitches[before]), np.maximum(pitches, pitches[before])
    shifts = abs(top + bottom - top[before] - bottom[before]) / 2
    return Joints(
        gap=gap,
        space=inner * grade((1, 1.5, 2, 3), gaps / lines.medians(pitches)[line]),
        excess=inner * grade((0.15, 0.35, 0.6, 0.9), (gaps - usual_gaps[line]) / heights),
        shift=inner * grade((0.08, 0.16, 0.3, 0.4), shifts / heights),
        # Short words are too uneven to show a change of type.
        pitch=(inner & (np.minimum(lengths, lengths[before]) > 2)) * grade((1.2, 1.5, 2, 3), wide / narrow),
    )
