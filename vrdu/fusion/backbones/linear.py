"""A frozen linear layer, in floating point or in 8-bit integers."""

from collections.abc import Mapping
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

Weights = Mapping[str, Tensor]

_GELU_FLOOR = -0.17
_WHOLE = 1.5 * 2**23
"""Adding this rounds a float32 to a whole number, and leaves that number in the low bits."""


class Linear:
    """`rows` picks some of the outputs."""

    ROWS = 1

    def __init__(self, weights: Weights, name: str, rows: slice = slice(None)) -> None:
        self.name, self._weights, self._rows = name, weights, rows
        self.bias = weights[f"{name}.bias"][rows]

    @property
    def weight(self) -> Tensor:
        return self._weights[f"{self.name}.weight"][self._rows]

    def __call__(self, inputs: Tensor) -> Tensor:
        return functional.linear(inputs.to(self.bias.dtype), self.weight, self.bias)

    @classmethod
    def padded(cls, inputs: Tensor) -> Tensor:
        """`inputs` with blank rows up to a multiple of ROWS."""
        return (
            functional.pad(inputs, (0, 0, 0, -len(inputs) % cls.ROWS)) if len(inputs) % cls.ROWS else inputs
        )

    def after_gelu(self, inputs: Tensor) -> Tensor:
        """The layer's output for `gelu(inputs)`. May write over `inputs`."""
        return self(functional.gelu(inputs))


class Int8Linear(Linear):
    """Each token is rounded to its own scale and sums are exact, so no token bears on another's result."""

    ROWS = 32
    """oneDNN compiles and keeps a kernel for every shape, at 1 ms and 0.2 MB each, so shapes are kept few."""

    def __init__(self, weights: Weights, name: str, rows: slice = slice(None)) -> None:
        super().__init__(weights, name, rows)
        self._scales = weights[f"{name}.scales"][rows]
        self._centre, self._gains = weights[f"{name}.centre"], weights[f"{name}.gains"]
        self._zeros = torch.zeros(len(self._scales), dtype=torch.long)

    def __call__(self, inputs: Tensor) -> Tensor:
        levelled = (inputs - self._centre).mul_(self._gains)
        return self._multiply(levelled, levelled.abs().amax(1, keepdim=True), zero=128)

    def after_gelu(self, inputs: Tensor) -> Tensor:
        # Counted from GELU's floor no input is negative, which frees the sign bit.
        raised = torch.ops.aten.gelu_(inputs).sub_(_GELU_FLOOR)
        return self._multiply(raised, raised.amax(1, keepdim=True), zero=0)

    def _multiply(self, inputs: Tensor, peaks: Tensor, *, zero: int) -> Tensor:
        """`zero` is the byte that stands for 0. oneDNN is fast only with unsigned ones."""
        steps = peaks.clamp_(min=1e-6).div_(255 - zero)
        whole = inputs.mul_(steps.reciprocal()).add_(_WHOLE + zero).view(torch.int32).to(torch.uint8)
        sums = torch.ops.onednn.qlinear_pointwise(
            whole,
            1.0,
            zero,
            self._packed,
            self._scales,
            self._zeros,
            None,
            1.0,
            0,
            torch.float32,
            "none",
            [],
            "",
        )
        return torch.addcmul(self.bias, sums, steps, out=sums)

    @cached_property
    def _packed(self) -> Tensor:
        return torch.ops.onednn.qlinear_prepack(self.weight, None)


def quantise(layer: Linear, inputs: Tensor, *, after_gelu: bool) -> dict[str, Tensor]:
    """The weights of `layer` for Int8Linear, given a sample of its `inputs`, (tokens, width).

    A few input channels run far larger than the rest. As in SmoothQuant (Xiao et al., 2023), gains move half
    of that excess to the weights, which halves the error.
    """
    weight, mean = layer.weight.float(), inputs.float().mean(0)
    if after_gelu:
        centre, gains = torch.tensor(_GELU_FLOOR), torch.ones(())
    else:
        reach = (inputs - mean).abs().amax(0)
        reach = reach.clamp(min=float(reach.median()) + 1e-6)
        centre, gains = mean, (weight.abs().amax(0).clamp(min=1e-6) / reach).sqrt()
    levelled = weight / gains
    scales = levelled.abs().amax(1).clamp(min=1e-12) / 127
    whole = (levelled / scales[:, None]).round()
    # The bias takes up the centre, and what rounding the weights does to the mean input.
    bias = layer.bias.float() + weight @ mean - scales * (whole @ ((mean - centre) * gains))
    kept = {"weight": whole.to(torch.int8), "scales": scales, "bias": bias, "centre": centre, "gains": gains}
    return {f"{layer.name}.{key}": tensor for key, tensor in kept.items()}
