"""Stock token classification. Only the model is timed: its inputs are ready-made tensors."""

import copy
import os
import tempfile
import warnings
from pathlib import Path

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForTokenClassification

from vrdu.documents import read
from vrdu.fusion.backbones import load_backbone
from vrdu.fusion.inputs import encode

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It counts only if set before ONNX Runtime is imported.


def make_windows(name, files):
    """The same windows that vrdu reads, shortest first, so that a batch needs little padding."""
    backbone, windows = load_backbone(name), []
    specials = backbone.vocabulary.specials
    for page in (page for path in files for page in encode(read(path), backbone)):
        for view in page.views(backbone.vocabulary.max_tokens - 2):
            ids = torch.tensor([specials.start, *view.ids, specials.end])
            boxes = [[(0, 0, 0, 0)], view.spread(page.boxes[view.words]), [backbone.end_box]]
            window = {"input_ids": ids, "bbox": torch.cat(list(map(torch.as_tensor, boxes)))}
            window["attention_mask"] = torch.ones_like(ids)
            windows.append(window | ({} if page.pixels is None else {"pixel_values": page.pixels}))
    return sorted(windows, key=lambda window: len(window["input_ids"]))


def make_batches(windows, size):
    groups = (windows[first : first + size] for first in range(0, len(windows), size))
    return [{key: pad_sequence([each[key] for each in own], True) for key in own[0]} for own in groups]


def load_stock(name):
    return AutoModelForTokenClassification.from_pretrained(name, num_labels=7).eval()


def make_peers(name, window):
    """Each peer as a function from a batch to its tags."""
    model = load_stock(name)
    half = copy.deepcopy(model).bfloat16()
    with tempfile.TemporaryDirectory() as folder:
        exported = _export(model, window, Path(folder) / "fp32.onnx")
        return {
            "stock fp32": lambda batch: tag(model, batch),
            "stock bf16": lambda batch: tag(half, batch),
            "ONNX Runtime": _session(exported),
            "ONNX Runtime int8": _session(_quantised(exported)),
        }


@torch.inference_mode()
def tag(model, batch):
    cast = {
        key: value.to(model.dtype) if value.is_floating_point() else value for key, value in batch.items()
    }
    return model(**cast).logits.argmax(-1)


class _Logits(torch.nn.Module):
    def __init__(self, model, keys):
        super().__init__()
        self.model, self.keys = model, keys

    def forward(self, *inputs):
        return self.model(**dict(zip(self.keys, inputs, strict=True))).logits


def _export(model, window, path):
    [batch] = make_batches([window] * 2, 2)
    batch["attention_mask"][0, -1] = 0  # Or the trace would leave the mask out.
    axes = {key: {0: "batch"} if key == "pixel_values" else {0: "batch", 1: "tokens"} for key in batch}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Logits(model, list(batch)).eval(),
            tuple(batch.values()),
            path,
            input_names=list(batch),
            dynamic_axes=axes,
            dynamo=False,
        )
    return path


def _quantised(path):
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(path, path.with_stem("int8"), op_types_to_quantize=["MatMul"], per_channel=True)
    return path.with_stem("int8")


def _session(path):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    return lambda batch: session.run(None, {key: value.numpy() for key, value in batch.items()})[0].argmax(-1)
