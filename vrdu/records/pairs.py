"""Joining keys to values, from where they stand on the page."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from vrdu.documents import Document
from vrdu.records.conventions import Conventions
from vrdu.records.results import Pair, Span
from vrdu.records.text import Layout

if TYPE_CHECKING:
    from numpy import ndarray

WEIGHTS = {
    "any": -0.39,
    "gap across": -0.41,
    "gap down": -1.09,
    "further than the closest key": -1.75,
    "further than the closest value": 0.33,
    "closest key": 1.42,
    "key comes earlier": 0.2,
    "beside": 1.14,
    "beside, off the line": -2.81,
    "beside, far": 0.42,
    "first key to the left": 1.26,
    "first to the left and right": 0.01,
    "first to the left, with a colon": 0.25,
    "first to the left, heads a column": -0.32,
    "below": -0.29,
    "below, off the column": -1.76,
    "below, far": 1.22,
    "first key above": 2.19,
    "first above and below": -0.41,
    "first above, long column": 1.41,
    "first above, with a colon": -2.22,
    "first above, value has a key to its left": 0.05,
    "first above, key has a value to its right": -0.63,
    "value has another key to its left": -1.0,
    "value has another key with a colon": -1.33,
    "key has another value to its right": -1.76,
    "under the key's own value": 1.35,
    "colon": 1.47,
}
"""The log odds that each cue adds to a link. `benchmarks/pairs.py --fit` fits them."""

LEAST_FIRST, LEAST_OTHER = 0.15, 0.5
"""How likely a value's best key must be, and how likely a second one, such as the head of its column."""


def make_pairs(document: Document, spans: Sequence[Span], conventions: Conventions) -> list[Pair]:
    """Each value with its key on the same page, in the order of `spans`."""
    layout = Layout(document)
    pairs: list[Pair] = []
    for key_label, value_label in conventions.pair_labels:
        for page in sorted({span.page for span in spans}):
            keys = [span for span in spans if span.page == page and span.label == key_label]
            values = [span for span in spans if span.page == page and span.label == value_label]
            pairs += _link(layout, keys, values) if keys and values else []
    return pairs


def _link(layout: Layout, keys: list[Span], values: list[Span]) -> Iterator[Pair]:
    import numpy as np

    odds = sum((WEIGHTS[name] * cue for name, cue in cues(layout, keys, values)), np.zeros((1, 1)))
    for value, chances in zip(values, 1 / (1 + np.exp(-odds.T)), strict=True):
        for rank, number in enumerate(np.argsort(-chances, kind="stable")[:2]):
            if chances[number] >= (LEAST_OTHER if rank else LEAST_FIRST):
                score = float(chances[number]) * min(keys[number].score, value.score)
                yield Pair(keys[number], value, round(score, 4))


def cues(layout: Layout, keys: Sequence[Span], values: Sequence[Span]) -> Iterator[tuple[str, "ndarray"]]:
    """Named signs of a link, each of shape (keys, values). Distances are in text heights."""
    import numpy as np

    unit = layout.height([word for span in (*keys, *values) for word in span.words])
    key_left, key_top, key_right, key_bottom = np.array([key.box for key in keys]).T[:, :, None] / unit
    left, top, right, bottom = np.array([value.box for value in values]).T[:, None, :] / unit
    across = np.maximum(left - key_right, key_left - right)
    down = np.maximum(top - key_bottom, key_top - bottom)
    off_line = np.minimum(abs(top - key_top), abs(top + bottom - key_top - key_bottom) / 2)
    off_line = np.minimum(off_line, abs(bottom - key_bottom))
    off_column = np.minimum(abs(left - key_left), abs(left + right - key_left - key_right) / 2)
    rightward, downward = left > (key_left + key_right) / 2, top > (key_top + key_bottom) / 2
    beside = rightward & (down < -0.1)
    below = downward & (across < 0.5) & ~beside
    gap_x, gap_y = np.maximum(across, 0), np.maximum(down, 0)

    def nearest(distance: "ndarray", allowed: "ndarray", axis: int) -> "ndarray":
        distance = np.where(allowed, distance, np.inf)
        return allowed & (distance == distance.min(axis, keepdims=True))

    first_left = nearest(gap_x + 4 * off_line, beside, 0)
    first_right = nearest(gap_x + 4 * off_line, first_left, 1)
    first_above = nearest(gap_y + 0.1 * off_column, below, 0)
    first_below = nearest(gap_y, first_above, 1)
    has_left, has_right = first_right.any(0, keepdims=True), first_right.any(1, keepdims=True)
    has_below = (first_below & ~has_left).any(1, keepdims=True)
    colon = np.array([key.text.rstrip().endswith((":", "：")) for key in keys])[:, None]
    earlier = (key_top < bottom) & (key_left < right)
    # A step down costs more than a step across, as it does in reading.
    distance = 0.25 * gap_x + gap_y + 0.5 * np.minimum(off_line, 2) + 3 * ~earlier
    closest = nearest(distance, np.ones_like(beside), 0)
    column_size = np.log1p(first_above.sum(1, keepdims=True))
    yield from {
        "any": np.ones_like(distance),
        "gap across": np.log1p(gap_x),
        "gap down": np.log1p(gap_y),
        "further than the closest key": np.log1p(distance - distance.min(0)),
        "further than the closest value": np.log1p(distance - distance.min(1, keepdims=True)),
        "closest key": closest,
        "key comes earlier": earlier,
        "beside": beside,
        "beside, off the line": beside * np.minimum(off_line, 2),
        "beside, far": beside * np.log1p(gap_x),
        "first key to the left": first_left,
        "first to the left and right": first_right,
        "first to the left, with a colon": first_right & colon,
        "first to the left, heads a column": first_left & has_below,
        "below": below,
        "below, off the column": below * np.log1p(off_column),
        "below, far": below * np.log1p(gap_y),
        "first key above": first_above,
        "first above and below": first_below,
        "first above, long column": first_above * column_size,
        "first above, with a colon": first_above & colon,
        "first above, value has a key to its left": first_above & has_left,
        "first above, key has a value to its right": first_above & has_right,
        "value has another key to its left": has_left & ~first_left,
        "value has another key with a colon": (first_right & colon).any(0, keepdims=True) & ~first_left,
        "key has another value to its right": has_right & ~first_left,
        "under the key's own value": _under_own_value(first_right, left, top, right, bottom) & ~has_left,
        "colon": colon & earlier,
    }.items()


def _under_own_value(
    owns: "ndarray", left: "ndarray", top: "ndarray", right: "ndarray", bottom: "ndarray"
) -> "ndarray":
    """Whether a value goes on a list that starts beside the key, with no other key's value between."""
    import numpy as np

    own = owns.argmax(1)[:, None]
    under = owns.any(1, keepdims=True) & (top > top[0, own]) & (left < right[0, own]) & (right > left[0, own])
    gaps = np.where(under, top - bottom[0, own], np.inf)
    return under & (gaps == gaps.min(0))
