"""The contract that every backbone keeps."""

import shutil
from pathlib import Path

import pytest
import torch
import transformers
from PIL import Image

from vrdu import VrduError
from vrdu.documents import Page
from vrdu.fusion.backbones import load_backbone, precision


def random_input(n_tokens, seed=0):
    generator = torch.Generator().manual_seed(seed)
    corners = torch.randint(0, 1001, (n_tokens, 2, 2), generator=generator).sort(1).values
    return torch.randint(5, 90, (n_tokens,), generator=generator), corners.flatten(1)


def ours(backbone, ids, boxes, pixels=None):
    return backbone.embed(backbone.look_up(ids.tolist()), boxes, pixels)


@torch.no_grad()
def test_without_prompts_the_output_is_that_of_stock_transformers(backbone_folder, family):
    backbone, stock = (
        load_backbone(backbone_folder(family)),
        transformers.AutoModel.from_pretrained(backbone_folder(family)),
    )
    inputs = [random_input(backbone.vocabulary.max_tokens), random_input(17, seed=1)]
    ids, boxes = (
        torch.nn.utils.rnn.pad_sequence(list(own), True, stock.config.pad_token_id)
        for own in zip(*inputs, strict=True)
    )
    expected = stock(input_ids=ids, bbox=boxes, attention_mask=ids > 4).last_hidden_state

    lower = backbone.run([ours(backbone, *own) for own in inputs], 0, 2)
    for states, padded in zip(backbone.run(lower, 2, backbone.n_blocks), expected, strict=True):
        torch.testing.assert_close(states.hidden, padded[: len(states)], atol=1e-4, rtol=0)


@torch.no_grad()
def test_layoutlmv3_sees_the_page_as_stock_transformers_does(backbone_folder, tmp_path):
    folder = backbone_folder("layoutlmv3")
    picture = Image.effect_mandelbrot((90, 120), (-2, -1, 1, 1), 30)
    picture.save(tmp_path / "page.png")
    processor = transformers.LayoutLMv3ImageProcessorPil(apply_ocr=False, size={"height": 32, "width": 32})
    pixels = processor(picture.convert("RGB"), return_tensors="pt").pixel_values
    ids, boxes = random_input(30)
    expected = transformers.AutoModel.from_pretrained(folder)(ids[None], boxes[None], pixel_values=pixels)

    backbone = load_backbone(folder)
    seen = backbone.see(Page(90, 120, (), str(tmp_path / "page.png")))
    [states] = backbone.run([ours(backbone, ids, boxes, seen)], 0, backbone.n_blocks)
    assert len(states) == 30 + 5
    torch.testing.assert_close(states.hidden, expected.last_hidden_state[0], atol=1e-4, rtol=0)


@torch.no_grad()
def test_head_scores_are_the_last_blocks_attention(tiny):
    ids, boxes = random_input(20)
    stock = transformers.AutoModel.from_pretrained(tiny, attn_implementation="eager")
    expected = stock(ids[None], boxes[None], output_attentions=True).attentions[-1][0]

    backbone = load_backbone(tiny)
    [states] = backbone.run([ours(backbone, ids, boxes)], 0, 3)
    scores = backbone.head_scores(3, states.hidden, states.hidden)
    torch.testing.assert_close(scores.softmax(0).permute(2, 1, 0), expected, atol=1e-5, rtol=0)


def test_a_prefix_gets_gradients_in_every_block(backbone_folder, family):
    backbone = load_backbone(backbone_folder(family))
    prefixes = torch.randn(2, 2, backbone.n_heads, 4, backbone.width // backbone.n_heads, requires_grad=True)
    [states] = backbone.run([ours(backbone, *random_input(9))], 0, 2, prefixes=prefixes)
    states.hidden[:, 0].sum().backward()
    assert prefixes.grad.abs().sum((2, 3, 4)).min() > 0


def test_half_precision_stays_close(backbone_folder, family, monkeypatch):
    outputs = []
    for asked in ("fp32", "bf16"):
        monkeypatch.setenv("VRDU_PRECISION", asked)
        backbone = load_backbone(backbone_folder(family))
        outputs.append(backbone.run([ours(backbone, *random_input(40))], 0, backbone.n_blocks)[0].hidden)
    assert outputs[1].dtype == torch.bfloat16
    assert (outputs[0] - outputs[1]).abs().mean() < 0.03


@torch.no_grad()
@pytest.mark.usefixtures("int8")
def test_int8_stays_close_and_gives_a_sequence_the_same_bits_in_any_company(backbone_folder, family):
    def run(backbone, *lengths):
        sequences = [ours(backbone, *random_input(length)) for length in lengths]
        return backbone.run(sequences, 0, backbone.n_blocks)[0].hidden

    floats, quick = (load_backbone(backbone_folder(family), tuning=tuning) for tuning in (True, False))
    assert quick.blocks[0][0].up.weight.dtype == torch.int8 != floats.blocks[0][0].up.weight.dtype
    assert (run(floats, 40) - run(quick, 40)).abs().mean() < 0.04
    assert torch.equal(run(quick, 40), run(quick, 40, 3, 57))


@pytest.mark.parametrize(
    ("features", "tuning", "predicting"),
    [
        (["avx2"], "fp32", "fp32"),
        (["avx2", "avx_vnni"], "fp32", "int8"),
        (["avx512_vnni", "avx512_bf16"], "bf16", "int8"),
        (["neon"], "fp32", "fp32"),
    ],
)
def test_the_precision_follows_the_processor(monkeypatch, features, tuning, predicting):
    monkeypatch.delenv("VRDU_PRECISION")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(features, True))
    assert (precision.for_floats(), precision.for_prediction()) == (tuning, predicting)
    if predicting != "int8":
        monkeypatch.setenv("VRDU_PRECISION", "int8")
        with pytest.raises(VrduError, match="only on a CPU with VNNI"):
            precision.for_prediction()


def test_a_word_spelled_like_a_special_token_stays_a_word(backbone_folder, family):
    special = set(transformers.AutoTokenizer.from_pretrained(backbone_folder(family)).all_special_ids)
    vocabulary = load_backbone(backbone_folder(family)).vocabulary
    for ids in vocabulary.encode_words(["[SEP]", "[CLS]", "[PAD]", "</s>", "<s>", "<pad>", "<mask>"]):
        assert not special.intersection(ids)


def test_a_failed_download_names_the_way_out():
    with pytest.raises(VrduError, match=r"^nobody/nothing: .*could not be downloaded.*--backbone[^\n]*$"):
        load_backbone("nobody/nothing")


@pytest.mark.parametrize("damage", ["cut", "no weights", "no tokenizer", "missing tensor", "other kind"])
def test_a_damaged_folder_is_refused(tiny, tmp_path, damage):
    folder = Path(shutil.copytree(tiny, tmp_path / "model"))
    weights, config = folder / "model.safetensors", folder / "config.json"
    if damage == "cut":
        weights.write_bytes(weights.read_bytes()[:5000])
    elif damage == "no weights":
        weights.unlink()
    elif damage == "no tokenizer":
        (folder / "tokenizer.json").unlink()
    elif damage == "missing tensor":
        config.write_text(config.read_text().replace('"num_hidden_layers": 4', '"num_hidden_layers": 5'))
    else:
        config.write_text(config.read_text().replace('"layoutlm"', '"bert"'))
    with pytest.raises(VrduError, match=rf"^{folder}: [^\n]*$"):
        load_backbone(str(folder))
