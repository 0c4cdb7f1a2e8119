"""Every run of words that could be one value, so that a softmax can choose among them."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from vrdu.prompting.passage import Passage

MAX_WORDS = 64
NEVER = -1e4
"""A log-probability that stands for none, and unlike minus infinity leaves gradients finite."""


class Spans:
    """The spans of one stretch of a page, as a grid of (2, first word, length).

    A span follows either the reading order or its own column, from each line's end to the line below.
    Positions count from the start of the stretch.
    """

    def __init__(self, passage: Passage, stretch: slice, device: torch.device) -> None:
        n_words = stretch.stop - stretch.start
        down = list(range(1, len(passage) + 1))
        for line in passage.lines:
            down[line.stop - 1] = line.below.start if line.below else stretch.stop
        self._down = (torch.tensor([*down[stretch], stretch.stop], device=device) - stretch.start).clamp(
            max=n_words
        )
        steps = [torch.arange(n_words, device=device)]
        for _ in range(min(MAX_WORDS, n_words) - 1):
            steps.append(self._down[steps[-1]])
        column = torch.stack(steps, 1)
        reading = (steps[0][:, None] + torch.arange(len(steps), device=device)).clamp(max=n_words)
        self._words = torch.stack([reading, column])
        self._real = self._words < n_words
        self._real[1] &= column != reading

    def scores(
        self, starts: Tensor, ends: Tensor, inside: Tensor | None = None, links: Tensor | None = None
    ) -> Tensor:
        """Each span's score, from terms for each word and the result of `link_terms`.

        Without links, only spans in reading order count.
        """
        total = starts[:, None] + self._along(ends)
        if inside is not None:
            total = total + self._along(inside).cumsum(2)
        if links is None:
            links = total.new_tensor([0, NEVER])[:, None, None]
        return (total + links).masked_fill(~self._real, NEVER).flatten()

    def link_terms(self, links: Tensor) -> Tensor:
        """What each span pays for the links that it keeps and cuts. `links` is as for `decode_links`."""
        # Past the end there is nothing to cut.
        padded = torch.cat([links, links.new_tensor([[0, NEVER, NEVER]])])
        cut = padded[1:, [0, 2]].logsumexp(1) + padded[self._down[:-1], :2].logsumexp(1)
        skips = self._words[..., 1:] != self._words[..., :-1] + 1
        kept = torch.where(
            skips, self._along(links[:, 2])[..., 1:], self._along(links[:, 1:].logsumexp(1))[..., 1:]
        )
        return links[:, :1] + functional.pad(kept.cumsum(2), (1, 0)) + self._along(cut)

    def find(self, places: Sequence[Sequence[int]]) -> list[int]:
        """The numbers of the spans that are exactly one of `places`."""
        _, n_words, longest = self._words.shape
        numbers = []
        for words in (list(words) for words in places if len(words) <= longest):
            for way in range(2):
                if self._words[way, words[0], : len(words)].tolist() == words:
                    numbers.append((way * n_words + words[0]) * longest + len(words) - 1)
                    break
        return numbers

    def best(self, scores: Tensor, count: int) -> Iterator[tuple[list[int], float]]:
        """The positions and scores of the `count` best spans."""
        longest = self._words.shape[2]
        top = scores.topk(min(count, len(scores)))
        for number, score in zip(top.indices.tolist(), top.values.tolist(), strict=True):
            if score > NEVER / 2:
                yield self._words.flatten(0, 1)[number // longest, : number % longest + 1].tolist(), score

    def _along(self, terms: Tensor) -> Tensor:
        """The term of each span's last word."""
        return functional.pad(terms, (0, 1)).index_select(0, self._words.flatten()).view(self._words.shape)


def choice_loss(scores: Tensor, none: Tensor, right: Sequence[int]) -> Tensor:
    """The negative log-likelihood that one of the `right` spans is chosen, or if there are none, no span."""
    chosen = scores[list(right)].logsumexp(0) if right else none
    return torch.logaddexp(scores.logsumexp(0), none) - chosen
