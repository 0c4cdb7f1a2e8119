"""The default head for entities: PPTSER's typing and boundary scores, with links in place of inner tags."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from math import log

import torch
from torch import Tensor, nn
from torch.nn import functional

from vrdu.fusion.backbones import Backbone, States
from vrdu.fusion.decoding import decode_links
from vrdu.fusion.encoders import DROPOUT, DeepEncoder, Reading, pool
from vrdu.fusion.heads.base import Choice, Notes, Pages
from vrdu.fusion.heads.parts import N_CUES, KeyScores, LinkScores, cues_of, line_means, narrow_product
from vrdu.fusion.heads.tagging import BACKGROUND, UNSURE, TagHead, TagLesson
from vrdu.fusion.inputs import EncodedPage, View, extent
from vrdu.fusion.spans import Spans, choice_loss
from vrdu.fusion.spec import Spec
from vrdu.prompting.prompts import entity_prompt, tag_prompt
from vrdu.prompting.windows import passes, room

_BEGINNING_WEIGHT = 3.0
"""An entity counts once in the score however long it is, so its first word counts most in the loss."""
_LINE_WEIGHT = 1.5
_LESSONS_TO_BLEND_BY = 30
_NEGLIGIBLE = log(1000)
"""A span that is a thousand times less likely than a field's best is not worth reading."""
_SPANS_AT_ONCE = 1 << 16
"""Fields are scored together, as far as their spans fit the processor's cache."""
_INHERITED = 0.7
"""How much of a start's weights a task begins with; a start is surer of itself than real pages allow."""


