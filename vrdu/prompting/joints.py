"""How two neighbouring words of a line meet. A filled-in value seldom matches its key's spacing or type."""

from bisect import bisect
from statistics import median, median_low
from typing import NamedTuple

from vrdu.prompting.passage import Passage

N_SIZES = 5
TICKS = frozenset("☐☑☒□■✓✔✗✘xX")


class Joint(NamedTuple):
    """Each but `ticks` runs from 0, an ordinary space within one phrase, to 4.

    `space` is the gap in characters, and `excess` how far it exceeds the line's other gaps. `shift` is the
    step in the baseline, and `pitch` the change in the width of a character.
    """

    space: int = 0
    excess: int = 0
    shift: int = 0
    pitch: int = 0
    ticks: int = 0


def find_joints(passage: Passage) -> list[Joint]:
    """The joint before each word, and after the last; all zeros at the ends of a line."""
    texts, boxes = passage.texts, passage.boxes
    pitches = [(box[2] - box[0]) / len(text) or 1e-9 for box, text in zip(boxes, texts, strict=True)]
    inner = [range(line.start + 1, line.stop) for line in passage.lines]
    gaps = {word: boxes[word][0] - boxes[word - 1][2] for words in inner for word in words}
    page_gap = median(gaps.values()) if gaps else 0
    joints = [Joint()] * (len(texts) + 1)
    for line, words in zip(passage.lines, inner, strict=True):
        pitch = median(pitches[line.start : line.stop])
        usual_gap = median_low(gaps[word] for word in words) if len(words) > 2 else page_gap
        for word in words:
            before, box = boxes[word - 1], boxes[word]
            narrow, wide = sorted(pitches[word - 1 : word + 1])
            joints[word] = Joint(
                space=bisect((1, 1.5, 2, 3), gaps[word] / pitch),
                excess=bisect((0.15, 0.35, 0.6, 0.9), (gaps[word] - usual_gap) / line.height),
                shift=bisect(
                    (0.08, 0.16, 0.3, 0.4), abs(box[1] + box[3] - before[1] - before[3]) / 2 / line.height
                ),
                # Short words are too uneven to show a change of type.
                pitch=bisect((1.2, 1.5, 2, 3), wide / narrow)
                * (min(map(len, texts[word - 1 : word + 1])) > 2),
                ticks=2 * (texts[word - 1] in TICKS) + (texts[word] in TICKS),
            )
    return joints
