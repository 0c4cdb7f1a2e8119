"""What labels teach each word, and the part that the three ways of tagging share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

import torch
from torch import Tensor

from vrdu.fusion.decoding import Decoded
from vrdu.fusion.heads.base import Found, Head, Notes, Pages, in_batches, indices, places_in, runs_of, thinned
from vrdu.fusion.inputs import EncodedPage, View, extent
from vrdu.fusion.spans import NEVER
from vrdu.records import Target

BACKGROUND, UNSURE = -1, -2


@dataclass
class TagLesson:
    """The truth about the words that `views` own. Type 0 is background, and label n is type n + 1.

    `allowed` is (words, types). `groups` numbers each word's entity, or is BACKGROUND or UNSURE. `rivals`
    holds the type and places of each value that may be in several, and `places` every place of each type
    that is fully known.
    """

    views: Sequence[View]
    allowed: Tensor
    groups: list[int]
    rivals: list[tuple[int, list[list[int]]]] = field(default_factory=list)
    places: dict[int, list[list[int]]] = field(default_factory=dict)

    def type_losses(self, types: Tensor) -> Tensor:
        """Each word's loss, from log-probabilities. Rival places share a value as the model favours them."""
        losses = -types.masked_fill(~self.allowed, NEVER).logsumexp(1)
        for kind, places in self.rivals:
            shares = torch.stack([types[words, kind].mean() for words in places]).detach().softmax(0)
            for share, words in zip(shares, places, strict=True):
                losses = losses.index_add(
                    0, torch.tensor(words, device=types.device), -share * types[words, kind]
                )
        return losses


class TagHead(Head[TagLesson]):
    """A head that gives each word a row of scores, and decodes a page's rows into entities."""

    room: int

    def scores(self, views: Sequence[View]) -> list[Tensor]:
        """For each view, a row for each word that it owns."""
        raise NotImplementedError

    def decode(self, page: EncodedPage, scores: Tensor) -> Iterable[Decoded]:
        raise NotImplementedError

    def lessons(self, pages: Sequence[EncodedPage], targets: Sequence[Target]) -> list[TagLesson]:
        lessons = [self._lesson(views, targets) for page in pages for views in runs_of(page.views(self.room))]
        is_full = [any(group != BACKGROUND for group in lesson.groups) for lesson in lessons]
        return thinned(
            *(
                [each for each, full in zip(lessons, is_full, strict=True) if full == want]
                for want in (True, False)
            )
        )

    def read(self, pages: Pages) -> None:
        views = [page.views(self.room) for page, _ in pages]
        # All are scored before any is decoded, since the blocks would push the decoder out of the cache.
        rows = iter(list(in_batches(list(chain.from_iterable(views)), self.scores)))
        for (page, notes), own in zip(pages, views, strict=True):
            if own:
                self.note(page, torch.cat(list(islice(rows, len(own)))), notes)

    def note(self, page: EncodedPage, scores: Tensor, notes: Notes) -> None:
        notes.entities += self._entities(page, self.decode(page, scores))

    def _lesson_scores(self, lessons: Sequence[TagLesson]) -> list[Tensor]:
        rows = torch.cat(self.scores([view for lesson in lessons for view in lesson.views]))
        return list(rows.split([len(lesson.groups) for lesson in lessons]))

    def _entities(self, page: EncodedPage, decoded: Iterable[Decoded]) -> list[Found]:
        return [
            Found(self.spec.labels[kind - 1], indices(page, words), score) for kind, words, score in decoded
        ]

    def _lesson(self, views: Sequence[View], targets: Sequence[Target]) -> TagLesson:
        page, stretch = views[0].page, extent(views)
        kinds = {label: number for number, label in enumerate(self.spec.labels, 1)}
        targets = [target for target in targets if target.label in kinds]
        # A value that is unknown or was not found may be anywhere, so no word is evidence against it.
        unsettled = {kinds[target.label] for target in targets if target.status in ("unknown", "not found")}
        allowed = torch.zeros(stretch.stop - stretch.start, len(kinds) + 1, dtype=torch.bool)
        lesson = TagLesson(views, allowed, [BACKGROUND] * len(allowed))
        lesson.places = {kind: [] for kind in kinds.values() if kind not in unsettled}
        for number, target in enumerate(targets):
            kind, places = kinds[target.label], places_in(page, stretch, target)
            lesson.places.get(kind, []).extend(places)
            if len(target.places) > 1 and places:
                lesson.rivals.append((kind, places))
            for word in (word for place in places for word in place):
                allowed[word, kind] = True
                if lesson.groups[word] < 0:
                    lesson.groups[word] = number if len(target.places) == 1 else UNSURE
        free = torch.tensor([group < 0 for group in lesson.groups])
        for kind in (0, *unsettled):
            allowed[free, kind] = True
        lesson.allowed = allowed.to(self.backbone.device)
        return lesson