class LinkedTagHead(TagHead):
    """A word's row is its type scores, its four link terms, then a start and an end score for each field."""

    def __init__(self, spec: Spec, backbone: Backbone) -> None:
        super().__init__(spec, backbone)
        n_types, n_fields = len(spec.labels) + 1, len(spec.fields)
        self.prompts = passes(spec.names, tag_prompt, backbone.vocabulary)
        self.room = room(self.prompts, spec.method, backbone.vocabulary)
        self.widths = [n_types, LinkScores.N_TERMS, n_fields, n_fields]
        self.field_types = [spec.labels.index(label) + 1 for label in spec.fields]
        self.encoder = DeepEncoder(spec, backbone, n_types + 2, N_CUES)
        self.links = LinkScores(spec)
        self.keys = KeyScores(spec, backbone)
        self.tag_gain = nn.Parameter(torch.tensor(0.2))
        self.free = nn.Parameter(torch.zeros(backbone.width, sum(self.widths)))
        self.free_line = nn.Parameter(torch.zeros(backbone.width, n_types))
        self.cue_weights = nn.Parameter(torch.zeros(N_CUES, sum(self.widths)))
        self.none = nn.Parameter(torch.zeros(n_fields))

    def n_steps(self, n_batches: float) -> int:
        # A start already tells three labels apart, but has never had to choose one span for a field.
        to_learn = 3 * max(len(self.spec.labels) - 3, 0) + 10 * min(len(self.spec.fields), 4)
        return min(2000, max(20, round(7 * n_batches**0.8 + to_learn + 40 * (not self.has_start))))

    def scores(self, views: Sequence[View]) -> list[Tensor]:
        cues = [cues_of(view.page, self.spec)[view.words].float() for view in views]
        readings = self.encoder(views, cues, [self._guests] * len(views))
        return [self._rows(view, reading) for view, reading in zip(views, readings, strict=True)]

    def loss(self, lessons: Sequence[TagLesson]) -> Tensor:
        typing, weights, linking, choosing = [], [], [], [self.none.sum() * 0]
        for lesson, scores in zip(lessons, self._lesson_scores(lessons), strict=True):
            page, stretch = lesson.views[0].page, extent(lesson.views)
            types, links = self._types_and_links(page, stretch, scores)
            wanted = self._link_targets(lesson)
            typing.append(lesson.type_losses(types))
            weights.append(torch.where(wanted == 0, _BEGINNING_WEIGHT, 1.0))
            linking.append(functional.nll_loss(links, wanted, reduction="none", ignore_index=UNSURE))
            if self.field_types:
                choosing += self._choice_losses(lesson, scores, links)
        weight = torch.cat(weights)
        typed = (torch.cat(typing) * weight).sum() / weight.sum()
        return (
            typed
            + torch.cat(linking).mean()
            + torch.stack(choosing).sum() / len(lessons) / len(self.spec.labels)
        )

    @torch.no_grad()
    def inherit(self, start: "LinkedTagHead", lessons: Sequence[TagLesson]) -> None:
        """Begin with another task's prompts and links. Each type begins as a blend of that task's types.

        The blend is what the other task calls the type's words, so the labels' names play no part.
        """
        self.has_start = True
        n_types, n_theirs = self.widths[0], start.widths[0]
        counts = self.free.new_full((n_theirs, n_types), 0.1)
        for lesson in lessons[:: 1 + len(lessons) // _LESSONS_TO_BLEND_BY]:
            theirs = torch.cat(start.scores(lesson.views))[:, :n_theirs].softmax(1)
            counts += theirs.T @ (lesson.allowed / lesson.allowed.sum(1, keepdim=True))
        blend = _INHERITED * counts / counts.sum(0)
        links = slice(n_types, n_types + LinkScores.N_TERMS)
        for name in "free", "free_line", "cue_weights", "keys.free":
            own, other = self.get_parameter(name), start.get_parameter(name)
            own[..., :n_types] = other[..., :n_theirs] @ blend
            if name in ("free", "cue_weights") and not self.spec.gold_segments:
                own[:, links] = _INHERITED * other[:, n_theirs : n_theirs + LinkScores.N_TERMS]
        for name in "cues", "first_token", "prefixes", "task":
            self.encoder.get_parameter(name).copy_(start.encoder.get_parameter(name))
        if not self.spec.gold_segments:
            self.links.cue_weights.lerp_(start.links.cue_weights, _INHERITED)

    def begin(self, questions: Sequence[str]) -> Notes:
        return Notes(
            [Choice(*each, _NEGLIGIBLE) for each in zip(self.spec.fields, self.none.tolist(), strict=True)]
        )

    def read(self, pages: Pages) -> None:
        # Each batch of the blocks empties the processor's cache, so the pages' cues are all found before.
        for page, _ in pages:
            page.find_cues()
        super().read(pages)

    def note(self, page: EncodedPage, scores: Tensor, notes: Notes) -> None:
        stretch = slice(0, len(scores))
        types, links = self._types_and_links(page, stretch, scores)
        decoded = decode_links(types.cpu().numpy(), links.cpu().numpy(), page.links[1].tolist())
        notes.entities += self._entities(page, decoded)
        if notes.choices:
            spans = Spans(page.passage, stretch, scores.device)
            link_terms = spans.link_terms(links)
            at_once = max(1, _SPANS_AT_ONCE // len(spans))
            for first in range(0, len(notes.choices), at_once):
                fields = slice(first, first + at_once)
                Choice.add(
                    notes.choices[fields], page, spans, self._span_scores(spans, scores, link_terms, fields)
                )

    @cached_property
    def _guests(self) -> States:
        """The prompt at the entry block. A tag is one token there: its words, and its label's question."""
        raised = self.encoder.raise_prompts(self.prompts)
        tags = [pool(states, tokens.choices) for tokens, states in raised]
        questions = self.encoder.raise_prompts([entity_prompt(name) for name in self.spec.names])
        asked = torch.cat([pool(states, [tokens.question]) for tokens, states in questions])
        labels = (torch.cat([own[1:-2] for own in tags]) + asked) / 2
        return self.encoder.invite(*raised[0], torch.cat([tags[0][:1], labels, tags[0][-2:]]))

    def _rows(self, view: View, reading: Reading) -> Tensor:
        n_types = self.widths[0]
        words = functional.dropout(reading.words, DROPOUT, self.training)
        cues = cues_of(view.page, self.spec)[view.owned].float()
        rows = cues @ self.cue_weights + narrow_product(words, self.free)
        tags = self.tag_gain * self.backbone.head_scores(self.spec.exit, reading.lasts, reading.words).mean(2)
        # What a whole page has in common says which page it is, not what a word is.
        usual = reading.words.mean(0)
        types = tags[:, :n_types] - usual @ self.free[:, :n_types] + self.keys(view)
        types = types + line_means(view, narrow_product(reading.words - usual, self.free_line)) * _LINE_WEIGHT
        inner = tags[:, -1:] - tags[:, -2:-1]
        return rows + functional.pad(torch.cat([types, inner], 1), (0, rows.shape[1] - n_types - 1))

    def _types_and_links(self, page: EncodedPage, stretch: slice, scores: Tensor) -> tuple[Tensor, Tensor]:
        types, terms, _, _ = scores.split(self.widths, 1)
        return types.log_softmax(1), self.links(page, stretch, terms)

    def _span_scores(self, spans: Spans, scores: Tensor, link_terms: Tensor, fields: int | slice) -> Tensor:
        types, _, starts, ends = scores.T.split(self.widths)
        inside = types[self.field_types[fields]] - types[0]
        return spans.scores(starts[fields], ends[fields], inside, link_terms)

    def _choice_losses(self, lesson: TagLesson, scores: Tensor, links: Tensor) -> Iterator[Tensor]:
        """For each field that is known to be among the lesson's spans, or known not to be there."""
        spans = Spans(lesson.views[0].page.passage, extent(lesson.views), scores.device)
        link_terms = spans.link_terms(links)
        for number, kind in enumerate(self.field_types):
            places = lesson.places.get(kind)
            if places is not None and ((right := spans.find(places)) or not places):
                yield choice_loss(
                    self._span_scores(spans, scores, link_terms, number), self.none[number], right
                )

    def _link_targets(self, lesson: TagLesson) -> Tensor:
        """0 for a beginning, 1 to continue the previous word, 2 the word above. Background runs by lines."""
        page, stretch, groups = lesson.views[0].page, extent(lesson.views), lesson.groups
        has_previous = page.links[0][stretch, 0].any(1).tolist()
        above = (page.links[1][stretch] - stretch.start).tolist()
        line_starts = (page.line_starts[stretch] - stretch.start).tolist()
        wanted = []
        for word, group in enumerate(groups):
            if UNSURE in (group, groups[word - 1]) or (stretch.start and (word == 0 or above[word] < 0)):
                wanted.append(UNSURE)
            elif group == BACKGROUND:
                wanted.append(int(line_starts[word] != word and groups[word - 1] == BACKGROUND))
            elif has_previous[word] and groups[word - 1] == group:
                wanted.append(1)
            else:
                wanted.append(2 if above[word] != word and groups[above[word]] == group else 0)
        return self.backbone.integers(wanted)
