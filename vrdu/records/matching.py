"""Every place on the page where one typed value may be printed, each with a cost."""

import heapq
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz.distance import LCSseq, Levenshtein

from vrdu.documents import Entity
from vrdu.records.amounts import PrintedAmount, find_amounts, whole_amount
from vrdu.records.dates import PrintedDate, find_dates, whole_date
from vrdu.records.text import Layout, Run, letters, squeezed

SLIPS = 0.22
"""The share of a text's letters that may be misread. Codes, where one digit matters, get far fewer."""

CUT = 0.4
"""The cost of a value that begins or ends inside a word, unless it follows a key's colon."""

_LOOKALIKES = str.maketrans("oilsbz", "011582")
_MISREAD_DIGITS = re.compile(r"(?<![^\W_])(?=[OoIlSB.,/-]*\d)[\dOoIlSB.,/-]+(?![^\W_])")
_AS_DIGITS = str.maketrans("OoIlSB", "001158")
# A value may begin or end inside a word wherever the kind of character changes. Scripts without
# spaces, from Thai on, may be cut anywhere.
_PIECES = re.compile(
    r"\d+|[\u0e00-\u0eff\u3040-\ud7af]|[A-Z]?[a-z]+(?=[A-Z])|[^\W\d_\u0e00-\u0eff\u3040-\ud7af]+"
)


class Match(NamedTuple):
    """Costs count roughly in misread letters; places that are equally good cost the same."""

    cost: float
    place: Entity


