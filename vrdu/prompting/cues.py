"""Layout cues: what a reader sees of a word besides its spelling."""

import re
from bisect import bisect
from collections import Counter
from statistics import median

from vrdu.prompting import facts
from vrdu.prompting.facts import COLON, Facts
from vrdu.prompting.joints import N_SIZES, find_joints
from vrdu.prompting.passage import Line, Passage

N_GAPS = 10
WORD_CUES = Facts(
    length=facts.N_LENGTHS,
    line_colon=2,
    neighbours=4,
    line_shape=facts.N_SHAPES,
    centred=2,
    drop_above=facts.N_DROPS + 1,
    drop_below=facts.N_DROPS + 1,
    aligned_above=facts.N_ALIGNMENTS + 1,
    aligned_below=facts.N_ALIGNMENTS + 1,
    left_ending=facts.N_ENDINGS + 1,
    colon_above=2,
    lines_down=6,
    first=2,
    last=2,
    shape=facts.N_SHAPES,
    ending=facts.N_ENDINGS,
    gap_before=N_GAPS,
    gap_after=N_GAPS,
    height=4,
    after_colon=2,
    colons=4,
    figure=6,
    rank=4,
    repeats=3,
    excess_before=N_SIZES,
    excess_after=N_SIZES,
    shift=N_SIZES,
    pitch=N_SIZES,
)

_FIGURES = re.compile(
    r".*?(?<!\d)(\d{1,4}[-/.]\w{1,3}[-/.]\d{2,4})(?!\d).*"  # a date
    r"|\D*(\d+:\d\d).*"  # a time
    r"|\D*(\d[\d.,']*[.,]\d{2,3})\D{0,3}"  # an amount
    r"|\D?(\d{1,3})\D?"  # a count
    r"|.*(\d).*"
)
_AMOUNT = 3


def word_cues(passage: Passage) -> list[list[int]]:
    """Each word's rows of `WORD_CUES`."""
    texts, boxes = passage.texts, passage.boxes
    shapes, endings = list(map(facts.shape, texts)), list(map(facts.ending, texts))
    figures = [
        _FIGURES.fullmatch(text[:40]) if shape == facts.DIGITS else None
        for text, shape in zip(texts, shapes, strict=True)
    ]
    amounts = [
        int(re.sub(r"\D", "", found[_AMOUNT])) if found and found[_AMOUNT] else None for found in figures
    ]
    counts = Counter(amounts)
    ranks = {
        amount: 1 + min(rank, 2) for rank, amount in enumerate(sorted(filter(None, counts), reverse=True))
    }
    usual_height = median(box[3] - box[1] for box in boxes) or 1e-9
    spaces, joints = gaps(passage), find_joints(passage)
    cues = []
    for number, line in enumerate(passage.lines):
        shared = _line_cues(passage, number, line, shapes, endings)
        colons = [word for word in range(line.start, line.stop) if endings[word] == COLON]
        for word in range(line.start, line.stop):
            figure, amount = figures[word], amounts[word]
            own = WORD_CUES.rows(
                first=word == line.start,
                last=word == line.stop - 1,
                shape=shapes[word],
                ending=endings[word],
                gap_before=spaces[word],
                gap_after=spaces[word + 1],
                height=bisect((0.8, 1.15, 1.5), (boxes[word][3] - boxes[word][1]) / usual_height),
                after_colon=word > 0 and endings[word - 1] == COLON,
                colons=colon_sides(colons, word),
                figure=(figure and figure.lastindex) or 0,
                rank=ranks[amount] if amount else 0,
                repeats=min(counts[amount] - 1, 2) if amount else 0,
                excess_before=joints[word].excess,
                excess_after=joints[word + 1].excess,
                shift=joints[word].shift,
                pitch=joints[word].pitch,
            )
            cues.append(shared + own)
    return cues


def gaps(passage: Passage) -> list[int]:
    """The gap before each word and after the last: six sizes along a row, three down to the next, or none."""
    boxes, lines = passage.boxes, passage.line_of_each_word()
    sizes = [N_GAPS - 1] * (len(boxes) + 1)
    for word in range(1, len(boxes)):
        line, before, box = lines[word], boxes[word - 1], boxes[word]
        height = max(line.height, lines[word - 1].height)
        if word > line.start or line.level_with_previous:
            sizes[word] = bisect((0.35, 0.6, 1.0, 1.5, 4), (box[0] - before[2]) / height)
        else:
            sizes[word] = 6 + bisect((0.5, 1.5), (box[1] - before[3]) / height)
    return sizes


def colon_sides(colons: list[int], word: int) -> int:
    """Whether the line has a colon before the word, and whether it has one at or after it."""
    return 2 * (colons[0] < word) + (colons[-1] >= word) if colons else 0


def _line_cues(passage: Passage, number: int, line: Line, shapes: list[int], endings: list[int]) -> list[int]:
    above, below, width = line.above, line.below, passage.page.width
    has_right = number + 1 < len(passage.lines) and passage.lines[number + 1].level_with_previous
    own_shapes = set(shapes[line.start : line.stop]) - {facts.SIGNS}
    return WORD_CUES.rows(
        length=facts.length(line),
        line_colon=endings[line.stop - 1] == COLON,
        neighbours=2 * line.level_with_previous + has_right,
        line_shape=own_shapes.pop() if len(own_shapes) == 1 else facts.SIGNS,
        centred=abs(line.box[0] + line.box[2] - width) < 0.12 * width,
        drop_above=1 + facts.drop(above, line) if above else 0,
        drop_below=1 + facts.drop(line, below) if below else 0,
        aligned_above=1 + facts.alignment(above, line) if above else 0,
        aligned_below=1 + facts.alignment(line, below) if below else 0,
        left_ending=1 + endings[line.start - 1] if line.level_with_previous else 0,
        colon_above=above is not None and endings[above.stop - 1] == COLON,
        lines_down=bisect((1, 2, 4, 8, 16), number),
    )
