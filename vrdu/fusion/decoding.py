"""From per-word scores to entities. Each decoder gives (type, positions, score); type 0 is background."""

from collections.abc import Iterator
from math import exp

import numpy as np

Decoded = tuple[int, list[int], float]

LINK_WEIGHT = 1.5
"""Boundaries are surer than types, so they count for more."""


def decode_links(types: np.ndarray, links: np.ndarray, above: list[int]) -> Iterator[Decoded]:
    """Viterbi on a forest: linked words share one type, and a type may change only at a beginning.

    `types` (words, types) and `links` (words, 3) are log-probabilities. A word begins an entity,
    continues the previous word, or continues word `above`.
    """
    begins, follows, wraps = links.T.astype(float)
    parents = np.where(wraps > follows, above, np.arange(-1, len(above) - 1)).tolist()
    joined = np.logaddexp(follows, wraps)
    gains = (LINK_WEIGHT * (joined - begins)).tolist()
    # A link that gains nothing is never kept, so it has no bearing on its parent's type.
    subtrees = types.tolist()
    for word in range(len(types) - 1, 0, -1):
        if (gain := gains[word]) > 0:
            own, parent, alone = subtrees[word], parents[word], max(subtrees[word])
            subtrees[parent] = [
                total + (score + gain if score + gain > alone else alone)
                for total, score in zip(subtrees[parent], own, strict=True)
            ]
    groups: list[tuple[int, list[int]]] = []
    group_of: list[tuple[int, list[int]]] = []
    for word, (own, gain, parent) in enumerate(zip(subtrees, gains, parents, strict=True)):
        if word and own[(group := group_of[parent])[0]] + gain > max(own):
            group[1].append(word)
        else:
            groups.append(group := (own.index(max(own)), [word]))
        group_of.append(group)
    typed = types[np.arange(len(types)), [kind for kind, _ in group_of]].tolist()
    opens, keeps, ends = begins.tolist(), joined.tolist(), [*np.logaddexp(begins, wraps)[1:].tolist(), 0]
    for kind, words in groups:
        if kind:
            boundaries = opens[words[0]] + sum([keeps[word] for word in words[1:]]) + ends[words[-1]]
            yield kind, words, exp(sum([typed[word] for word in words]) / len(words) + boundaries)


def decode_bio(types: np.ndarray, boundaries: np.ndarray) -> Iterator[Decoded]:
    """PPTSER's rule: a word takes its best type and boundary; a span that opens as inner is dropped."""
    kinds, inner = types.argmax(1), boundaries.argmax(1)
    for start in np.flatnonzero((kinds > 0) & (inner == 0)).tolist():
        stop = start + 1
        while stop < len(kinds) and inner[stop] and kinds[stop] == kinds[start]:
            stop += 1
        yield (
            int(kinds[start]),
            list(range(start, stop)),
            float(np.exp(types[start:stop, kinds[start]].mean())),
        )


def decode_ends(starts: np.ndarray, ends: np.ndarray) -> list[Decoded]:
    """Many spans from start and end probabilities, (words, labels). Where two overlap, the surer stays.

    Each likely start takes the likeliest end before the label's next likely start.
    """
    found = []
    for label in range(starts.shape[1]):
        opens = np.flatnonzero(starts[:, label] > 0.5).tolist()
        for start, limit in zip(opens, [*opens[1:], len(starts)], strict=False):
            likely = np.flatnonzero(ends[start:limit, label] > 0.5)
            last = start + int(likely[0] if len(likely) else ends[start:limit, label].argmax())
            found.append(
                (label + 1, list(range(start, last + 1)), float(starts[start, label] * ends[last, label]))
            )
    taken: set[int] = set()
    kept = []
    for span in sorted(found, key=lambda span: -span[2]):
        if taken.isdisjoint(span[1]):
            taken.update(span[1])
            kept.append(span)
    return sorted(kept, key=lambda span: span[1])
