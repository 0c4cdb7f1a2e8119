"""Choosing a document's class, from all its windows and pages."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from vrdu.fusion.backbones import Backbone
from vrdu.fusion.encoders import InputEncoder, raise_passages
from vrdu.fusion.heads.base import VIEWS_AT_ONCE, Head, Notes, Pages, in_batches
from vrdu.fusion.inputs import EncodedPage, View
from vrdu.fusion.spec import Spec
from vrdu.prompting.prompts import class_prompt
from vrdu.prompting.windows import Window, passes, room
from vrdu.records import Target


class ClassLesson(NamedTuple):
    views: Sequence[View]
    label: int


class ClassHead(Head[ClassLesson]):
    """A document's scores are the mean of its windows', weighted by their length."""

    def __init__(self, spec: Spec, backbone: Backbone) -> None:
        super().__init__(spec, backbone)
        self.prompts = passes(spec.names, class_prompt, backbone.vocabulary)
        self.room = room(self.prompts, spec.method, backbone.vocabulary)

    def scores(self, views: Sequence[View]) -> Tensor:
        """(views, classes)."""
        raise NotImplementedError

    def lessons(self, pages: Sequence[EncodedPage], targets: Sequence[Target]) -> list[ClassLesson]:
        views = [view for page in pages for view in self._views(page)]
        return [ClassLesson(views, self.spec.labels.index(target.label)) for target in targets if views]

    def begin(self, questions: Sequence[str]) -> Notes:
        # A document with no page is of every class alike.
        return Notes(votes=[(1e-9, [0.0] * len(self.spec.labels))])

    def read(self, pages: Pages) -> None:
        noted = [(view, notes) for page, notes in pages for view in self._views(page)]
        rows = in_batches([view for view, _ in noted], self.scores)
        for (view, notes), scores in zip(noted, rows, strict=True):
            notes.votes.append((len(view), scores.tolist()))

    def _views(self, page: EncodedPage) -> list[View]:
        """A page with no words still has a window, since a picture or an empty scan is of some class too."""
        return page.views(self.room) or [View(page, Window(range(0), range(0)))]


class OptionHead(ClassHead):
    """KnowVrDU: the answer is a span among the lettered options, scored by its start and its end."""

    def __init__(self, spec: Spec, backbone: Backbone) -> None:
        super().__init__(spec, backbone)
        self.encoder = InputEncoder(spec, backbone, 0)
        self.free = nn.Parameter(torch.zeros(2, backbone.width))

    def scores(self, views: Sequence[View]) -> Tensor:
        by_pass = [
            torch.stack(
                [own.firsts @ self.free[0] + own.lasts @ self.free[1] for own in self.encoder(views, prompt)]
            )
            for prompt in self.prompts
        ]
        return torch.cat(by_pass, 1)

    def loss(self, lessons: Sequence[ClassLesson]) -> Tensor:
        losses = []
        for views, label in lessons:
            drawn = [views[number] for number in torch.randperm(len(views))[:VIEWS_AT_ONCE].tolist()]
            weights = _weights(drawn)
            losses.append(-(weights @ self.scores(drawn) / weights.sum()).log_softmax(0)[label])
        return torch.stack(losses).mean()


class PooledHead(ClassHead):
    """A vector for each class, against the start token and the mean token that leave the last block.

    The fit is convex and takes one pass over the pages, so this head needs no steps.
    """

    _PENALTY = 0.01

    def __init__(self, spec: Spec, backbone: Backbone) -> None:
        super().__init__(spec, backbone)
        self.centre = nn.Parameter(torch.zeros(2 * backbone.width))
        self.free = nn.Parameter(torch.zeros(2 * backbone.width, len(spec.labels)))
        self.offsets = nn.Parameter(torch.zeros(len(spec.labels)))

    def n_steps(self, n_batches: float) -> int:
        return 0

    def scores(self, views: Sequence[View]) -> Tensor:
        # A row at a time, as a product's rounding changes with its number of rows.
        return torch.stack([(own - self.centre) @ self.free + self.offsets for own in self._features(views)])

    @torch.no_grad()
    def fit(self, lessons: Iterable[ClassLesson]) -> None:
        rows, labels = [], []
        for views, label in lessons:
            weights = _weights(views)
            rows.append(weights @ torch.stack(list(in_batches(views, self._features))) / weights.sum())
            labels.append(label)
        features, wanted = torch.stack(rows), self.backbone.integers(labels)
        self.centre.copy_(features.mean(0))
        spread = features.std(0, correction=0)
        scale = 1 / (spread + 0.1 * spread.mean() + 1e-3) / self.backbone.width**0.5
        features = (features - self.centre) * scale
        optimizer = torch.optim.LBFGS([self.free, self.offsets], max_iter=200, line_search_fn="strong_wolfe")

        def loss() -> Tensor:
            optimizer.zero_grad()
            misfit = functional.cross_entropy(features @ self.free + self.offsets, wanted, reduction="sum")
            total = misfit + self._PENALTY * (self.free.square().sum() + self.offsets.square().sum())
            total.backward()
            return total.detach()

        optimizer.step(loss)
        self.free.mul_(scale[:, None])

    def _features(self, views: Sequence[View]) -> Tensor:
        risen = self.backbone.run(raise_passages(views, self.spec.entry), self.spec.entry, self.spec.exit)
        return torch.stack([torch.cat([own.hidden[0].float(), own.hidden.float().mean(0)]) for own in risen])


def _weights(views: Sequence[View]) -> Tensor:
    return views[0].page.backbone.integers(list(map(len, views))).float()
