"""Finding the stretches of a text that may be names, and the part that each plays on its line."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate

import numpy as np
from msgspec import Struct

from vrdu.kb_service.names import MAX_TOKENS, TOKEN, digest, outline, spelling
from vrdu.kb_service.store import Store

# No name crosses these. Three spaces, a tab or a row of leaders is how plain text shows a column gap.
_CLAUSE_END = re.compile(r"\s*:|[;|\n\t]| {3,}|\.{3,}|_{2,}")
_WORD = re.compile(r"[^\W\d_]{2}")
MAX_CELL_WORDS = 5

KEY = 0  # all that stands before a colon
CELL = 1  # a line's only words, as in a column heading or the start of a receipt's row
IN_LABEL = 2  # some words of a key or short line
RUNNING = 3  # in a sentence


class Spot(Struct, gc=False):
    """`before` and `after` are the neighbouring words, where only a space or a joining mark lies between."""

    start: int
    end: int
    text: str
    role: int
    before: str
    after: str
    opens: bool
    """Whether a line or sentence starts here, which makes a capital letter say nothing."""


def find_spots(text: str, store: Store) -> Iterator[Spot]:
    """Each run of tokens that the store knows a name like, and each key, as it may hold a typing error."""
    clauses, runs, keys = [], [], []
    start = 0
    for end in _CLAUSE_END.finditer(text + "\n"):
        tokens = list(TOKEN.finditer(text, start, end.start()))
        start = end.end()
        outlines = [_outline(token[0]) for token in tokens]
        words = [index for index, token in enumerate(tokens) if _WORD.search(token[0])]
        clause = (tokens, words, end[0].endswith(":"))
        clauses.append(clause)
        for first in range(len(tokens)):
            for last, joined in enumerate(accumulate(outlines[first : first + MAX_TOKENS]), first):
                runs.append((clause, first, last))
                keys.append(digest(joined))
                if joined[-1:] == b"s":
                    runs.append(runs[-1])
                    keys.append(digest(joined[:-1]))
    found = {}
    for number in np.flatnonzero(store.holds(np.array(keys, np.uint64))).tolist():
        clause, first, last = runs[number]
        found[clause[0][first].start(), clause[0][last].end()] = runs[number]
    for clause in clauses:
        tokens, words, _ = clause
        if 0 < len(words) <= MAX_CELL_WORDS:
            found[tokens[words[0]].start(), tokens[words[-1]].end()] = (clause, words[0], words[-1])
    for (start, stop), ((tokens, words, colon), first, last) in found.items():
        if words and (first > words[0] or last < words[-1]):
            role = IN_LABEL if len(words) <= MAX_CELL_WORDS else RUNNING
        else:
            role = KEY if colon else CELL
        gap = text[tokens[first - 1].end() : start] if first else "."
        before = tokens[first - 1][0] if gap in _JOINTS else ""
        joined_on = last + 1 < len(tokens) and text[stop : tokens[last + 1].start()] in _JOINTS
        after = tokens[last + 1][0] if joined_on else ""
        yield Spot(start, stop, text[start:stop], role, before, after, gap.strip()[:1] in _OPENERS)


_JOINTS = frozenset([" ", "-", "- ", "'", "’"])
_OPENERS = frozenset(".!?")


@lru_cache(1 << 16)
def _outline(token: str) -> bytes:
    return outline(spelling(token))
