"""Files of format 1 still open, and mean what they meant.

`format-1/` was written by commit c82eb51, and `results.json` holds what that commit made of it. Never write
them again: a new format gets a folder of its own.
"""

import json
import string
from pathlib import Path

import msgspec
import numpy as np
import pytest

import vrdu
from vrdu.documents import read, to_json
from vrdu.kb_service import open_kb

FOLDER = Path(__file__).with_name("format-1")
TASKS = [
    "ser-deep",
    "ser-pptser",
    "ser-knowvrdu",
    "classify-deep",
    "classify-knowvrdu",
    "qa-deep",
    "qa-knowvrdu",
]


def make_backbone(folder):
    """The tasks hold a hash of these weights, so they come from a generator whose output never changes."""
    import torch
    import transformers

    characters = string.ascii_lowercase + string.digits + string.punctuation
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters, *(f"##{c}" for c in characters)]
    config = transformers.LayoutLMConfig(
        vocab_size=len(tokens),
        hidden_size=16,
        num_hidden_layers=4,
        num_attention_heads=2,
        intermediate_size=16,
    )
    model, random = transformers.LayoutLMModel(config), np.random.RandomState(0)
    for name, tensor in sorted(model.named_parameters()):
        values = random.randint(-64, 65, tensor.shape) / 256 + name.endswith("LayerNorm.weight")
        tensor.data = torch.tensor(values, dtype=torch.float32)
    model.save_pretrained(folder)
    transformers.BertTokenizer(vocab={token: n for n, token in enumerate(tokens)}).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    return make_backbone(tmp_path_factory.mktemp("backbone"))


@pytest.fixture(scope="module")
def document():
    return read(FOLDER / "document.json")


@pytest.fixture(scope="module")
def expected():
    text = (FOLDER / "results.json").read_text("utf-8")
    return json.loads(text, parse_float=lambda number: pytest.approx(float(number), abs=2e-3))


def as_json(records):
    return json.loads(msgspec.json.encode(records))


@pytest.mark.parametrize("name", TASKS)
def test_a_task_file_gives_the_results_that_it_gave(name, backbone, document, expected):
    [result] = vrdu.load(FOLDER / f"{name}.safetensors", backbone=backbone).predict(document)
    assert as_json(result) == expected[name]


def test_a_knowledge_base_links_describes_and_searches_as_it_did(document, expected):
    base = open_kb(FOLDER / "base")
    assert as_json(base.link(document)) == expected["link"]
    assert as_json(base.describe(["Q90", "user:total"])) == expected["describe"]
    assert as_json(base.search("capital", limit=2)) == expected["search"]


def test_a_native_document_loses_nothing(document):
    assert json.loads(to_json(document, folder=FOLDER)) == json.loads((FOLDER / "document.json").read_bytes())
