"""The transformer block that all the backbones share, run on frozen weights and open to prefixes."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

Weights = Mapping[str, Tensor]


class Stream:
    """The weights that one kind of state meets in a block. LiLT has two: text and layout."""

    def __init__(self, weights: Weights, block: int, *, kind: str, n_heads: int, epsilon: float) -> None:
        def pair(part: str) -> tuple[Tensor, Tensor]:
            name = f"encoder.layer.{block}.{part.format(kind)}"
            return weights[f"{name}.weight"], weights[f"{name}.bias"]

        self._qkv = pair("attention.self.{}qkv")
        self._mix = pair("attention.{}output.dense")
        self._mix_norm = pair("attention.{}output.LayerNorm")
        self._up = pair("{}intermediate.dense")
        self._down = pair("{}output.dense")
        self._down_norm = pair("{}output.LayerNorm")
        self._n_heads = n_heads
        self._epsilon = epsilon

    def project(self, hidden: Tensor) -> Tensor:
        """Queries, keys and values, (3, heads, tokens, head width). Queries are already scaled."""
        return functional.linear(hidden, *self._qkv).unflatten(1, (3, self._n_heads, -1)).permute(1, 2, 0, 3)

    def project_one(self, hidden: Tensor, which: int) -> Tensor:
        """Only the queries (0) or keys (1), as (tokens, heads, head width)."""
        weight, bias = (tensor.chunk(3)[which] for tensor in self._qkv)
        return functional.linear(hidden.to(weight.dtype), weight, bias).unflatten(1, (self._n_heads, -1))

    def finish(self, hidden: Tensor, attended: Tensor) -> Tensor:
        """The block's output, from its input and the attention's result, (heads, tokens, head width)."""
        mixed = functional.linear(attended.transpose(0, 1).flatten(1), *self._mix)
        hidden = self._norm(mixed.add_(hidden), self._mix_norm)
        widened = functional.gelu(functional.linear(hidden, *self._up))
        return self._norm(functional.linear(widened, *self._down).add_(hidden), self._down_norm)

    def _norm(self, hidden: Tensor, weights: tuple[Tensor, Tensor]) -> Tensor:
        return functional.layer_norm(hidden, hidden.shape[1:], *weights, self._epsilon)


def attend(qkv: Tensor, bias: Tensor | None, prefix: Tensor | None) -> Tensor:
    """Attention within one sequence. `prefix` is learned keys and values, (2, heads, length, head width).

    Two plain products are twice as fast as the fused kernel on a CPU in bfloat16, backward most of all.
    """
    queries, keys, values = qkv
    if prefix is not None:
        prefix = functional.pad(prefix.to(keys.dtype), (0, keys.shape[-1] - prefix.shape[-1]))
        keys, values = torch.cat([keys, prefix[0]], 1), torch.cat([values, prefix[1]], 1)
    scores = queries @ keys.mT if bias is None else torch.baddbmm(bias, queries, keys.mT)
    return scores.softmax(-1) @ values
