"""What every head offers the training loop and the jobs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from math import exp, inf
from operator import itemgetter
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from vrdu.batching import batched
from vrdu.fusion.backbones import Backbone
from vrdu.fusion.inputs import EncodedPage, View
from vrdu.fusion.spans import Spans, log_total
from vrdu.fusion.spec import Spec
from vrdu.records import Target

VIEWS_AT_ONCE = 3
"""Windows in one lesson, which bounds the memory of tuning on a page of any length."""
_N_CANDIDATES = 20


class Found(NamedTuple):
    """`words` index `Document.words`, in reading order."""

    label: str
    words: tuple[int, ...]
    score: float


@dataclass
class Choice:
    """A softmax over a document's spans and "none", gathered page by page.

    Spans whose score trails the best one's by more than `margin` are not among the outcomes.
    """

    label: str
    none: float
    margin: float = inf
    _logits: list[tuple[tuple[int, ...], float]] = field(default_factory=list)
    _totals: list[float] = field(default_factory=list)

    @staticmethod
    def add(choices: Sequence["Choice"], page: EncodedPage, spans: Spans, scores: Tensor) -> None:
        """Add a page's spans to several choices. `scores` is (choices, spans)."""
        totals, best = log_total(scores).tolist(), spans.best(scores, _N_CANDIDATES, choices[0].margin)
        for choice, total, own in zip(choices, totals, best, strict=True):
            choice._totals.append(total)
            choice._logits += [(indices(page, words), score) for words, score in own]

    def outcomes(self) -> list[Found]:
        """The likeliest spans, and "none" as a span of no words, with their probabilities."""
        total = float(reduce(np.logaddexp, self._totals, self.none))
        ranked = sorted(self._logits, key=itemgetter(1), reverse=True)[:_N_CANDIDATES]
        best = [pair for pair in ranked if pair[1] > ranked[0][1] - self.margin]
        return [Found(self.label, words, exp(score - total)) for words, score in [*best, ((), self.none)]]


@dataclass
class Prediction:
    """`choices` holds the outcomes of each field or question, and `classes` each label's probability."""

    entities: list[Found] = field(default_factory=list)
    choices: dict[str, list[Found]] = field(default_factory=dict)
    classes: list[float] = field(default_factory=list)


@dataclass
class Notes:
    """What a head has seen so far of one document. `votes` are windows' weights and class scores."""

    choices: list[Choice] = field(default_factory=list)
    entities: list[Found] = field(default_factory=list)
    votes: list[tuple[float, list[float]]] = field(default_factory=list)

    def prediction(self) -> Prediction:
        classes = []
        if self.votes:
            weights, scores = zip(*self.votes, strict=True)
            classes = torch.tensor(np.average(scores, 0, weights)).softmax(0).tolist()
        return Prediction(self.entities, {each.label: each.outcomes() for each in self.choices}, classes)


Pages = Sequence[tuple[EncodedPage, Notes]]
"""Pages of any documents, each with its document's notes."""


class HasViews(Protocol):
    @property
    def views(self) -> Sequence[View]: ...


Lesson = TypeVar("Lesson", bound=HasViews)


class Head(nn.Module, Generic[Lesson]):
    """All that is tuned for one task: an encoder's soft prompts, and the scores read from its output."""

    def __init__(self, spec: Spec, backbone: Backbone) -> None:
        super().__init__()
        self.spec, self.backbone, self.has_start = spec, backbone, False

    def lessons(self, pages: Sequence[EncodedPage], targets: Sequence[Target]) -> list[Lesson]:
        """What one document teaches, in pieces small enough for a step. A question is its target's label."""
        raise NotImplementedError

    def fit(self, lessons: Iterable[Lesson]) -> None:
        """Set whatever can be fitted without steps."""

    def n_steps(self, n_batches: float) -> int:
        """How long to tune, given the batches in one pass over the lessons."""
        return min(1500, round(150 + 50 * n_batches**0.5))

    def loss(self, lessons: Sequence[Lesson]) -> Tensor:
        raise NotImplementedError

    def begin(self, questions: Sequence[str]) -> Notes:
        """The notes on a document before its first page."""
        return Notes()

    def read(self, pages: Pages) -> None:
        """Add each page to its notes. The pages run as a batch, and none bears on another's result."""
        raise NotImplementedError


def runs_of(views: Sequence[View]) -> Iterator[Sequence[View]]:
    return (views[start : start + VIEWS_AT_ONCE] for start in range(0, len(views), VIEWS_AT_ONCE))


def in_batches(
    views: Sequence[View], score: Callable[[Sequence[View]], Iterable[Tensor]]
) -> Iterator[Tensor]:
    """What `score` gives for each view, asked for as many at a time as suit the backbone."""
    for batch in batched(views, len, views[0].page.backbone.batch_tokens) if views else ():
        yield from score(batch)


def indices(page: EncodedPage, positions: Iterable[int]) -> tuple[int, ...]:
    return tuple(map(page.passage.indices.__getitem__, positions))


def places_in(page: EncodedPage, stretch: slice, target: Target) -> list[list[int]]:
    """The parts of a target's places that lie in a stretch of a page, counted from its start."""
    places = (
        [
            position - stretch.start
            for position in page.passage.place(place.words)
            if stretch.start <= position < stretch.stop
        ]
        for place in target.places
    )
    return [place for place in places if place]


def thinned(full: list[Lesson], empty: list[Lesson]) -> list[Lesson]:
    """All the `full` lessons and a spread of the `empty` ones, which in a long document would drown them."""
    return full + empty[:: 1 + len(empty) // (len(full) + 2)]
