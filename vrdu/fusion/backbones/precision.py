"""Which numbers this machine computes in."""

import os
from typing import Literal, cast, get_args

import torch

from vrdu.errors import UsageError

Precision = Literal["fp32", "bf16", "int8"]
FLOATS = {"fp32": torch.float32, "bf16": torch.bfloat16}


def device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def for_prediction() -> Precision:
    """$VRDU_PRECISION, or else the fastest that the hardware has instructions for."""
    asked = os.environ.get("VRDU_PRECISION")
    if asked and asked not in get_args(Precision):
        raise UsageError(f"VRDU_PRECISION is {asked!r}; choose from {', '.join(get_args(Precision))}")
    # Without these instructions, oneDNN's 8-bit products overflow.
    has_int8 = _cpu_has("avx512_vnni", "avx_vnni", "amx_int8")
    if asked == "int8" and not has_int8:
        raise UsageError("VRDU_PRECISION is int8, which runs only on a CPU with VNNI or AMX; unset it")
    return cast(Precision, asked) or ("int8" if has_int8 else for_floats())


def for_floats() -> Precision:
    """What tuning computes in, and attention beside int8."""
    if (asked := os.environ.get("VRDU_PRECISION")) in FLOATS:
        return cast(Precision, asked)
    on_gpu = device() == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return "bf16" if on_gpu or _cpu_has("avx512_bf16", "amx_bf16") else "fp32"


def _cpu_has(*features: str) -> bool:
    return device() == "cpu" and any(map(torch.cpu.get_capabilities().get, features))
