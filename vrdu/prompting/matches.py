"""Cues from a question: where its words stand on the page, and what lies beside and under them."""

import re
from bisect import bisect

from rapidfuzz import fuzz, process

from vrdu.prompting import facts
from vrdu.prompting.facts import Facts
from vrdu.prompting.passage import Passage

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
_TERM = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")


def match_cues(question: str, passage: Passage) -> list[list[int]]:
    """Each word's rows of `MATCH_CUES`."""
    asked, runs = _find_runs(question, passage)
    best = max((score for score, _ in runs), default=0)
    near_best = _surroundings(passage, [run for score, run in runs if score == best])
    near_other = _surroundings(passage, [run for score, run in runs if best / 3 < score < best])
    return [
        MATCH_CUES.rows(
            asked=own, best=one, other=other, coverage=bisect((0.1, 0.4, 0.7, 0.99), best) if one else 0
        )
        for own, one, other in zip(asked, near_best, near_other, strict=True)
    ]


def coverage(question: str, passage: Passage) -> float:
    """About the share of the question that the page spells out in one place."""
    return max((score for score, _ in _find_runs(question, passage)[1]), default=0)


def _find_runs(question: str, passage: Passage) -> tuple[list[int], list[tuple[float, range]]]:
    """How telling a word of the question each word is (0 to 2), and the scored runs of such words."""
    weights = {
        term: 0.2 if term in _ASKING else min(len(term), 4) for term in _TERM.findall(question.casefold())
    }
    long_terms = [term for term in weights if len(term) > 4]

    def asked_as(term: str) -> str | None:
        if term in weights or len(term) <= 4:
            return term if term in weights else None
        found = process.extractOne(term, long_terms, scorer=fuzz.ratio, score_cutoff=82)
        return found[0] if found else None

    terms = [[asked_as(term) for term in _TERM.findall(text.casefold())] for text in passage.texts]
    matched = [{term for term in own if term} for own in terms]
    runs = []
    for line in passage.lines:
        word = line.start
        while word < line.stop:
            start, word = word, word + 1
            if not matched[start]:
                continue
            # Signs after a key belong to it, but a colon ends it.
            while (
                word < line.stop and (matched[word] or not terms[word]) and not _ends_key(passage, word - 1)
            ):
                word += 1
            share = sum(weights[term] for term in sorted(set().union(*matched[start:word]))) / sum(
                weights.values()
            )
            closed = (start == line.start) + (word == line.stop or _ends_key(passage, word - 1))
            runs.append((share * (1 + 0.1 * closed), range(start, word)))
    return [bool(own) + any(weights[term] > 1 for term in own) for own in matched], runs


def _ends_key(passage: Passage, word: int) -> bool:
    return facts.ending(passage.texts[word]) == facts.COLON


def _surroundings(passage: Passage, runs: list[range]) -> list[int]:
    """Where each word stands with respect to `runs`; the closest relation wins."""
    places = [AWAY] * len(passage)
    lines = passage.line_of_each_word()

    def mark(start: int, stop: int, first: int, rest: int) -> None:
        for word in range(start, stop):
            place = first if word == start else rest
            places[word] = min(places[word] or place, place)

    for run in runs:
        line = lines[run.start]
        mark(run.start, run.stop, INSIDE, INSIDE)
        mark(run.stop, line.stop, NEXT_IN_LINE, LATER_IN_LINE)
        mark(
            lines[run.start - 1].start if line.level_with_previous else line.start, run.start, BEFORE, BEFORE
        )
        stop = line.stop
        while stop < len(lines) and lines[stop].level_with_previous:
            stop = lines[stop].stop
        mark(line.stop, stop, NEXT_IN_ROW if run.stop == line.stop else LATER_IN_ROW, LATER_IN_ROW)
        if line.below:
            mark(line.below.start, line.below.stop, UNDER, FURTHER_UNDER)
    return places
