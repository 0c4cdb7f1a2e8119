"""Joining keys to values, from where they stand on the page."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np

from vrdu.documents import Document
from vrdu.records.conventions import Conventions
from vrdu.records.results import Pair, Span
from vrdu.records.text import Layout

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


_ALL_UP_TO = 100_000
"""With more keys times values on a page than this, a value is tried only with the keys around it."""
_AROUND = 8
_STRETCHES = (0.25, 1.0), (0.02, 1.0), (1.0, 0.002)
"""Distances across and down are weighed so, to find the keys near a value, in its row and in its column."""


def make_pairs(document: Document, spans: Sequence[Span], conventions: Conventions) -> list[Pair]:
    """Each value with its key on the same page, in the order of `spans`."""
    layout, groups = Layout(document), defaultdict(list)
    for span in spans:
        groups[span.page, span.label].append(span)
    pairs: list[Pair] = []
    for key_label, value_label in conventions.pair_labels:
        for page in sorted({page for page, _ in groups}):
            keys, values = groups[page, key_label], groups[page, value_label]
            pairs += _link(layout, keys, values) if keys and values else []
    return pairs


class Candidates:
    """The links worth weighing between a page's keys and values, by key and then by value.

    `key` and `value` hold each link's two ends, and `key_boxes` and `value_boxes` are (4, links).
    """

    def __init__(self, keys: Sequence[Span], values: Sequence[Span]) -> None:
        key_boxes, value_boxes = (np.array([span.box for span in spans]).T for spans in (keys, values))
        if len(keys) * len(values) <= _ALL_UP_TO:
            links = np.arange(len(keys) * len(values))
        else:
            around = _keys_around(key_boxes, value_boxes)
            links = np.unique(around * len(values) + np.arange(len(values))[:, None])
        self.key, self.value = np.divmod(links, len(values))
        self.key_boxes, self.value_boxes = key_boxes[:, self.key], value_boxes[:, self.value]


def _keys_around(key_boxes: np.ndarray, value_boxes: np.ndarray) -> np.ndarray:
    """For each value, a row of the keys that are near it in some way."""
    from scipy.spatial import KDTree

    keys, values = ((boxes[:2] + boxes[2:]).T for boxes in (key_boxes, value_boxes))
    ranks = range(1, min(_AROUND, len(keys)) + 1)
    return np.hstack([KDTree(keys * by).query(values * by, ranks)[1] for by in _STRETCHES])


def _link(layout: Layout, keys: list[Span], values: list[Span]) -> Iterator[Pair]:
    links = Candidates(keys, values)
    odds = np.zeros(len(links.key))
    for name, sign in cues(layout, keys, values, links).items():
        odds += WEIGHTS[name] * sign
    chances = 1 / (1 + np.exp(-odds))
    likely = np.flatnonzero(chances >= LEAST_FIRST)
    likely = likely[np.lexsort((-chances[likely], links.value[likely]))]
    ranked = zip(
        links.value[likely].tolist(), links.key[likely].tolist(), chances[likely].tolist(), strict=True
    )
    for value, own in groupby(ranked, itemgetter(0)):
        for (_, key, chance), least in zip(own, (LEAST_FIRST, LEAST_OTHER), strict=False):
            if chance >= least:
                score = chance * min(keys[key].score, values[value].score)
                yield Pair(keys[key], values[value], round(score, 4))


def cues(
    layout: Layout, keys: Sequence[Span], values: Sequence[Span], links: Candidates
) -> dict[str, np.ndarray]:
    """Named signs of each link. Distances are in text heights."""
    key, value = links.key, links.value
    unit = layout.height([word for span in (*keys, *values) for word in span.words])
    key_left, key_top, key_right, key_bottom = links.key_boxes / unit
    left, top, right, bottom = boxes = links.value_boxes / unit
    across = np.maximum(left - key_right, key_left - right)
    down = np.maximum(top - key_bottom, key_top - bottom)
    off_line = np.minimum(abs(top - key_top), abs(top + bottom - key_top - key_bottom) / 2)
    off_line = np.minimum(off_line, abs(bottom - key_bottom))
    off_column = np.minimum(abs(left - key_left), abs(left + right - key_left - key_right) / 2)
    rightward, downward = left > (key_left + key_right) / 2, top > (key_top + key_bottom) / 2
    beside = rightward & (down < -0.1)
    below = downward & (across < 0.5) & ~beside
    gap_x, gap_y = np.maximum(across, 0), np.maximum(down, 0)

    first_left = _nearest(gap_x + 4 * off_line, beside, value)
    first_right = _nearest(gap_x + 4 * off_line, first_left, key)
    first_above = _nearest(gap_y + 0.1 * off_column, below, value)
    first_below = _nearest(gap_y, first_above, key)
    has_left, has_right = _count(first_right, value) > 0, _count(first_right, key) > 0
    has_below = _count(first_below & ~has_left, key) > 0
    colon = np.array([span.text.rstrip().endswith((":", "：")) for span in keys])[key]
    earlier = (key_top < bottom) & (key_left < right)
    # A step down costs more than a step across, as it does in reading.
    distance = 0.25 * gap_x + gap_y + 0.5 * np.minimum(off_line, 2) + 3 * ~earlier
    further, far_x, far_y = distance - _least(distance, value), np.log1p(gap_x), np.log1p(gap_y)
    return {
        "any": np.ones_like(beside),
        "gap across": far_x,
        "gap down": far_y,
        "further than the closest key": np.log1p(further),
        "further than the closest value": np.log1p(distance - _least(distance, key)),
        "closest key": further == 0,
        "key comes earlier": earlier,
        "beside": beside,
        "beside, off the line": beside * np.minimum(off_line, 2),
        "beside, far": beside * far_x,
        "first key to the left": first_left,
        "first to the left and right": first_right,
        "first to the left, with a colon": first_right & colon,
        "first to the left, heads a column": first_left & has_below,
        "below": below,
        "below, off the column": below * np.log1p(off_column),
        "below, far": below * far_y,
        "first key above": first_above,
        "first above and below": first_below,
        "first above, long column": first_above * np.log1p(_count(first_above, key)),
        "first above, with a colon": first_above & colon,
        "first above, value has a key to its left": first_above & has_left,
        "first above, key has a value to its right": first_above & has_right,
        "value has another key to its left": has_left & ~first_left,
        "value has another key with a colon": (_count(first_right & colon, value) > 0) & ~first_left,
        "key has another value to its right": has_right & ~first_left,
        "under the key's own value": _under_own_value(first_right, boxes, links) & ~has_left,
        "colon": colon & earlier,
    }


def _under_own_value(owns: np.ndarray, boxes: np.ndarray, links: Candidates) -> np.ndarray:
    """Whether a value goes on a list that starts beside the key, with no other key's value between."""
    own = _least(np.where(owns, np.arange(len(owns)), np.inf), links.key)
    has_own = own < np.inf
    left, top, right, _ = boxes
    own_left, own_top, own_right, own_bottom = boxes[:, np.where(has_own, own, 0).astype(int)]
    under = has_own & (top > own_top) & (left < own_right) & (right > own_left)
    return _nearest(top - own_bottom, under, links.value)


def _nearest(distances: np.ndarray, allowed: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Whether each link is the shortest of the `allowed` ones that share its end."""
    return allowed & (distances == _least(np.where(allowed, distances, np.inf), ends))


def _least(values: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """For each link, the least value among the links that share its end."""
    least = np.full(ends.max() + 1, np.inf)
    np.minimum.at(least, ends, values)
    return least[ends]


def _count(flags: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """For each link, how many of those that share its end are flagged."""
    return np.bincount(ends, flags)[ends]
