"""RapidOCR's two packaged models as ONNX Runtime sessions."""

from functools import cache
from importlib.resources import files

import numpy as np
import onnxruntime
import xxhash

from vrdu.cache import DiskCache, cache_home
from vrdu.documents.guard import loading

_INT8_VERSION = 1
"""Raise this when `int8.py` changes."""


@cache
def detector(n_threads: int) -> onnxruntime.InferenceSession:
    """It stays in floats: its time is in layers that gain nothing from integers."""
    with loading():
        return _session(_packaged("det"), n_threads)


@cache
def recogniser() -> onnxruntime.InferenceSession:
    """In 8-bit integers, on one thread.

    The quickest integer products overflow on x86 processors that lack VNNI. The runtime has exact ones too,
    but cannot be asked which are needed, so both are tried.
    """
    with loading():
        data = _in_integers(_packaged("rec"))
        quick, exact = _session(data, 1), _session(data, 1, is_exact=True)
        noise = {"x": np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (1, 3, 48, 128))}
        return quick if np.array_equal(quick.run(None, noise)[0], exact.run(None, noise)[0]) else exact


def _packaged(job: str) -> bytes:
    return (files("rapidocr") / "models" / f"PP-OCRv6_{job}_small.onnx").read_bytes()


def _in_integers(data: bytes) -> bytes:
    """Kept on disk, because importing onnx takes longer than reading a page."""
    store, key = DiskCache(cache_home() / "ocr-models"), f"{_INT8_VERSION}:{xxhash.xxh3_128_hexdigest(data)}"
    if (kept := store.get(key)) is None:
        from vrdu.documents.ocr.int8 import quantised

        store.set(key, kept := quantised(data))
    return kept


def _session(data: bytes, n_threads: int, *, is_exact: bool = False) -> onnxruntime.InferenceSession:
    settings = onnxruntime.SessionOptions()
    settings.log_severity_level = 4
    settings.intra_op_num_threads = n_threads
    settings.add_session_config_entry("session.intra_op.allow_spinning", "0")
    settings.add_session_config_entry("session.x64quantprecision", str(int(is_exact)))
    return onnxruntime.InferenceSession(data, settings, providers=["CPUExecutionProvider"])
