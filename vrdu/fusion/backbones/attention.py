"""Attention within each of several sequences that are packed end to end."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

_SCORES_AT_ONCE = 1_000_000
"""On a CPU, heads attend in groups whose scores stay in the core's own cache."""


class Attention:
    """For one run of blocks, computed in `dtype`. `biases` are (heads, tokens, tokens).

    `prefixes` are learned keys and values, (blocks, 2, heads, length, head width). Each sequence is padded to
    a `multiple` of tokens, which depends on nothing but its own length.
    """

    def __init__(
        self,
        lengths: Sequence[int],
        biases: Sequence[Tensor | None],
        prefixes: Tensor | None,
        dtype: torch.dtype,
        multiple: int,
    ) -> None:
        self._lengths, self._prefixes, self._dtype, self._multiple = lengths, prefixes, dtype, multiple
        self._n_prefixed = 0 if prefixes is None else prefixes.shape[3]
        self._biases = [
            None if bias is None else functional.pad(bias, (0, self._n_added(length)) * 2)
            for bias, length in zip(biases, lengths, strict=True)
        ]

    def __call__(self, qkv: Tensor, block: int) -> Tensor:
        """From (3, heads, tokens, head width) to (tokens, heads, head width). Spare rows give zeros."""
        qkv = qkv.to(self._dtype)
        *pieces, spare = qkv.split([*self._lengths, qkv.shape[2] - sum(self._lengths)], 2)
        if self._prefixes is None:
            tail = qkv.new_zeros(3, qkv.shape[1], self._multiple, qkv.shape[3])
        else:
            prefix = self._prefixes[block].to(self._dtype)
            tail = functional.pad(prefix, (0, qkv.shape[3] - prefix.shape[3], 0, self._multiple, 0, 0, 1, 0))
        attended = []
        for own, length, bias in zip(pieces, self._lengths, self._biases, strict=True):
            whole = torch.cat([own, tail[:, :, : self._n_added(length)]], 2).contiguous()
            attended.append(_attend(whole, bias, length + self._n_prefixed)[:length])
        return torch.cat([*attended, torch.zeros_like(spare[0].transpose(0, 1))])

    def _n_added(self, length: int) -> int:
        return self._n_prefixed + -(length + self._n_prefixed) % self._multiple


def _attend(qkv: Tensor, bias: Tensor | None, n_keys: int) -> Tensor:
    """Two plain products are twice as fast as the fused kernel on a CPU in bfloat16, backward most of all."""
    _, n_heads, n_tokens, _ = qkv.shape
    step = max(1, _SCORES_AT_ONCE * torch.get_num_threads() // n_tokens**2) if qkv.is_cpu else n_heads
    if step < n_heads:
        groups = (slice(first, first + step) for first in range(0, n_heads, step))
        return torch.cat(
            [_attend(qkv[:, own], None if bias is None else bias[own], n_keys) for own in groups], 1
        )
    queries, keys, values = qkv.unbind()
    scores = torch.bmm(queries, keys.mT)
    if bias is not None:
        scores += bias
    if n_keys < n_tokens:
        scores[:, :, n_keys:] = -torch.inf
    return torch.bmm(scores.softmax(-1), values).transpose(0, 1)
