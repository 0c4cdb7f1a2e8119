"""Finding a backbone's files, and the cache of what is prepared from them."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from vrdu.cache import cache_home
from vrdu.errors import VrduError
from vrdu.files import replacing
from vrdu.prompting.tokens import Specials, Vocabulary

DEFAULT_BACKBONE = "microsoft/layoutlmv3-base"
COMMERCIAL_BACKBONE = "microsoft/layoutlm-base-uncased"
VOCABULARY_FILE = "vocabulary.msgpack"
_PREPARED_VERSION = 1
"""Raise this when what is prepared changes, 8-bit weights included, so that older copies are left behind."""


def asked_backbone(name: str | os.PathLike[str] | None) -> str | None:
    """The backbone that the user named, in the call or in $VRDU_BACKBONE."""
    return str(name) if name else os.environ.get("VRDU_BACKBONE") or None


def first_position(model_type: str, pad_id: int) -> int:
    """RoBERTa's descendants count their positions from just after the padding id."""
    return 0 if model_type == "layoutlm" else pad_id + 1


def prepared_home() -> Path:
    return cache_home() / f"backbones-{_PREPARED_VERSION}"


def prepared_folder(name: str) -> Path:
    """Where the prepared form of a backbone is kept. Any change to a local backbone moves it."""
    folder = Path(name)
    files = sorted(folder.iterdir()) if folder.is_dir() else []
    stamps = [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    key = hashlib.sha256(repr(stamps or name).encode()).hexdigest()[:24]
    return prepared_home() / key


@contextmanager
def fetching(name: str) -> Iterator[None]:
    """Quieten transformers, and turn whatever it raises about a backbone into one line."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except VrduError:
        raise
    except Exception as error:  # the hub, safetensors and tokenizers share no narrower base class
        cause = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        if Path(name).is_dir():
            raise VrduError(f"{name}: not a whole model folder ({cause}); save the model again") from error
        other = "" if name == COMMERCIAL_BACKBONE else f", or another model such as {COMMERCIAL_BACKBONE}"
        raise VrduError(
            f"{name}: the backbone could not be downloaded ({cause}); check the name and the connection, "
            f"or give --backbone a folder that holds it{other}"
        ) from error
    finally:
        logging.set_verbosity(verbosity)


def load_vocabulary(name: str) -> Vocabulary:
    """The tokenizer of a hub model or folder. Only the first call for a backbone needs transformers."""
    path = prepared_folder(name) / VOCABULARY_FILE
    if not path.exists():
        with fetching(name):
            from transformers import AutoConfig, AutoTokenizer

            config = AutoConfig.from_pretrained(name)
            max_tokens = config.max_position_embeddings - first_position(
                config.model_type, config.pad_token_id
            )
            stock = AutoTokenizer.from_pretrained(name)
            specials = Specials(stock.cls_token_id, stock.sep_token_id, stock.unk_token_id)
            if len(stock) <= len(stock.all_special_ids):
                raise ValueError("it has no vocabulary")
            saved = stock.backend_tokenizer.to_str()
        with replacing(path) as draft:
            draft.write_bytes(msgspec.msgpack.encode((saved, specials, max_tokens)))
    return Vocabulary(path)
