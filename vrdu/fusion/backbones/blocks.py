"""The transformer block that all the backbones share, run on frozen weights and open to prefixes."""

import torch
from torch import Tensor
from torch.nn import functional

from vrdu.fusion.backbones.linear import Linear, Weights

_SCORES_AT_ONCE = 1_000_000
"""On a CPU, heads attend in groups whose scores stay in the core's own cache."""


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
        return self._thirds[which](hidden).unflatten(1, (self._n_heads, -1))

    def finish(self, hidden: Tensor, attended: Tensor) -> Tensor:
        """The block's output, from its input and the attention's result, (tokens, heads, head width)."""
        hidden = self._norm(self.mix(attended.flatten(1)).add_(hidden), self._mix_norm)
        return self._norm(self.down.after_gelu(self.up(hidden)).add_(hidden), self._down_norm)

    def _norm(self, hidden: Tensor, weights: list[Tensor]) -> Tensor:
        return functional.layer_norm(hidden, hidden.shape[1:], weights[0], weights[1], self._epsilon)


def attend(qkv: Tensor, bias: Tensor | None, prefix: Tensor | None, dtype: torch.dtype) -> Tensor:
    """Attention within one sequence, (tokens, heads, head width), computed in `dtype`.

    `prefix` is learned keys and values, (2, heads, length, head width). Two plain products are twice as fast
    as the fused kernel on a CPU in bfloat16, backward most of all.
    """
    queries, keys, values = qkv.to(dtype, memory_format=torch.contiguous_format)
    if prefix is not None:
        prefix = functional.pad(prefix.to(dtype), (0, keys.shape[-1] - prefix.shape[-1]))
        keys, values = torch.cat([keys, prefix[0]], 1), torch.cat([values, prefix[1]], 1)
    n_heads, n_tokens, _ = queries.shape
    step = max(1, _SCORES_AT_ONCE * torch.get_num_threads() // n_tokens**2) if qkv.is_cpu else n_heads
    parts = []
    for first in range(0, n_heads, step):
        own = slice(first, first + step)
        scores = queries[own] @ keys[own].mT
        if bias is not None:
            scores += bias[own]
        parts.append((scores.softmax(-1) @ values[own]).transpose(0, 1))
    return torch.cat(parts, 1)
