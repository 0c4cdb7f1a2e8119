"""The words that each word may continue, and the layout's evidence for it.

A word may continue the one read before it or, at the start of a line, the last word of the line above.
The second kind of link keeps a wrapped value whole when another column stands beside it.
"""

from bisect import bisect
from typing import NamedTuple

from vrdu.prompting import facts
from vrdu.prompting.cues import N_GAPS, colon_sides, gaps
from vrdu.prompting.facts import COLON, COMMA, DIGITS, LOWER, N_ENDINGS, N_SHAPES, Facts
from vrdu.prompting.joints import N_SIZES, find_joints
from vrdu.prompting.passage import Line, Passage

IN_LINE, OVER_GAP, FAR, WRAP = range(4)

LINK_CUES = Facts(
    kind=4,
    line_gap=N_GAPS,
    line_ending=N_ENDINGS,
    line_own_ending=N_ENDINGS,
    line_ending_and_gap=N_ENDINGS * N_GAPS,
    line_shapes=N_SHAPES**2,
    line_length=facts.N_LENGTHS,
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
    wrap_drop=facts.N_DROPS,
    wrap_alignment=facts.N_ALIGNMENTS,
    wrap_ending=N_ENDINGS,
    wrap_shape=N_SHAPES,
    wrap_same_shape=2,
    wrap_length=facts.N_LENGTHS,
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
    """For each word, the cues of its link to the previous word and to `above`; empty where there is none."""

    previous: list[list[int]]
    wrap: list[list[int]]
    above: list[int]


def link_priors(*, gold_segments: bool) -> list[float]:
    """The log-odds that each cue gives a link before any tuning: a colon ends a key, a comma runs on."""
    return _SEGMENT_HABITS if gold_segments else _PRINT_HABITS


def find_links(passage: Passage) -> Links:
    shapes, endings = list(map(facts.shape, passage.texts)), list(map(facts.ending, passage.texts))
    heights = [box[3] - box[1] or 1e-9 for box in passage.boxes]
    spaces, joints = gaps(passage), find_joints(passage)
    links = Links([], [], [])
    for line in passage.lines:
        start = line.start
        above = line.above.stop - 1 if line.above else start
        if line.level_with_previous:
            pair = shapes[start - 1] * N_SHAPES + shapes[start]
            cues = LINK_CUES.rows(
                kind=OVER_GAP, over_gap=spaces[start], over_ending=endings[start - 1], over_shapes=pair
            )
        else:
            cues = LINK_CUES.rows(kind=FAR) if start and above != start - 1 else []
        links.previous.append(cues)
        links.wrap.append(_wrap_cues(line.above, line, shapes, endings) if line.above else [])
        links.above.append(above)
        colons = [word for word in range(start, line.stop) if endings[word] == COLON]
        for word in range(start + 1, line.stop):
            links.previous.append(
                LINK_CUES.rows(
                    kind=IN_LINE,
                    line_gap=spaces[word],
                    line_ending=endings[word - 1],
                    line_own_ending=endings[word],
                    line_ending_and_gap=endings[word - 1] * N_GAPS + spaces[word],
                    line_shapes=shapes[word - 1] * N_SHAPES + shapes[word],
                    line_length=facts.length(line),
                    line_colons=colon_sides(colons, word),
                    line_growth=bisect((0.7, 1.4), heights[word] / heights[word - 1]),
                    **joints[word]._asdict(),
                )
            )
            links.wrap.append([])
            links.above.append(word)
    return links


def _wrap_cues(upper: Line, line: Line, shapes: list[int], endings: list[int]) -> list[int]:
    last = upper.stop - 1
    return LINK_CUES.rows(
        kind=WRAP,
        wrap_drop=facts.drop(upper, line),
        wrap_alignment=facts.alignment(upper, line),
        wrap_ending=endings[last],
        wrap_shape=shapes[line.start],
        wrap_same_shape=shapes[line.start] == shapes[last],
        wrap_length=facts.length(upper),
        wrap_colons=2 * (COLON in endings[upper.start : upper.stop])
        + (COLON in endings[line.start : line.stop]),
        wrap_neighbours=2 * upper.level_with_previous + line.level_with_previous,
        wrap_widens=line.box[2] - line.box[0] > 1.2 * (upper.box[2] - upper.box[0]),
        wrap_adjacent=last == line.start - 1,
        wrap_growth=bisect((0.7, 1.4), line.height / upper.height),
        wrap_figures=2 * (shapes[last] == DIGITS) + (shapes[line.start] == DIGITS),
        wrap_rhythm=_rhythm(upper, line),
    )


def _rhythm(upper: Line, line: Line) -> int:
    """Whether two lines are closer to each other than to those around them (0), as close (1) or not (2)."""
    pairs = (upper.above, upper), (line, line.below)
    around = min((lower.box[1] - higher.box[3] for higher, lower in pairs if higher and lower), default=1e9)
    return bisect((-0.3, 0.3), (line.box[1] - upper.box[3] - around) / line.height)
