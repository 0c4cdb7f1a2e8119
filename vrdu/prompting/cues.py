"""Layout cues: what a reader sees of a word besides its spelling."""

from collections import Counter
from statistics import median

import numpy as np

from vrdu.prompting.facts import Facts, grade
from vrdu.prompting.joints import N_GAPS, N_SIZES
from vrdu.prompting.lines import N_ALIGNMENTS, N_DROPS, N_LENGTHS, NONE
from vrdu.prompting.passage import Passage
from vrdu.prompting.spelling import AMOUNT, COLON, N_ENDINGS, N_FIGURES, N_SHAPES, SIGNS, amount_digits

WORD_CUES = Facts(
    length=N_LENGTHS,
    line_colon=2,
    neighbours=4,
    line_shape=N_SHAPES,
    centred=2,
    drop_above=N_DROPS + 1,
    drop_below=N_DROPS + 1,
    aligned_above=N_ALIGNMENTS + 1,
    aligned_below=N_ALIGNMENTS + 1,
    left_ending=N_ENDINGS + 1,
    colon_above=2,
    lines_down=6,
    first=2,
    last=2,
    shape=N_SHAPES,
    ending=N_ENDINGS,
    gap_before=N_GAPS,
    gap_after=N_GAPS,
    height=4,
    after_colon=2,
    colons=4,
    figure=N_FIGURES,
    rank=4,
    repeats=3,
    excess_before=N_SIZES,
    excess_after=N_SIZES,
    shift=N_SIZES,
    pitch=N_SIZES,
)


def word_cues(passage: Passage) -> np.ndarray:
    """(words, `WORD_CUES`), true where a word has the cue."""
    spellings, joints, inner = passage.spellings, passage.joints, passage.lines.inner
    heights = passage.boxes[3] - passage.boxes[1]
    after = np.arange(1 - len(passage), 1)  # The first word follows the last.
    ranks, repeats = _amount_cues(passage)
    return _line_cues(passage)[passage.lines.of_word] | WORD_CUES.flags(
        np.ones(len(passage), bool),
        first=~inner,
        last=~inner[after],
        shape=spellings.shapes,
        ending=spellings.endings,
        gap_before=joints.gap,
        gap_after=joints.gap[after],
        height=grade((0.8, 1.15, 1.5), heights / (median(heights.tolist() or [0]) or 1e-9)),
        after_colon=np.append(False, spellings.endings == COLON)[:-1],
        colons=passage.colon_sides,
        figure=spellings.figures,
        rank=ranks,
        repeats=repeats,
        excess_before=joints.excess,
        excess_after=joints.excess[after],
        shift=joints.shift,
        pitch=joints.pitch,
    )


def _amount_cues(passage: Passage) -> np.ndarray:
    """For each amount but zero: whether it is the largest (1), the next (2) or less, and its repeats."""
    words = np.flatnonzero(passage.spellings.figures == AMOUNT).tolist()
    amounts = {word: amount for word in words if (amount := amount_digits(passage.texts[word]))}
    counts = Counter(amounts.values())
    ranks = dict(zip(sorted(counts, reverse=True), (1, 2), strict=False))
    cues = np.zeros((2, len(passage)), np.intp)
    for word, amount in amounts.items():
        cues[0, word], cues[1, word] = ranks.get(amount, 3), min(counts[amount] - 1, 2)
    return cues


def _line_cues(passage: Passage) -> np.ndarray:
    lines, shapes, endings = passage.lines, passage.spellings.shapes, passage.spellings.endings
    has_above, has_below, width = lines.above != NONE, lines.below != NONE, passage.page.width
    numbers, colons = np.arange(len(lines)), endings[lines.lasts] == COLON
    # A line has a shape if its words, but for signs, have just one. SIGNS is the highest shape.
    lowest = np.minimum.reduceat(shapes, lines.starts)
    is_mixed = lines.any((shapes != lowest[lines.of_word]) & (shapes != SIGNS))
    return WORD_CUES.flags(
        np.ones(len(lines), bool),
        length=lines.lengths,
        line_colon=colons,
        neighbours=2 * lines.level + np.append(lines.level, False)[1:],
        line_shape=np.where(is_mixed, SIGNS, lowest),
        centred=abs(lines.boxes[0] + lines.boxes[2] - width) < 0.12 * width,
        drop_above=has_above * (1 + lines.drops),
        drop_below=has_below * (1 + lines.drops[lines.below]),
        aligned_above=has_above * (1 + lines.alignments),
        aligned_below=has_below * (1 + lines.alignments[lines.below]),
        left_ending=lines.level * (1 + endings[lines.starts - 1]),
        colon_above=has_above & colons[lines.above],
        lines_down=grade((1, 2, 4, 8, 16), numbers),
    )
