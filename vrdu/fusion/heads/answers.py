"""Answering a question with a span of the document, or with none."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from vrdu.fusion.backbones import Backbone, States
from vrdu.fusion.encoders import DROPOUT, DeepEncoder, InputEncoder
from vrdu.fusion.heads.base import Choice, Head, Notes, Pages, places_in, runs_of, thinned
from vrdu.fusion.heads.parts import N_CUES, LinkScores, cues_of, narrow_product
from vrdu.fusion.inputs import EncodedPage, View, extent
from vrdu.fusion.spans import NEVER, Spans, choice_loss
from vrdu.fusion.spec import Spec
from vrdu.prompting.matches import MATCH_CUES, MATCH_PRIORS
from vrdu.prompting.prompts import Prompt
from vrdu.prompting.windows import room
from vrdu.records import Target

_QUESTIONS_KEPT = 1000


class AnswerLesson(NamedTuple):
    views: Sequence[View]
    question: str
    places: list[list[int]]


class AnswerHead(Head[AnswerLesson]):
    """A softmax over spans. The score of "no answer" is one learned number, so pages can be compared."""

    def __init__(self, spec: Spec, backbone: Backbone) -> None:
        super().__init__(spec, backbone)
        self.none = nn.Parameter(torch.zeros(()))

    def scores(self, views: Sequence[View], question: str) -> Tensor:
        """A row for each word that `views` own."""
        raise NotImplementedError

    def span_scores(self, spans: Spans, page: EncodedPage, stretch: slice, rows: Tensor) -> Tensor:
        raise NotImplementedError

    def lessons(self, pages: Sequence[EncodedPage], targets: Sequence[Target]) -> list[AnswerLesson]:
        lessons = []
        for target in (target for target in targets if target.status in ("found", "absent")):
            own = [
                AnswerLesson(views, target.label, places_in(page, extent(views), target))
                for page in pages
                for views in runs_of(self._views(page, target.label))
            ]
            lessons += thinned(
                [each for each in own if each.places], [each for each in own if not each.places]
            )
        return lessons

    def loss(self, lessons: Sequence[AnswerLesson]) -> Tensor:
        losses = []
        for views, question, places in lessons:
            page, stretch = views[0].page, extent(views)
            spans = Spans(page.passage, stretch, self.backbone.device)
            scores = self.span_scores(spans, page, stretch, self.scores(views, question))
            # An answer that is no span, because other words cut through it, is taught as the span around it.
            around = [range(place[0], place[-1] + 1) for place in places]
            right = [number for number in spans.find(places) if scores[number] > NEVER / 2] or spans.find(
                around
            )
            losses.append(choice_loss(scores, self.none, right) * bool(right or not places))
        return torch.stack(losses).mean()

    def begin(self, questions: Sequence[str]) -> Notes:
        return Notes([Choice(question, float(self.none)) for question in dict.fromkeys(questions)])

    def read(self, pages: Pages) -> None:
        for page, notes in pages:
            if page.tokens:
                whole = slice(0, len(page.tokens))
                spans = Spans(page.passage, whole, self.backbone.device)
                for choice in notes.choices:
                    views = self._views(page, choice.label)
                    rows = torch.cat([self.scores(run, choice.label) for run in runs_of(views)])
                    Choice.add([choice], page, spans, self.span_scores(spans, page, whole, rows)[None])

    def _views(self, page: EncodedPage, question: str) -> list[View]:
        return page.views(room([Prompt(question)], self.spec.method, self.backbone.vocabulary))


class InputAnswerHead(AnswerHead):
    """KnowVrDU: a start and an end classifier on the last block's output."""

    def __init__(self, spec: Spec, backbone: Backbone) -> None:
        super().__init__(spec, backbone)
        self.encoder = InputEncoder(spec, backbone, 0)
        self.free = nn.Parameter(torch.zeros(backbone.width, 2))

    def scores(self, views: Sequence[View], question: str) -> Tensor:
        return torch.cat(
            [(own.words - own.start) @ self.free for own in self.encoder(views, Prompt(question))]
        )

    def span_scores(self, spans: Spans, page: EncodedPage, stretch: slice, rows: Tensor) -> Tensor:
        return spans.scores(rows[:, 0], rows[:, 1])


class DeepAnswerHead(AnswerHead):
    """Start, end and inside scores, with cues from where the question's words stand on the page."""

    def __init__(self, spec: Spec, backbone: Backbone) -> None:
        super().__init__(spec, backbone)
        n_cues, n_scores = N_CUES + MATCH_CUES.n_rows, 3 + LinkScores.N_TERMS
        self.encoder = DeepEncoder(spec, backbone, 0, n_cues)
        self.links = LinkScores(spec)
        self.free = nn.Parameter(torch.zeros(backbone.width, n_scores))
        priors = torch.zeros(n_cues, n_scores)
        priors[N_CUES:, 0] = torch.tensor(MATCH_PRIORS)
        self.cue_weights = nn.Parameter(priors)
        self._guests: dict[str, States] = {}

    def n_steps(self, n_batches: float) -> int:
        return min(2000, round(60 + 25 * n_batches**0.5))

    def scores(self, views: Sequence[View], question: str) -> Tensor:
        page = views[0].page
        cues = torch.cat([cues_of(page, self.spec), page.matches(question)], 1)
        guests = [self._guest(question)] * len(views)
        readings = self.encoder(views, [cues[view.words].float() for view in views], guests)
        words = torch.cat([own.words - own.words.mean(0) for own in readings])
        return cues[extent(views)].float() @ self.cue_weights + narrow_product(
            functional.dropout(words, DROPOUT, self.training), self.free
        )

    def span_scores(self, spans: Spans, page: EncodedPage, stretch: slice, rows: Tensor) -> Tensor:
        starts, ends, inside = rows[:, :3].T
        links = spans.link_terms(self.links(page, stretch, rows[:, 3:] / 4))
        return spans.scores(starts, ends, inside / 4, links)

    def _guest(self, question: str) -> States:
        # Looked up only once, as another lane may clear them at any moment.
        if (guest := self._guests.get(question)) is None:
            if len(self._guests) >= _QUESTIONS_KEPT:
                self._guests.clear()
            guest = self.encoder.invite(*self.encoder.raise_prompts([Prompt(question)])[0])
            self._guests[question] = guest
        return guest
