"""Cues from a question: where its words stand on the page, and what lies beside and under them."""

from bisect import bisect
from collections import defaultdict

import numpy as np
from rapidfuzz import fuzz, process

from vrdu.prompting.facts import Facts
from vrdu.prompting.lines import NONE, Lines
from vrdu.prompting.passage import Passage
from vrdu.prompting.spelling import COLON, TERM

AWAY, INSIDE, NEXT_IN_LINE, LATER_IN_LINE, NEXT_IN_ROW, LATER_IN_ROW, UNDER, FURTHER_UNDER, BEFORE = range(9)
MATCH_CUES = Facts(asked=3, best=9, other=9, coverage=5)
MATCH_PRIORS = MATCH_CUES.weights(
    {
        "best": {INSIDE: -3, NEXT_IN_LINE: 4, NEXT_IN_ROW: 4, UNDER: 2.5},
        "other": {NEXT_IN_LINE: 1, NEXT_IN_ROW: 1},
    }
)
"""The log-odds that a word begins the answer, before any tuning: a value follows or stands under its key."""

_ASKING = frozenset("a an are does for how in is of on the this to was what when where which who".split())


def match_cues(question: str, passage: Passage) -> np.ndarray:
    """(words, `MATCH_CUES`), true where a word has the cue."""
    asked, runs = _find_runs(question, passage)
    best = max((score for score, _ in runs), default=0)
    near_best = _surroundings(passage.lines, [run for score, run in runs if score == best])
    return MATCH_CUES.flags(
        np.ones(len(passage), bool),
        asked=asked,
        best=near_best,
        other=_surroundings(passage.lines, [run for score, run in runs if best / 3 < score < best]),
        coverage=(near_best != AWAY) * bisect((0.1, 0.4, 0.7, 0.99), best),
    )


def coverage(question: str, passage: Passage) -> float:
    """About the share of the question that the page spells out in one place."""
    return max((score for score, _ in _find_runs(question, passage)[1]), default=0)


def _find_runs(question: str, passage: Passage) -> tuple[np.ndarray, list[tuple[float, range]]]:
    """How telling a word of the question each word is (0 to 2), and the scored runs of such words."""
    weights = {
        term: 0.2 if term in _ASKING else min(len(term), 4) for term in TERM.findall(question.casefold())
    }
    matched, lines, endings = _match_terms(list(weights), passage), passage.lines, passage.spellings.endings
    asked, runs, stop = np.zeros(len(passage), np.intp), [], 0
    for start in sorted(matched):
        asked[start] = 1 + any(weights[term] > 1 for term in matched[start])
        if start < stop:
            continue
        terms, stop, line_stop = set(matched[start]), start + 1, lines.stops[lines.of_word[start]]
        # Signs after a key belong to it, but a colon ends it.
        while not (is_closed := stop == line_stop or endings[stop - 1] == COLON) and (
            stop in matched or not TERM.search(passage.texts[stop].casefold())
        ):
            terms.update(matched.get(stop, ()))
            stop += 1
        share = sum(weights[term] for term in sorted(terms)) / sum(weights.values())
        closed_ends = (not lines.inner[start]) + bool(is_closed)
        runs.append((share * (1 + 0.1 * closed_ends), range(start, stop)))
    return asked, runs


def _match_terms(terms: list[str], passage: Passage) -> dict[int, set[str]]:
    """For each word that holds any of `terms`, those that it holds. A long one may be slightly misspelled."""
    long_terms, spelled_as = [term for term in terms if len(term) > 4], {}
    printed = [term for term in passage.terms if len(term) > 4]
    if long_terms and printed:
        scores = process.cdist(long_terms, printed, scorer=fuzz.ratio, score_cutoff=82, dtype=np.float64)
        spelled_as = {printed[n]: long_terms[scores[:, n].argmax()] for n in np.flatnonzero(scores.any(0))}
    matched = defaultdict(set)
    for spelling, term in (spelled_as | {term: term for term in terms}).items():
        for word in passage.terms.get(spelling, ()):
            matched[word].add(term)
    return matched


def _surroundings(lines: Lines, runs: list[range]) -> np.ndarray:
    """Where each word stands with respect to `runs`; the closest relation wins."""
    marks = []

    def mark(start: int, stop: int, first: int, rest: int) -> None:
        marks.extend([(first, start, min(start + 1, stop)), (rest, start, stop)])

    for run in runs:
        line = lines.of_word[run.start]
        start, stop, below = lines.starts[line], lines.stops[line], lines.below[line]
        mark(run.start, run.stop, INSIDE, INSIDE)
        mark(run.stop, stop, NEXT_IN_LINE, LATER_IN_LINE)
        mark(
            lines.starts[line - 1] if lines.level[line] and run.start == start else start,
            run.start,
            BEFORE,
            BEFORE,
        )
        mark(stop, lines.row_stops[line], NEXT_IN_ROW if run.stop == stop else LATER_IN_ROW, LATER_IN_ROW)
        if below != NONE:
            mark(lines.starts[below], lines.stops[below], UNDER, FURTHER_UNDER)
    places = np.full(len(lines.of_word), AWAY, np.int8)
    for place, start, stop in sorted(marks, reverse=True):
        places[start:stop] = place
    return places
