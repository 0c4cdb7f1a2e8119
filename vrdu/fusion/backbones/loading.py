"""From a name to a frozen backbone.

transformers reads a checkpoint once. Its weights are then kept fused and in the working precision, so that
later starts map one file and skip that import, which alone takes longer than predicting ten pages.
"""

import gc
import hashlib
import logging
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from vrdu.errors import VrduError
from vrdu.files import replacing
from vrdu.fusion.backbones.base import Backbone, Config
from vrdu.fusion.backbones.layoutlm import LayoutLM
from vrdu.fusion.backbones.layoutlmv3 import LayoutLMv3
from vrdu.fusion.backbones.lilt import Lilt
from vrdu.fusion.backbones.linear import Int8Linear
from vrdu.fusion.backbones.precision import FLOATS, device, for_floats, for_prediction
from vrdu.prompting.hub import VOCABULARY_FILE, fetching, load_vocabulary, prepared_folder, prepared_home
from vrdu.prompting.tokens import Vocabulary

log = logging.getLogger(__name__)

FOLDER_MARK = "the folder "
_N_KEPT = 8
_FAMILIES: dict[str, type[Backbone]] = {"layoutlm": LayoutLM, "layoutlmv3": LayoutLMv3, "lilt": Lilt}


def load_backbone(name: str, *, tuning: bool = True) -> Backbone:
    """The backbone of a hub name or folder, on the GPU if there is one. Tasks share the loaded weights.

    Unless it is for `tuning`, it may compute in integers, which pass no gradients.
    """
    path = prepared_folder(name) / f"{for_floats()}.safetensors"
    if not path.exists():
        _prepare(name, path, FLOATS[for_floats()])
        gc.collect()  # transformers' copy of the weights is held in cycles.
    return _open(path) if tuning else _open_for_prediction(path)


def find_prepared(fingerprint: str) -> Backbone | None:
    """The backbone with this fingerprint, for prediction, if it has been used on this machine."""
    for path in sorted(prepared_home().glob(f"*/{for_floats()}.safetensors")):
        if _metadata(path)["fingerprint"] == fingerprint:
            return _open_for_prediction(path)
    return None


def _open_for_prediction(path: Path) -> Backbone:
    return _open_int8(path) if for_prediction() == "int8" else _open(path)


@lru_cache(maxsize=_N_KEPT)
def _open_int8(floats: Path) -> Backbone:
    backbone, path = _open(floats), floats.with_suffix(".int8")
    if not path.exists():
        from vrdu.fusion.backbones.quantising import quantise_blocks

        log.info("Preparing %s for 8-bit prediction; later runs skip this.", backbone.name)
        with replacing(path) as draft:
            save_file(quantise_blocks(backbone), draft)
    _metadata(path)
    return backbone.with_weights(_Unmapped(path), Int8Linear)


class _Unmapped(Mapping[str, Tensor]):
    """Reads a tensor when asked. oneDNN copies each matrix, and a mapped one would stay beside the copy."""

    def __init__(self, path: Path) -> None:
        self._file = safe_open(path, "pt", backend="pread")
        self._keys = set(self._file.keys())

    def __getitem__(self, key: str) -> Tensor:
        if key not in self._keys:
            raise KeyError(key)
        return self._file.get_tensor(key)

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)


def _metadata(path: Path) -> dict[str, str]:
    try:
        with safe_open(path, "pt") as file:
            return file.metadata()
    except SafetensorError as error:
        raise VrduError(
            f"{path}: this prepared backbone is damaged; delete it to have it made again"
        ) from error


@lru_cache(maxsize=_N_KEPT)
def _open(path: Path) -> Backbone:
    metadata = _metadata(path)
    config = msgspec.json.decode(metadata["config"], type=Config)
    return _FAMILIES[config.model_type](
        name=metadata["name"],
        fingerprint=metadata["fingerprint"],
        config=config,
        weights=load_file(path, device=device()),
        vocabulary=Vocabulary(path.with_name(VOCABULARY_FILE)),
    )


def _prepare(name: str, path: Path, dtype: torch.dtype) -> None:
    with fetching(name):
        from transformers import AutoConfig, AutoModel

        stock = AutoConfig.from_pretrained(name)
        if stock.model_type not in _FAMILIES or stock.hidden_act != "gelu":
            known = ", ".join(_FAMILIES)
            raise VrduError(f"{name}: a {stock.model_type} model cannot be a backbone; use one of {known}")
        log.info("Preparing %s for this machine; later runs skip this.", name)
        model, report = AutoModel.from_pretrained(name, dtype=torch.float32, output_loading_info=True)
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler")):
        raise VrduError(f"{name}: the checkpoint lacks {missing[0]} and so is not whole; fetch it again")
    config = msgspec.convert(stock.to_dict(), Config)
    weights = {
        key: value for key, value in sorted(model.state_dict().items()) if not key.startswith("pooler")
    }
    digest = hashlib.sha256()
    for tensor in weights.values():
        digest.update(tensor.contiguous().numpy())
    _fuse_projections(weights, config.num_attention_heads)
    if config.model_type == "layoutlmv3":
        weights |= _bias_tables(model)
    # Embeddings stay exact: they are looked up, not multiplied, so they cost no time.
    weights = {
        key: (value.to(dtype) if key.startswith("encoder.layer") else value).contiguous()
        for key, value in weights.items()
    }
    metadata = {
        # Task files record this name, and must not give away a path.
        "name": f"{FOLDER_MARK}{Path(name).resolve().name}" if Path(name).is_dir() else name,
        "fingerprint": digest.hexdigest()[:16],
        "config": msgspec.json.encode(config).decode(),
    }
    load_vocabulary(name)
    with replacing(path) as draft:
        save_file(weights, draft, metadata)


def _fuse_projections(weights: dict[str, Tensor], n_heads: int) -> None:
    """Make one matrix of each block's query, key and value, with the attention's scale in the queries."""
    for key in [key for key in weights if key.endswith(("query.weight", "query.bias"))]:
        query, *others = (weights.pop(key.replace("query", part)) for part in ("query", "key", "value"))
        weights[key.replace("query", "qkv")] = torch.cat([query * (len(query) / n_heads) ** -0.5, *others])


def _bias_tables(model: Any) -> dict[str, Tensor]:
    """LayoutLMv3's bucketed biases, spelled out for each distance and scaled: (heads, 2 * reach + 1)."""
    encoder, config = model.encoder, model.config
    tables = {}
    if config.has_relative_attention_bias:
        reaches = {"": config.max_rel_pos}
        if config.has_spatial_attention_bias:
            reaches |= dict.fromkeys(("_x", "_y"), config.max_rel_2d_pos)
        for axis, reach in reaches.items():
            weight = getattr(encoder, f"rel_pos{axis}_bias").weight.detach()
            buckets = encoder.relative_position_bucket(
                torch.arange(-reach, reach + 1), num_buckets=weight.shape[1], max_distance=reach
            )
            scale = (config.hidden_size / config.num_attention_heads) ** -0.5
            tables[f"encoder.rel_pos{axis}_bias.by_distance"] = weight[:, buckets] * scale
    return tables
