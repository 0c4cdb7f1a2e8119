"""Grouping the cells of a table into line items."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from math import inf
from typing import NamedTuple

from vrdu.documents import Document
from vrdu.records.conventions import Conventions
from vrdu.records.fields import FieldReader
from vrdu.records.results import Field, Span
from vrdu.records.text import Layout

MAX_LINES = 30
"""A longer run of lines is not tried as one row."""


class _Level(NamedTuple):
    """One printed line of the table: for each column, its words and the spans that they came from."""

    cells: dict[str, list[tuple[int, int]]]
    band: int


def make_rows(document: Document, spans: Sequence[Span], conventions: Conventions) -> list[dict[str, Field]]:
    """The line items that the spans of column labels make, through all pages, each with every column.

    A span may be a whole cell, one line of it, or run on into the next row. An empty cell scores
    as its row's least sure cell does.
    """
    reader, columns = FieldReader(document, conventions), conventions.columns
    spans = [span for span in spans if span.label in columns]
    levels = _levels(reader.layout, spans) if spans else []
    figures = {label for label in columns if conventions.styles[label].kind != "text"}
    rows = []
    for group in _Table(reader.layout, levels, figures).rows() if levels else ():
        cells = {}
        for label in columns:
            if parts := [part for level in group for part in level.cells.get(label, ())]:
                score = min(spans[number].score for _, number in parts)
                cells[label] = reader.field(label, [word for word, _ in parts], score)
        empty = Field(None, None, min(cell.score for cell in cells.values()))
        rows.append({label: cells.get(label, empty) for label in columns})
    return rows


def _levels(layout: Layout, spans: Sequence[Span]) -> list[_Level]:
    owners = defaultdict(list)
    for number, span in enumerate(spans):
        for word in span.words:
            owners[word].append(number)
    levels = []
    for band, lines in enumerate(layout.bands):
        level = _Level(defaultdict(list), band)
        for word in (word for line in lines for word in line):
            for number in owners.get(word, ()):
                level.cells[spans[number].label].append((word, number))
        levels += [level] if level.cells else []
    return levels


class _Table:
    """Cuts the levels into the rows that cost least. A cost of 1 is about one odd thing."""

    def __init__(self, layout: Layout, levels: list[_Level], figures: set[str]) -> None:
        self.levels = levels
        counts = Counter(label for level in levels for label in level.cells)
        self.figures = figures & counts.keys()
        self.lead = max(sorted(self.figures), key=counts.__getitem__, default=None)
        n_rows = counts[self.lead] if self.lead else max(counts.values())
        self.usual = {label: min(count / n_rows, 1) for label, count in counts.items()}
        gaps = [_gap(layout, upper, lower) for upper, lower in pairwise(levels)]
        tight = min((gap for gap in gaps if gap is not None and gap > 0), default=0)
        # What it costs to keep each level in one row with the level above.
        self.joins = [0.0]
        self.joins += [
            0.5 if gap is None else min(2 * max(gap - tight - 0.1, 0), 1) + max(gap - 1.5, 0) for gap in gaps
        ]
        for label in sorted(counts.keys() - self.figures):
            own = [number for number, level in enumerate(levels) if label in level.cells]
            for upper, lower in pairwise(own):
                (last, before), (first, after) = levels[upper].cells[label][-1], levels[lower].cells[label][0]
                goes_on = layout.texts[first][0].islower() or layout.texts[last][-1] in ",-&/"
                cost = -0.8 if before == after else 0.8 if self.lead else 3
                cost += -0.6 if goes_on else 0.4 * layout.texts[first].istitle()
                if self.lead is None and label == next(iter(counts)):
                    self.joins[lower] += (
                        cost  # With no figures, each new cell of the first column starts a row.
                    )
                    continue
                # Figures may stand on a level of their own between the two lines.
                for number in range(upper + 1, lower + 1) if lower - upper <= 2 else ():
                    self.joins[number] += min(cost, 0) if lower - upper == 2 else cost

    def rows(self) -> list[list[_Level]]:
        # A table sets its figures level with the top, the middle or the bottom of every wrapped cell.
        cuts = min((self._best_cuts(place) for place in (0, 1, 0.5)), key=lambda best: best[0])[1]
        return [self.levels[start:end] for start, end in pairwise(cuts)]

    def _best_cuts(self, place: float) -> tuple[float, list[int]]:
        best = [(0.2 * bool(place), 0)] + [(inf, 0)] * len(self.levels)
        for start in range(len(self.levels)):
            labels, joins, lead_at = set[str](), -self.joins[start], None
            for end, level in enumerate(self.levels[start : start + MAX_LINES], start):
                if not self.figures.isdisjoint(labels & level.cells.keys()):
                    break
                labels |= level.cells.keys()
                joins += self.joins[end]
                lead_at = end if self.lead in level.cells else lead_at
                cost = joins + 0.7 * sum(share for label, share in self.usual.items() if label not in labels)
                cost += 1 if lead_at is None else 0.6 * min(abs(lead_at - start - place * (end - start)), 2)
                best[end + 1] = min(best[end + 1], (best[start][0] + cost, start))
        cuts = [len(self.levels)]
        while cuts[-1]:
            cuts.append(best[cuts[-1]][1])
        return best[-1][0], cuts[::-1]


def _gap(layout: Layout, upper: _Level, lower: _Level) -> float | None:
    """The widest blank between two levels in text heights, or None across a page break.

    Each unlabelled line between them, such as a note under an item, adds a little.
    """
    bands = [[word for line in band for word in line] for band in layout.bands[upper.band : lower.band + 1]]
    if layout.page(bands[0][0]) != layout.page(bands[-1][0]):
        return None
    blank = max(layout.box(below)[1] - layout.box(above)[3] for above, below in pairwise(bands))
    return blank / layout.height(bands[0] + bands[-1]) + 0.3 * (len(bands) - 2)
