"""Tiny real backbones, and small generated forms for them to learn."""

import random
import shutil
import socket
import string
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest

from vrdu.documents import Document, Entity, Page, Question, Word

FAMILIES = ["layoutlm", "layoutlmv3", "layoutlmv3-large", "layoutlmv3-chinese", "lilt", "lilt-xlm"]
WORDS = [
    "date",
    "total",
    "name",
    "number",
    "fax",
    "invoice",
    "receipt",
    "what",
    "is",
    "the",
    "other",
    "beginning",
    "inner",
    "task",
    "question",
]
CHINESE = "姓名日期电话地址张王李明华年月：北京上海"


@pytest.fixture(scope="session", autouse=True)
def own_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("VRDU_BACKBONE", "VRDU_KB", "VRDU_REDIS_URL", "VRDU_API_KEY"):
            patch.delenv(name, raising=False)
        patch.setenv("VRDU_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("VRDU_PRECISION", "fp32")
        patch.setenv("HF_HUB_OFFLINE", "1")
        yield


def make_tokenizer(family):
    """The tokenizer class of each published family, with a few hundred tokens."""
    import transformers
    from tokenizers.pre_tokenizers import ByteLevel

    characters = sorted(set(string.ascii_letters + string.digits + string.punctuation + CHINESE))
    if family == "layoutlm":
        tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS, *characters]
        tokens += [f"##{character}" for character in characters]
        return transformers.BertTokenizer(vocab={token: n for n, token in enumerate(tokens)})
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    if family in ("layoutlmv3-chinese", "lilt-xlm"):
        pieces = [*specials, "▁", *(f"▁{word}" for word in WORDS), *characters]
        return transformers.XLMRobertaTokenizer(vocab=[(piece, -1.0) for piece in pieces])
    merges = list(dict.fromkeys((f"Ġ{word[:n]}", word[n]) for word in WORDS for n in range(len(word))))
    tokens = [*specials, *sorted(ByteLevel.alphabet()), *map("".join, merges)]
    return transformers.LayoutLMv3Tokenizer(vocab={token: n for n, token in enumerate(tokens)}, merges=merges)


def make_model(family, n_tokens):
    import transformers

    shared = {
        "vocab_size": n_tokens,
        "hidden_size": 48,
        "num_hidden_layers": 4,
        "num_attention_heads": 3,
        "intermediate_size": 64,
        "initializer_range": 0.1,
    }
    if family == "layoutlm":
        return transformers.LayoutLMModel(transformers.LayoutLMConfig(max_position_embeddings=256, **shared))
    shared |= {"max_position_embeddings": 258, "pad_token_id": 1, "type_vocab_size": 1}
    if family.startswith("lilt"):
        return transformers.LiltModel(transformers.LiltConfig(**shared))
    # The large model is deeper, and its coordinate and shape embeddings differ in size.
    sizes = {"coordinate_size": 8, "shape_size": 8}
    if family.endswith("large"):
        sizes = {"coordinate_size": 9, "shape_size": 6, "num_hidden_layers": 6, "num_attention_heads": 4}
    return transformers.LayoutLMv3Model(transformers.LayoutLMv3Config(input_size=32, **shared | sizes))


@pytest.fixture(scope="session")
def backbone_folder(tmp_path_factory):
    """A function from a family's name to a folder that holds a tiny random model of it."""
    import torch

    root = tmp_path_factory.mktemp("backbones")

    def make(family="layoutlm", seed=0):
        folder = root / f"{family}-{seed}"
        if not folder.exists():
            torch.manual_seed(seed)
            tokenizer = make_tokenizer(family)
            model = make_model(family, len(tokenizer))
            # Biases and norms start as zeros and ones, which would hide a mistake in using them.
            for tensor in model.parameters():
                tensor.data += 0.05 * torch.randn_like(tensor)
            model.save_pretrained(folder)
            tokenizer.save_pretrained(folder)
        return str(folder)

    return make


@pytest.fixture(params=FAMILIES)
def family(request):
    return request.param


@pytest.fixture(scope="session")
def tiny(backbone_folder):
    return backbone_folder()


def _make_form(seed, *, filler=0):
    """A date, a two-word name and a total after their keys, in any order, under `filler` lines of prose."""
    shuffler = random.Random(seed)

    def letters():
        return "".join(shuffler.choices("bcdfgh", k=4))

    values = {
        "date": [f"{shuffler.randint(13, 28)}/0{shuffler.randint(1, 9)}/2024"],
        "name": [letters().title(), letters().title()],
        "total": [f"{shuffler.randint(10, 999)}.{shuffler.randint(10, 99)}"],
    }
    rows = [(None, [letters() for _ in range(6)]) for _ in range(filler)]
    rows += [(label, [f"{label}:", *values[label]]) for label in shuffler.sample(sorted(values), 3)]
    words, entities = [], []
    for row, (label, texts) in enumerate(rows):
        if label:
            entities.append(Entity(label, tuple(range(len(words) + 1, len(words) + len(texts)))))
        top = 20 + 30 * row
        words += [Word(text, (40 + 64 * n, top, 100 + 64 * n, top + 12)) for n, text in enumerate(texts)]
    return Document(
        source=f"form-{seed}",
        pages=(Page(600, 60 + 30 * len(rows), tuple(words)),),
        entities=tuple(entities),
        questions=tuple(Question(f"What is the {key}?", (" ".join(texts),)) for key, texts in values.items()),
    )


@pytest.fixture(scope="session")
def make_form():
    return _make_form


@pytest.fixture(scope="session")
def vrdu_prompt():
    """Runs the installed command, and checks that it ends without a traceback."""

    def run(*arguments):
        command = [Path(sys.executable).with_name("vrdu-prompt"), *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if path is None:
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def run_app():
    """Serves an ASGI app on loopback, in a thread, and gives a client of it."""
    import httpx
    import uvicorn

    with ExitStack() as stack:

        def run(app):
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off"))
            thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
            thread.start()
            stack.callback(thread.join, 10)
            stack.callback(setattr, server, "should_exit", True)
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            return stack.enter_context(httpx.Client(base_url=url, timeout=60, trust_env=False))

        yield run


@pytest.fixture
def int8(monkeypatch):
    """The default precision of a recent x86 processor, in place of the tests' fp32."""
    from vrdu.fusion.backbones.precision import for_prediction

    monkeypatch.delenv("VRDU_PRECISION")
    if for_prediction() != "int8":
        pytest.skip("this machine does not predict in 8-bit integers")
