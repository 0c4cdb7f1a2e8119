"""Four tasks on the same test pages, beside four stock models: python -m benchmarks.speed.four_tasks DATA

Each side runs in a process of its own, whose peak resident memory counts. The tasks are those of FUNSD,
CORD-r, SROIE and the sample invoices, on LayoutLM v1.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from pathlib import Path

import vrdu
from benchmarks.speed.workloads import Workloads, backbone

TASKS = "funsd", "cord-r", "sroie", "invoices"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--set", default="funsd")
    parser.add_argument("--batch-size", type=int, default=1, help="stock's best, as found by ratios.py")
    parser.add_argument("--side", choices=["tuning", "vrdu", "stock"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.side:
        return print(json.dumps(measure(Workloads(options.data), options)))
    command = [sys.executable, "-m", __spec__.name, *sys.argv[1:], "--side"]
    _, ours, stock = (
        json.loads(subprocess.check_output([*command, side])) for side in ("tuning", "vrdu", "stock")
    )
    ratios = {key: round(ours[key] / stock[key], 2) for key in ours}
    print(json.dumps({"set": options.set, "vrdu": ours, "stock": stock, "ratio": ratios}))


def measure(data, options):
    files, task_files = data.test_files(options.set), [data.task(name) for name in TASKS]
    if options.side == "tuning":
        return None
    if options.side == "vrdu":
        tasks = list(map(vrdu.load, task_files))
        next(vrdu.predict(tasks, data.test_files("cord-r" if options.set == "funsd" else "funsd")[0]))
        started = time.perf_counter()
        assert not any(result.error for results in vrdu.predict(tasks, files) for result in results)
    else:
        from benchmarks.speed import peers

        batches = peers.make_batches(peers.make_windows(backbone("v1"), files), options.batch_size)
        models = [peers.load_stock(backbone("v1")) for _ in TASKS]
        for model in models:
            peers.tag(model, batches[0])
        started = time.perf_counter()
        for model in models:
            for batch in batches:
                peers.tag(model, batch)
    rate = len(files) / (time.perf_counter() - started)
    return {
        "pages a second": round(rate, 2),
        "GB": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, 2),
    }


if __name__ == "__main__":
    main()
