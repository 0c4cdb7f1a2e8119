"""The transformer block that all the backbones share, run on frozen weights and open to prefixes."""

import torch
from torch import Tensor
from torch.nn import functional

from vrdu.fusion.backbones.linear import Linear, Weights

_ROWS_AT_ONCE = 320
"""More are no faster on a CPU, and their scratch memory breaks up the heap."""


class Stream:
    """The weights that one kind of state meets in a block. LiLT has two: text and layout."""

    def __init__(
        self, weights: Weights, block: int, *, kind: str, n_heads: int, epsilon: float, linear: type[Linear]
    ) -> None:
        def named(part: str) -> str:
            return f"encoder.layer.{block}.{part.format(kind)}"

        def norm(part: str) -> list[Tensor]:
            return [weights[f"{named(part)}.LayerNorm.{name}"] for name in ("weight", "bias")]

        self.qkv = linear(weights, named("attention.self.{}qkv"))
        self.mix = linear(weights, named("attention.{}output.dense"))
        self.up = linear(weights, named("{}intermediate.dense"))
        self.down = linear(weights, named("{}output.dense"))
        self._mix_norm, self._down_norm = norm("attention.{}output"), norm("{}output")
        width = len(self.mix.bias)
        self._thirds = [linear(weights, self.qkv.name, slice(first, first + width)) for first in (0, width)]
        self._n_heads = n_heads
        self._epsilon = epsilon

    def project(self, hidden: Tensor) -> Tensor:
        """Queries, keys and values, (3, heads, tokens, head width). Queries are already scaled."""
        return self.qkv(hidden).unflatten(1, (3, self._n_heads, -1)).permute(1, 2, 0, 3)

    def project_one(self, hidden: Tensor, which: int) -> Tensor:
        """Only the queries (0) or keys (1), as (tokens, heads, head width)."""
        return self._thirds[which](self.qkv.padded(hidden))[: len(hidden)].unflatten(1, (self._n_heads, -1))

    def finish(self, hidden: Tensor, attended: Tensor) -> Tensor:
        """The block's output, from its input and the attention's result, (tokens, heads, head width)."""
        if len(hidden) > _ROWS_AT_ONCE and hidden.is_cpu and not attended.requires_grad:
            half = len(hidden) // self.up.ROWS // 2 * self.up.ROWS
            return torch.cat(
                [self.finish(hidden[own], attended[own]) for own in (slice(half), slice(half, None))]
            )
        hidden = self._norm(self.mix(attended.flatten(1)).add_(hidden), self._mix_norm)
        return self._norm(self.down.after_gelu(self.up(hidden)).add_(hidden), self._down_norm)

    def _norm(self, hidden: Tensor, weights: list[Tensor]) -> Tensor:
        return functional.layer_norm(hidden, hidden.shape[1:], weights[0], weights[1], self._epsilon)
