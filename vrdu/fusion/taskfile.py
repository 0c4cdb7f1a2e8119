"""The task file: safetensors, with everything else as one JSON record in its metadata."""

from pathlib import Path

import msgspec
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from vrdu.errors import VrduError
from vrdu.files import replacing
from vrdu.fusion.spec import Spec
from vrdu.records import Conventions
from vrdu.records.calibration import Calibration

VERSION = 1
# One key, because safetensors writes several in a random order, and a seed must fix every byte.
_KEY = "vrdu"


class About(msgspec.Struct, frozen=True, kw_only=True):
    """It holds no URL, credential, path or document text. `kb` and `ocr` are names."""

    version: int = VERSION
    spec: Spec
    backbone: str
    fingerprint: str
    kb: str
    ocr: str | None = None
    conventions: Conventions = Conventions()
    calibration: Calibration = Calibration()


class _Versioned(msgspec.Struct):
    version: int


def pack(tensors: dict[str, Tensor], metadata: dict[str, str] | None = None) -> bytes:
    """safetensors, in half precision."""
    return save(
        {name: tensor.to("cpu", torch.float16).contiguous() for name, tensor in tensors.items()}, metadata
    )


def write_task(path: Path, about: About, tensors: dict[str, Tensor]) -> None:
    with replacing(path) as draft:
        draft.write_bytes(pack(tensors, {_KEY: msgspec.json.encode(about).decode()}))


def read_task(path: Path) -> tuple[About, dict[str, Tensor]]:
    cure = "give the file that `vrdu-prompt tune` wrote"
    if not path.is_file():
        raise VrduError(f"{path}: {'is not a file' if path.exists() else 'does not exist'}; {cure}")
    try:
        with safe_open(path, "pt") as file:
            record = (file.metadata() or {}).get(_KEY)
            if record is None:
                raise VrduError(f"{path}: holds tensors, but no task; {cure}")
            version = msgspec.json.decode(record, type=_Versioned).version
            if version > VERSION:
                raise VrduError(f"{path}: has format {version}, and this vrdu reads {VERSION}; upgrade vrdu")
            tensors = {name: file.get_tensor(name).float() for name in file.keys()}  # noqa: SIM118
            about = msgspec.json.decode(record, type=About)
    except (SafetensorError, msgspec.DecodeError, OSError) as error:
        raise VrduError(f"{path}: is not a task file, or is cut short; {cure}") from error
    has_nan = any(tensor.isnan().any() for tensor in tensors.values())
    if has_nan or not set(about.spec.fields) <= set(about.spec.labels):
        raise VrduError(f"{path}: is damaged; copy it again, or tune the task again")
    return about, tensors
