"""Turning a sentence-transformers model into a table of token vectors, once for each machine."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from xxhash import xxh3_64_hexdigest

from vrdu.cache import cache_home
from vrdu.errors import VrduError
from vrdu.kb_service.encoder import TABLE, TOKENIZER, unit
from vrdu.kb_service.manifest import VERSION
from vrdu.kb_service.sources.glossary import starter_words
from vrdu.progress import OnProgress

log = logging.getLogger(__name__)

WIDTH = 256
_HALF_WEIGHT_RANK = 50
_BATCH = 512


def distilled(model: str, on_progress: OnProgress) -> Path:
    """The folder of an Encoder made from `model`, a hub name or a folder. It is named by its content."""
    files = sorted(Path(model).rglob("*")) if Path(model).is_dir() else []
    identity = (VERSION, model, [(str(path.resolve()), path.stat().st_mtime_ns) for path in files])
    home = cache_home() / "encoders" / xxh3_64_hexdigest(repr(identity).encode())
    if not home.is_dir():
        log.info("distilling %s, which is done once", model)
        table, tokenizer = _distil(model, on_progress)
        home.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=home.parent) as scratch:
            folder = Path(scratch, "home", xxh3_64_hexdigest(table.tobytes() + tokenizer.encode()))
            folder.mkdir(parents=True)
            np.save(folder / TABLE, table)
            (folder / TOKENIZER).write_text(tokenizer, encoding="utf-8")
            if not home.is_dir():
                folder.parent.rename(home)
    return next(home.glob("[!.]*"))


def _distil(name: str, on_progress: OnProgress) -> tuple[np.ndarray, str]:
    from sentence_transformers import SentenceTransformer
    from tokenizers import AddedToken, Tokenizer
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    try:
        model: Any = SentenceTransformer(name)
    except (OSError, ValueError) as error:
        raise VrduError(
            f"{name}: the encoder could not be loaded; check the name and the connection, "
            "give a folder with --encoder, or build with --no-index"
        ) from error
    tokenizer = Tokenizer.from_str(getattr(model.tokenizer, "backend_tokenizer", model.tokenizer).to_str())
    tokenizer.no_padding()
    tokenizer.no_truncation()
    if hasattr(model[0], "embedding"):  # It is static already.
        return model[0].embedding.weight.detach().float().cpu().numpy(), tokenizer.to_str()

    # Words such as "invoice" are split into pieces that mean nothing alone, so they get vectors of their own.
    words = sorted(starter_words())
    words = [word for word in words if len(tokenizer.encode(word, add_special_tokens=False)) > 1]
    vectors = _embed_tokens(model, tokenizer, on_progress)
    tokenizer.add_tokens([AddedToken(word, single_word=True) for word in words])
    vectors = np.concatenate([vectors, np.zeros_like(vectors, shape=(len(words), vectors.shape[1]))])
    vectors[list(map(tokenizer.get_vocab().__getitem__, words))] = model.encode(
        words, normalize_embeddings=True
    )

    weights = _weights([tokenizer.id_to_token(number) or "" for number in range(len(vectors))])
    vectors -= vectors[weights > 0].mean(axis=0)
    _, axes = np.linalg.eigh(vectors[weights > 0].T @ vectors[weights > 0])
    return (vectors @ axes[:, -WIDTH:] * weights[:, None]).astype(np.float32), tokenizer.to_str()


def _embed_tokens(model: Any, tokenizer: Any, on_progress: OnProgress) -> np.ndarray:
    """Each token as a sentence of its own."""
    import torch

    around = tokenizer.encode("a")
    place = around.special_tokens_mask.index(0)
    size, vectors = tokenizer.get_vocab_size(), []
    for ids in torch.arange(size, device=model.device).split(_BATCH):
        inputs = torch.tensor(around.ids, device=model.device).repeat(len(ids), 1)
        inputs[:, place] = ids
        with torch.inference_mode():
            output = model.eval()({"input_ids": inputs, "attention_mask": torch.ones_like(inputs)})
        vectors.append(output["sentence_embedding"].float().cpu().numpy())
        on_progress("distilling", int(ids[-1]) + 1, size)
    return unit(np.concatenate(vectors))


def _weights(tokens: list[str]) -> np.ndarray:
    """Frequent words count less and punctuation not at all. Vocabularies list words by frequency."""
    is_text = np.array([any(map(str.isalnum, token)) and token[0] not in "[<" for token in tokens])
    is_word = is_text & np.array([len(token) > 1 for token in tokens])
    rank = is_word.cumsum()
    return np.where(is_word, rank / (rank + _HALF_WEIGHT_RANK), 0.3 * is_text)
