"""From per-word scores to entities. Each decoder gives (type, positions, score); type 0 is background."""

from collections.abc import Iterator

import numpy as np

Decoded = tuple[int, list[int], float]

LINK_WEIGHT = 1.5
"""Boundaries are surer than types, so they count for more."""


def decode_links(types: np.ndarray, links: np.ndarray, above: list[int]) -> Iterator[Decoded]:
    """Viterbi on a forest: linked words share one type, and a type may change only at a beginning.

    `types` (words, types) and `links` (words, 3) are log-probabilities. A word begins an entity,
    continues the previous word, or continues word `above`.
    """
    wraps = (links[:, 2] > links[:, 1]).tolist()
    parents = [above[word] if wrap else word - 1 for word, wrap in enumerate(wraps)]
    joined = np.logaddexp(links[:, 1], links[:, 2])
    gains = (LINK_WEIGHT * (joined - links[:, 0])).tolist()
    subtrees = types.copy()
    for word in range(len(types) - 1, 0, -1):
        subtrees[parents[word]] += np.maximum(subtrees[word] + gains[word], subtrees[word].max())
    scores, free = subtrees.tolist(), subtrees.argmax(1).tolist()
    groups: list[tuple[int, list[int]]] = []
    group_of: list[int] = []
    for word, parent in enumerate(parents):
        if word and scores[word][groups[group_of[parent]][0]] + gains[word] > scores[word][free[word]]:
            group_of.append(group_of[parent])
            groups[group_of[word]][1].append(word)
        else:
            group_of.append(len(groups))
            groups.append((free[word], [word]))
    ends = np.append(np.logaddexp(links[1:, 0], links[1:, 2]), 0)
    for kind, words in groups:
        if kind:
            boundaries = links[words[0], 0] + joined[words[1:]].sum() + ends[words[-1]]
            yield kind, words, float(np.exp(types[words, kind].mean() + boundaries))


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
