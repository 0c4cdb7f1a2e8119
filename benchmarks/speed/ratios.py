"""Pages a second beside the peers, on test pages: python -m benchmarks.speed.ratios DATA

vrdu is timed from the files to the finished records, and the peers on their model alone. Each peer's batch
size is doubled for as long as that helps. Then all take turns, and each one's fastest round counts.
"""

import argparse
import json
import logging
import os
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import torch
import transformers

import vrdu
from benchmarks.speed import peers
from benchmarks.speed.workloads import Workloads, backbone
from vrdu import samples
from vrdu.fusion.backbones import Backbone


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--families", nargs="+", default=["v1", "v3"])
    parser.add_argument("--sets", nargs="+", default=["funsd", "cord-r"])
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    data = Workloads(options.data)
    for family in options.families:
        for name in options.sets:
            with tempfile.TemporaryDirectory() as folder:
                files = (
                    data.test_files(name) if family == "v1" else data.with_pictures(name, Path(folder) / name)
                )
                figures = compare(data.task(name, family), backbone(family), files, options.rounds)
                figures["F1"] = {own: f1(data.task(name, family), files, own) for own in ("fp32", "")}
            print(json.dumps({"backbone": family, "set": name} | figures), flush=True)


def compare(task_file, name, files, n_rounds):
    windows, runs, sizes, seconds = peers.make_windows(name, files), {}, {}, {}
    for peer, tag in peers.make_peers(name, windows[0]).items():
        tag(peers.make_batches(windows[-1:], 1)[0])
        for size in (1, 2, 4, 8, 16, 32):
            run = partial(tag_all, tag, peers.make_batches(windows, size))
            if (taken := timed(run)) > seconds.get(peer, taken):
                break
            runs[peer], sizes[peer], seconds[peer] = run, size, taken
    # Each round loads the task afresh, so that no page finds its links in a cache.
    seconds["vrdu"] = timed(partial(predict, vrdu.load(task_file), files))
    first, rates = seconds["vrdu"], {}
    for _ in range(n_rounds):
        task = vrdu.load(task_file)
        predict(task, samples.PAGE)
        for system, run in (runs | {"vrdu": partial(predict, task, files)}).items():
            seconds[system] = min(seconds[system], timed(run))
        rates = {
            kind: max(rate, rates.get(kind, 0)) for kind, rate in product_rates(task.head.backbone).items()
        }
    operations = count_operations(task, files)
    return {
        "pages a second": {system: round(len(files) / own, 2) for system, own in seconds.items()},
        "vrdu's first round": round(len(files) / first, 2),
        "vrdu's lead": {peer: round(seconds[peer] / seconds["vrdu"], 2) for peer in runs},
        "batch size": sizes,
        "G operations a second": {kind: round(rate / 1e9) for kind, rate in rates.items()},
        "share of that rate": {
            kind: round(operations[kind] / rates[kind] / seconds["vrdu"], 3) for kind in rates
        },
    }


def timed(run):
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


def tag_all(tag, batches):
    for batch in batches:
        tag(batch)


def predict(task, files):
    assert not any(result.error for result in task.predict(files))


def f1(task_file, files, precision):
    with patch.dict(os.environ, VRDU_PRECISION=precision):
        family = task_file.stem.rpartition("-")[2]
        return round(100 * vrdu.load(task_file, backbone=backbone(family)).evaluate(files).f1, 2)


def product_rates(model):
    """Operations a second of a large bare product on all cores, for the linear layers and for attention."""
    size, rates = 2048, {}
    for kind, dtype in ("linear", model.blocks[0][0].up.weight.dtype), ("attention", model.attention_dtype):
        matrix = (20 * torch.randn(size, size, device=model.device)).to(dtype)
        product = partial(torch._int_mm if dtype == torch.int8 else torch.mm, matrix, matrix)
        rates[kind] = 2 * size**3 / min(timed(lambda own=product: own()[0, 0].item()) for _ in range(20))
    return rates


def count_operations(task, files):
    """The multiplications and additions in the blocks' matrix products."""
    model, run, counts = task.head.backbone, Backbone.run, []
    block = model.blocks[0][0]
    n_weights = sum(layer.weight.numel() for layer in (block.qkv, block.mix, block.up, block.down))

    def counting(self, sequences, start, stop, **options):
        counts.extend((len(states), stop - start) for states in sequences)
        return run(self, sequences, start, stop, **options)

    with patch.object(Backbone, "run", counting):
        predict(task, files)
    return {
        "linear": sum(2 * n_weights * length * depth for length, depth in counts),
        "attention": sum(4 * model.width * length**2 * depth for length, depth in counts),
    }


if __name__ == "__main__":
    main()
