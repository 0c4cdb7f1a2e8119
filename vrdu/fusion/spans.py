"""Every run of words that could be one value, so that a softmax can choose among them."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from vrdu.prompting.lines import NONE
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
        n_words, lines = stretch.stop - stretch.start, passage.lines
        down = np.arange(1, len(passage) + 1)
        down[lines.lasts] = np.where(lines.below == NONE, stretch.stop, lines.starts[lines.below])
        down = np.minimum(np.append(down[stretch], stretch.stop) - stretch.start, n_words)
        # Position `n_words` stands for anything past the end.
        self._grid = grid = np.empty((2, n_words, min(MAX_WORDS, n_words)), np.int64)
        reading, column = grid
        np.minimum(np.arange(n_words)[:, None] + np.arange(grid.shape[2]), n_words, out=reading)
        column[:, 0], leap, done = reading[:, 0], down, 1
        while done < grid.shape[2]:
            column[:, done : 2 * done] = leap[column[:, : min(done, grid.shape[2] - done)]]
            leap, done = leap[leap], 2 * done
        unreal = grid == n_words
        unreal[1] |= column == reading
        # The link of each later word of a span. Those to the line above are numbered after the others.
        steps = grid[..., 1:] + (n_words + 1) * (grid[..., 1:] != grid[..., :-1] + 1)
        self._words, self._unreal, self._steps, self._down = (
            torch.from_numpy(array).to(device) for array in (grid, unreal, steps, down[:-1])
        )

    def __len__(self) -> int:
        return self._grid.size

    def scores(
        self, starts: Tensor, ends: Tensor, inside: Tensor | None = None, links: Tensor | None = None
    ) -> Tensor:
        """Each span's score, (..., spans), from terms for each word, (..., words), and from `link_terms`.

        Without links, only spans in reading order count.
        """
        total = self._along(ends).add_(starts[..., None, :, None])
        if inside is not None:
            total += self._along(inside).cumsum(-1)
        total += total.new_tensor([0, NEVER])[:, None, None] if links is None else links
        return total.masked_fill_(self._unreal, NEVER).flatten(-3)

    def link_terms(self, links: Tensor) -> Tensor:
        """What each span pays for the links that it keeps and cuts. `links` is as for `decode_links`."""
        # Past the end there is nothing to cut.
        begins, follows, wraps = torch.cat([links, links.new_tensor([[0, NEVER, NEVER]])]).T
        cut = begins.logaddexp(wraps)[1:] + begins.logaddexp(follows).index_select(0, self._down)
        kept = _take(torch.cat([follows.logaddexp(wraps), wraps]), self._steps)
        return links[:, :1] + functional.pad(kept.cumsum(2), (1, 0)) + self._along(cut)

    def find(self, places: Sequence[Sequence[int]]) -> list[int]:
        """The numbers of the spans that are exactly one of `places`."""
        _, n_words, longest = self._grid.shape
        numbers = []
        for words in (list(words) for words in places if len(words) <= longest):
            for way in range(2):
                if self._grid[way, words[0], : len(words)].tolist() == words:
                    numbers.append((way * n_words + words[0]) * longest + len(words) - 1)
                    break
        return numbers

    def best(self, scores: Tensor, count: int, margin: float) -> Iterator[list[tuple[list[int], float]]]:
        """For each row of `scores`, the positions and scores of its `count` best spans.

        Those that trail the very best by more than `margin` are left out.
        """
        top, longest = scores.topk(min(count, len(self))), self._grid.shape[2]
        runs = self._grid.reshape(-1, longest)
        for numbers, own in zip(top.indices.tolist(), top.values.tolist(), strict=True):
            least = max(own[0] - margin, NEVER / 2)
            yield [
                (runs[number // longest, : number % longest + 1].tolist(), score)
                for number, score in zip(numbers, own, strict=True)
                if score > least
            ]

    def _along(self, terms: Tensor) -> Tensor:
        """The term of each span's last word."""
        return _take(functional.pad(terms, (0, 1)), self._words)


def _take(terms: Tensor, positions: Tensor) -> Tensor:
    """`terms[..., positions]`, but faster, and with gradients that add up in a fixed order."""
    return terms.gather(-1, positions.flatten().expand(*terms.shape[:-1], -1)).unflatten(-1, positions.shape)


def log_total(scores: Tensor) -> Tensor:
    """`logsumexp` over the last dimension. Most spans are hopeless, and `exp` is slow where it underflows."""
    best = scores.detach().amax(-1, keepdim=True)
    return (scores - best).clamp_(min=-80).exp_().sum(-1).log() + best[..., 0]


def choice_loss(scores: Tensor, none: Tensor, right: Sequence[int]) -> Tensor:
    """The negative log-likelihood that one of the `right` spans is chosen, or if there are none, no span."""
    chosen = scores[list(right)].logsumexp(0) if right else none
    return torch.logaddexp(log_total(scores), none) - chosen
