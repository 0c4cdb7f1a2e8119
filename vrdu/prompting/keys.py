"""The words that may be naming a word: the key to its left, and the key or column heading above it."""

import re

from vrdu.prompting import facts
from vrdu.prompting.passage import Line, Passage

_KEY_WORDS = 4
_LINES_TO_THE_LEFT = 3
_WORDY = re.compile(r"[^\W\d_]{3}|[\u3040-\u9fff]")


def find_keys(passage: Passage) -> list[tuple[range, range]]:
    """For each word, the positions of its key to the left and of its key above; empty if it has none."""
    wordy = [bool(_WORDY.search(text)) for text in passage.texts]

    def tail(line: Line, stop: int) -> range:
        words = range(max(line.start, stop - _KEY_WORDS), stop)
        return words if any(wordy[words.start : stop]) else range(0)

    keys = []
    headings: dict[int, range] = {}
    for number, line in enumerate(passage.lines):
        above = range(0)
        if line.above:
            above = tail(line.above, line.above.stop) or headings[line.above.start]
        headings[line.start] = above
        left, other = range(0), number
        while not left and passage.lines[other].level_with_previous and number - other < _LINES_TO_THE_LEFT:
            other -= 1
            left = tail(passage.lines[other], passage.lines[other].stop)
        after_colon = False
        for word in range(line.start, line.stop):
            near = range(0) if after_colon or wordy[word] else tail(line, word)
            keys.append((near or left, above))
            if facts.ending(passage.texts[word]) == facts.COLON and (key := tail(line, word + 1)):
                left, after_colon = key, True
    return keys
