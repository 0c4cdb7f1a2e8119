"""The two papers' heads for entities, with the prompt at the input."""

from collections.abc import Iterable, Sequence
from itertools import accumulate

import torch
from torch import Tensor, nn
from torch.nn import functional

from vrdu.fusion.backbones import Backbone
from vrdu.fusion.decoding import Decoded, decode_bio, decode_ends
from vrdu.fusion.encoders import InputEncoder
from vrdu.fusion.heads.tagging import TagHead, TagLesson
from vrdu.fusion.inputs import EncodedPage, View
from vrdu.fusion.spec import Spec
from vrdu.prompting.prompts import entity_prompt, tag_prompt
from vrdu.prompting.windows import passes, room


class PptserHead(TagHead):
    """PPTSER: the tag prompt's queries against the page's keys, in the last block (equations 2 to 11)."""

    def __init__(self, spec: Spec, backbone: Backbone) -> None:
        super().__init__(spec, backbone)
        self.prompts = passes(spec.names, tag_prompt, backbone.vocabulary)
        self.room = room(self.prompts, spec.method, backbone.vocabulary)
        self.encoder = InputEncoder(spec, backbone, len(spec.labels) + 3)

    def scores(self, views: Sequence[View]) -> list[Tensor]:
        """Types, then beginning and inner. Over several passes, the three tags in all are averaged."""
        n_labels = len(self.spec.labels)
        stops = list(accumulate((len(prompt.tags) - 3 for prompt in self.prompts), initial=1))
        rows = []
        for prompt, start, stop in zip(self.prompts, stops, stops[1:], strict=False):
            readings = self.encoder(views, prompt, [0, *range(start, stop), n_labels + 1, n_labels + 2])
            by_head = torch.cat(
                [self.backbone.head_scores(self.spec.exit, own.lasts, own.words) for own in readings]
            )
            rows.append(by_head.amax(2) if self.spec.over_heads == "max" else by_head.mean(2))
        shared = torch.stack([own[:, [0, -2, -1]] for own in rows]).mean(0)
        joined = torch.cat([shared[:, :1], *(own[:, 1:-2] for own in rows), shared[:, 1:]], 1)
        return list(joined.split([len(view.window.owned) for view in views]))

    def loss(self, lessons: Sequence[TagLesson]) -> Tensor:
        weight = 0.1 if self.spec.gold_segments else 1.5
        losses = []
        for lesson, scores in zip(lessons, self._lesson_scores(lessons), strict=True):
            groups = self.backbone.integers(lesson.groups)
            inner = functional.pad(groups[1:] == groups[:-1], (1, 0)).long()
            boundaries = functional.cross_entropy(scores[:, -2:], inner, reduction="none") * (groups >= 0)
            losses.append(lesson.type_losses(scores[:, :-2].log_softmax(1)) + weight * boundaries)
        return torch.cat(losses).mean()

    def decode(self, page: EncodedPage, scores: Tensor) -> Iterable[Decoded]:
        return decode_bio(scores[:, :-2].log_softmax(1).cpu().numpy(), scores[:, -2:].cpu().numpy())


class QuestionTagHead(TagHead):
    """KnowVrDU for entities: a question for each label, and a start and an end classifier for its spans."""

    _QUESTIONS_A_STEP = 2

    def __init__(self, spec: Spec, backbone: Backbone) -> None:
        super().__init__(spec, backbone)
        self.prompts = [entity_prompt(name) for name in spec.names]
        self.room = room(self.prompts, spec.method, backbone.vocabulary)
        self.encoder = InputEncoder(spec, backbone, 0)
        self.free = nn.Parameter(torch.zeros(len(spec.labels), backbone.width, 2))
        self.offsets = nn.Parameter(torch.full((len(spec.labels), 2), -2.0))

    def n_steps(self, n_batches: float) -> int:
        return max(super().n_steps(n_batches) // 2, 20 * len(self.prompts))

    def scores(self, views: Sequence[View]) -> list[Tensor]:
        rows = torch.stack([self._ask(views, label) for label in range(len(self.prompts))], 1)
        return list(rows.split([len(view.window.owned) for view in views]))

    def loss(self, lessons: Sequence[TagLesson]) -> Tensor:
        views = [view for lesson in lessons for view in lesson.views]
        losses = []
        for label in torch.randperm(len(self.prompts))[: self._QUESTIONS_A_STEP].tolist():
            rows = self._ask(views, label).split([len(lesson.groups) for lesson in lessons])
            for lesson, scores in zip(lessons, rows, strict=True):
                wanted = torch.zeros_like(scores)
                for place in lesson.places.get(label + 1, ()):
                    wanted[place[0], 0] = wanted[place[-1], 1] = 1
                # Starts and ends are rare, and unweighted they would seldom pass one half.
                loss = functional.binary_cross_entropy_with_logits(scores, wanted, 1 + 2 * wanted)
                losses.append(loss * (label + 1 in lesson.places))
        return torch.stack(losses).mean()

    def decode(self, page: EncodedPage, scores: Tensor) -> Iterable[Decoded]:
        return decode_ends(*scores.sigmoid().permute(2, 0, 1).cpu().numpy())

    def _ask(self, views: Sequence[View], label: int) -> Tensor:
        words = torch.cat([reading.words for reading in self.encoder(views, self.prompts[label])])
        return words @ self.free[label] + self.offsets[label]
