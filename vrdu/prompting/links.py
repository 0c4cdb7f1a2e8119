"""The words that each word may continue, and the layout's evidence for it.

A word may continue the one read before it or, at the start of a line, the last word of the line above.
The second kind of link keeps a wrapped value whole when another column stands beside it.
"""

from typing import NamedTuple

import numpy as np

from vrdu.prompting.facts import Facts, grade
from vrdu.prompting.joints import N_GAPS, N_SIZES
from vrdu.prompting.lines import N_ALIGNMENTS, N_DROPS, N_LENGTHS, NONE, Lines, never_zero
from vrdu.prompting.passage import Passage
from vrdu.prompting.spelling import COLON, COMMA, DIGITS, LOWER, N_ENDINGS, N_SHAPES

IN_LINE, OVER_GAP, FAR, WRAP = range(4)

LINK_CUES = Facts(
    kind=4,
    line_gap=N_GAPS,
    line_ending=N_ENDINGS,
    line_own_ending=N_ENDINGS,
    line_ending_and_gap=N_ENDINGS * N_GAPS,
    line_shapes=N_SHAPES**2,
    line_length=N_LENGTHS,
    line_colons=4,
    line_growth=3,
    space=N_SIZES,
    excess=N_SIZES,
    shift=N_SIZES,
    pitch=N_SIZES,
    ticks=4,
    over_gap=N_GAPS,
    over_ending=N_ENDINGS,
    over_shapes=N_SHAPES**2,
    wrap_drop=N_DROPS,
    wrap_alignment=N_ALIGNMENTS,
    wrap_ending=N_ENDINGS,
    wrap_shape=N_SHAPES,
    wrap_same_shape=2,
    wrap_length=N_LENGTHS,
    wrap_colons=4,
    wrap_neighbours=4,
    wrap_widens=2,
    wrap_adjacent=2,
    wrap_growth=3,
    wrap_figures=4,
    wrap_rhythm=3,
)

_PRINT_HABITS = LINK_CUES.weights(
    {
        "kind": {IN_LINE: 3.5, OVER_GAP: -2.5, FAR: -4, WRAP: -2},
        "line_ending": {COLON: -5},
        "line_shapes": {DIGITS * N_SHAPES + DIGITS: -1, LOWER * N_SHAPES + LOWER: 1},
        "space": {1: -0.5, 2: -1.5, 3: -2, 4: -3},
        "excess": {1: -0.3, 2: -1, 3: -2, 4: -2},
        "shift": {2: -0.5, 3: -2.5, 4: -3},
        "pitch": {1: -0.5, 2: -1.5, 3: -2, 4: -2},
        "ticks": {1: -3, 2: -2.5, 3: -3},
        "over_ending": {COLON: -2},
        "over_gap": {5: -1},
        "wrap_drop": {0: 1, 1: 0.5, 3: -1.5, 4: -3},
        "wrap_ending": {COLON: -2, COMMA: 1},
        "wrap_shape": {LOWER: 1.5},
        "wrap_length": {3: 0.7, 4: 1.5},
        "wrap_growth": {0: -1, 2: -1},
        "wrap_figures": {3: -1.5},
    }
)
_SEGMENT_HABITS = LINK_CUES.weights({"kind": {IN_LINE: 4, OVER_GAP: -4, FAR: -4, WRAP: -4}})


class Links(NamedTuple):
    """`cues` is (words, 2, `LINK_CUES`): those of each word's link to the previous word and to word `above`.

    A link that is not there has no cues, and a word with none above it is its own `above`.
    """

    cues: np.ndarray
    above: np.ndarray


def link_priors(*, gold_segments: bool) -> list[float]:
    """The log-odds that each cue gives a link before any tuning: a colon ends a key, a comma runs on."""
    return _SEGMENT_HABITS if gold_segments else _PRINT_HABITS


def find_links(passage: Passage) -> Links:
    lines, joints, (shapes, endings, _, ticks, *_) = passage.lines, passage.joints, passage.spellings
    words, before, starts = np.arange(len(passage)), np.arange(-1, len(passage) - 1), lines.starts
    heights = never_zero(passage.boxes[3] - passage.boxes[1])
    previous_endings, pairs = endings[before], shapes[before] * N_SHAPES + shapes
    above = words.copy()
    above[starts] = np.where(lines.above != NONE, lines.lasts[lines.above], starts)
    cues = np.zeros((len(passage), 2, LINK_CUES.n_rows), bool)
    cues[:, 0] = LINK_CUES.flags(
        lines.inner,
        kind=IN_LINE,
        line_gap=joints.gap,
        line_ending=previous_endings,
        line_own_ending=endings,
        line_ending_and_gap=previous_endings * N_GAPS + joints.gap,
        line_shapes=pairs,
        line_length=lines.lengths[lines.of_word],
        line_colons=passage.colon_sides,
        line_growth=grade((0.7, 1.4), heights / heights[before]),
        space=joints.space,
        excess=joints.excess,
        shift=joints.shift,
        pitch=joints.pitch,
        ticks=2 * ticks[before] + ticks,
    )
    cues[starts, 0] = LINK_CUES.flags(
        lines.level,
        kind=OVER_GAP,
        over_gap=joints.gap[starts],
        over_ending=previous_endings[starts],
        over_shapes=pairs[starts],
    ) | LINK_CUES.flags(~lines.level & (starts > 0) & (above[starts] != starts - 1), kind=FAR)
    cues[starts, 1] = _wrap_cues(lines, shapes, endings)
    return Links(cues, above)


def _wrap_cues(lines: Lines, shapes: np.ndarray, endings: np.ndarray) -> np.ndarray:
    upper, last = lines.above, lines.lasts[lines.above]
    first_shapes, last_shapes = shapes[lines.starts], shapes[last]
    colons, widths = lines.any(endings == COLON), lines.boxes[2] - lines.boxes[0]
    return LINK_CUES.flags(
        upper != NONE,
        kind=WRAP,
        wrap_drop=lines.drops,
        wrap_alignment=lines.alignments,
        wrap_ending=endings[last],
        wrap_shape=first_shapes,
        wrap_same_shape=first_shapes == last_shapes,
        wrap_length=lines.lengths[upper],
        wrap_colons=2 * colons[upper] + colons,
        wrap_neighbours=2 * lines.level[upper] + lines.level,
        wrap_widens=widths > 1.2 * widths[upper],
        wrap_adjacent=last == lines.starts - 1,
        wrap_growth=grade((0.7, 1.4), lines.heights / lines.heights[upper]),
        wrap_figures=2 * (last_shapes == DIGITS) + (first_shapes == DIGITS),
        wrap_rhythm=_rhythm(lines),
    )


def _rhythm(lines: Lines) -> np.ndarray:
    """Whether a line is closer to the one above than those around them are (0), as close (1) or not (2)."""
    blanks = np.append(np.where(lines.above != NONE, lines.blanks, 1e9), 1e9)  # The last is that of NONE.
    around = np.minimum(blanks[lines.above], blanks[lines.below])
    return grade((-0.3, 0.3), (lines.blanks - around) / lines.heights)