class Finder:
    """Searches one document."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._letters = [_folded(text) for text in layout.texts]
        self._found: dict[str, list[Match]] = {"": []}

    def find(self, value: str) -> list[Match]:
        """The places of `value`, the best first. None overlaps another."""
        value = value.strip()
        if value not in self._found:
            kept: list[Match] = []
            for match in sorted(self._matches(value), key=lambda m: (m.cost, -len(m.place.words))):
                if all(set(match.place.words).isdisjoint(other.place.words) for other in kept):
                    kept.append(match)
            self._found[value] = kept
        return self._found[value]

    def _matches(self, value: str) -> list[Match]:
        if re.fullmatch(r"-?\d\.\d+[Ee][+-]\d\d?", value):
            value = f"{Decimal(value):f}"
        day, amount = whole_date(value), whole_amount(value)
        if day and (matches := list(self._same_dates(day, value))):
            if not re.search(r"[1-9]", value[day.end :]):
                return matches
            return list(self._similar_texts(value)) or matches  # It was typed with its time.
        if amount and not amount.is_code:
            matches = list(self._same_amounts(amount))
            if not matches and re.fullmatch(r"[2-6]\d{4}", value):
                # A spreadsheet saves a date that has lost its format as a count of days.
                return self._matches((date(1899, 12, 30) + timedelta(int(value))).isoformat())
            # A long run of digits may be a code printed in groups. Other near misses are other numbers.
            if matches or not (value.isdigit() and len(value) > 5):
                return matches
        if not letters(value):
            return [Match(0, Entity("", (n,))) for n, text in enumerate(self.layout.texts) if text == value]
        return list(self._similar_texts(value, exact=day is not None))

    @cached_property
    def _dates(self) -> list[tuple[Run, PrintedDate, bool]]:
        runs = [self.layout.run([index for line in band for index in line]) for band in self.layout.bands]
        runs += [
            self.layout.run(line[-2:] + self.layout.line_of[below][:2])
            for line in self.layout.lines
            for below, cost in self._next[line[-1]]
            if not cost
        ]
        return [
            (run, day, mended) for run in runs for text, mended in _texts(run) for day in find_dates(text)
        ]

    def _same_dates(self, typed: PrintedDate, value: str) -> Iterator[Match]:
        days = typed.days
        for run, printed, mended in self._dates:
            if not days.isdisjoint(printed.readings.values()):
                verbatim = squeezed(run.text[printed.start : printed.end]) == squeezed(value)
                cost = 0 if verbatim else 0.1 + 0.3 * printed.loose + 0.5 * mended
                yield Match(cost, run.cut(printed.start, printed.end))

    @cached_property
    def _amounts(self) -> dict[float, list[tuple[Run, PrintedAmount, bool]]]:
        """Every number on the pages, under each size that it may have."""
        found = defaultdict(list)
        for line in self.layout.lines:
            # `1 234,50` is one number, or a quantity and a price: read each word alone too.
            for run in self.layout.run(line), *(self.layout.run([index]) for index in line):
                for text, mended in _texts(run):
                    for amount in find_amounts(text):
                        for size in set(map(abs, amount.readings.values())):
                            found[size].append((run, amount, mended))
        return found

    def _same_amounts(self, typed: PrintedAmount) -> Iterator[Match]:
        numbers = set(typed.readings.values())
        for run, printed, mended in (each for n in sorted(numbers) for each in self._amounts.get(abs(n), ())):
            cost = 0.5 * mended + 0.4 * numbers.isdisjoint(printed.readings.values()) + 0.4 * printed.is_code
            if printed.digits.isdigit():
                start, end = printed.with_currency
                in_a_name = re.search(r"\w-?$", run.text[:start]) or re.match(r"\w|%", run.text[end:])
                cost += 0.3 * bool(in_a_name) + 0.3 * (
                    not typed.digits.isdigit() and not printed.has_currency
                )
            yield Match(cost, run.cut(*(printed.with_currency if typed.has_currency else printed[:2])))

    @cached_property
    def _starts(self) -> list[tuple[int, int, float]]:
        """Each word and offset where a value may begin, and the cost of cutting there."""
        return [
            (word, start, 0 if not letters(text[:start]) or text[start - 1] in ":：#" else CUT)
            for word, text in enumerate(self.layout.texts)
            for start in (match.start() for match in _PIECES.finditer(text))
        ]

    @cached_property
    def _next(self) -> dict[int, list[tuple[int, float]]]:
        """The words that may follow each word in a value, and the cost of going there."""
        layout, bands = self.layout, self.layout.bands
        following: dict[int, list[tuple[int, float]]] = {}
        for number, band in enumerate(bands):
            words = [index for line in band for index in line]
            beside = dict(pairwise(words))
            for line in band:
                left, _, right, bottom = layout.box(line)
                height = layout.height(line)
                below: list[tuple[int, float]] = []
                for depth, other in enumerate(bands[number + 1 : number + 5]):
                    for each in other:
                        box = layout.box(each)
                        under = box[0] < right + height and box[2] > left - height
                        if (under and box[1] - bottom < 4 * height) or (depth == 0 and each is other[0]):
                            # Blocks that stand close together share lines, so any word may begin one.
                            cost = 0.5 * (not under or (depth > 0 and bool(below)))
                            below += [(each[0], cost), *((index, cost + 0.5) for index in each[1:])]
                for index in line:
                    last = index == line[-1]
                    following[index] = [(word, cost + 0.5 * (not last)) for word, cost in below]
                    if index in beside:
                        following[index].append((beside[index], 0.25 * last))
        return following

    def _similar_texts(self, value: str, *, exact: bool = False) -> Iterator[Match]:
        """Align `value` with paths through the words, cheapest first."""
        target = _folded(value)
        is_code = 2 * sum(map(str.isdigit, value)) >= len(target)
        allowed = 0 if exact else len(target) // 10 if is_code else int(SLIPS * len(target))
        # A state: cost, slips, letters of the target used, the words so far, the offset into the first.
        queue: list[tuple[float, int, int, tuple[int, ...], int]] = []
        seen: set[tuple[int, int]] = set()
        ends: list[tuple[float, tuple[int, ...], int, int]] = []

        def step(cost: float, slips: int, used: int, words: tuple[int, ...], start: int, leap: bool) -> None:
            word, offset = words[-1], start if len(words) == 1 else 0
            text = self.layout.texts[word]
            piece = _folded(text[offset:]) if offset else self._letters[word]
            spare, size = allowed - slips, min(len(piece), len(target) - used)
            # Only a word that half fits is worth starting from or leaping to.
            if leap and not 2 * Levenshtein.distance(piece[:size], target[used : used + size]) <= size > 0:
                return
            if len(target) - used <= len(piece) + spare:
                for end in (match.end() for match in _PIECES.finditer(text, offset)):
                    distance = Levenshtein.distance(_folded(text[offset:end]), target[used:])
                    if distance <= spare:
                        ends.append((cost + distance + CUT * bool(letters(text[end:])), words, start, end))
            reach = min(spare, 3) if piece else 0
            for upto in range(
                max(used, used + len(piece) - reach), min(len(target), used + len(piece) + reach + 1)
            ):
                distance = Levenshtein.distance(piece, target[used:upto])
                if (
                    upto
                    and slips + distance <= min(allowed, 1 + upto // 3 + slips * (len(words) == 1))
                    and (word, upto) not in seen
                ):
                    heapq.heappush(queue, (cost + distance, slips + distance, upto, words, start))

        for lost in {0, *(n for n in (1, len(_folded(value.split()[0]))) if n <= allowed)}:
            for word, start, cost in self._starts:
                step(cost + lost, lost, lost, (word,), start, True)
        while queue:
            cost, slips, used, words, start = heapq.heappop(queue)
            if (words[-1], used) in seen:
                continue
            seen.add((words[-1], used))
            if len(target) - used <= allowed - slips and self._letters[words[-1]]:
                stops = [match.end() for match in _PIECES.finditer(self.layout.texts[words[-1]])]
                ends += [(cost + len(target) - used, words, start, stop) for stop in stops[-1:]]
            if slips < min(allowed, used // 2):  # A letter that the OCR lost, perhaps of a whole word.
                heapq.heappush(queue, (cost + 1, slips + 1, min(used + 1, len(target)), words, start))
            # One garbled word may be passed through, but two in a row are other text.
            last = self._letters[words[-1]]
            garbled = len(words) > 1 and _misfits(last, target[max(used - len(last) - 1, 0) : used])
            for word, jump in self._next[words[-1]]:
                if word not in words:
                    step(cost + jump, slips, used, (*words, word), start, garbled or jump > 0)
        # Many paths end at each place, and only the cheapest to each end is worth finishing.
        cheapest = {(each[1][-1], each[3]): each for each in sorted(ends, reverse=True)}
        for cost, words, start, end in cheapest.values():
            if cost >= CUT and len(target) < 3 and target.isascii():
                continue  # A letter or two is found inside too many other words.
            # A last word that hardly fits is a neighbour's, taken to make up the length.
            last = _folded(self.layout.texts[words[-1]][:end])
            if len(words) > 1 and _misfits(last, target[-len(last) - allowed :]):
                continue
            place = self._with_punctuation(Entity("", words, start, end), value)
            yield Match(cost + 0.05 * (letters(self.layout.text(place)) != letters(value)), place)

    def _with_punctuation(self, place: Entity, value: str) -> Entity:
        """`place`, widened over the punctuation that `value` begins and ends with."""
        run = self.layout.widened(place.words, 1)
        start, end = run.span(place)
        start -= _shared_marks(value[: _edge(value)][::-1], run.text[:start][::-1])
        end += _shared_marks(value[len(value) - _edge(value[::-1]) :], run.text[end:])
        return run.cut(start, end)


def _misfits(word: str, target: str) -> bool:
    return bool(word) and 2 * LCSseq.similarity(word, target) <= len(word)


def _edge(text: str) -> int:
    """How many characters come before the first letter or digit."""
    return next(n for n, character in enumerate(text) if letters(character))


def _shared_marks(typed: str, printed: str) -> int:
    """How far into `printed` the punctuation that was typed goes on."""
    marks = re.match(rf"(?: ?[{re.escape(''.join(typed.split()))}])*", printed) if typed.strip() else None
    return marks.end() if marks else 0


def _folded(text: str) -> str:
    return letters(text).translate(_LOOKALIKES)


def _texts(run: Run) -> Iterator[tuple[str, bool]]:
    """The run's text, and if it differs the same with letters among digits read as digits."""
    yield run.text, False
    mended = _MISREAD_DIGITS.sub(lambda match: match[0].translate(_AS_DIGITS), run.text)
    if mended != run.text:
        yield mended, True
