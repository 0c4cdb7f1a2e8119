"""What the main job costs through the commands: python -m benchmarks.main_job DATA

Tunes on FUNSD's first 5-shot split with LayoutLM v1, and with a stand-in for LayoutLMv3: its architecture
with roberta-base's text weights, and untrained layout and image weights.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.speed import workloads
from vrdu.cache import cache_home

BIN = Path(sys.executable).parent


def timed(command, *arguments):
    """The command's seconds, peak memory in GB and output."""
    started = time.perf_counter()
    with subprocess.Popen([BIN / command, *map(str, arguments)], stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{command} failed"
    return time.perf_counter() - started, usage.ru_maxrss / 2**20, output


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    funsd = parser.parse_args().data / "funsd"
    names = (funsd / "splits" / "5-shot-0.txt").read_text().split()
    pages = [funsd / "training_data" / "annotations" / f"{name}.json" for name in names]
    test, task = funsd / "testing_data" / "annotations", cache_home() / "main-job.safetensors"

    for command in [
        ("vrdu-prompt", "--help"),
        ("vrdu-kb", "--help"),
        ("vrdu-kb", "link", pages[0]),
        ("vrdu-prompt", "build", "--task", "ser", pages[0]),
    ]:
        print(f"{' '.join(command[:2])}: {median(timed(*command)[0] for _ in range(5)):.2f} s")

    for backbone in map(workloads.backbone, ("v1", "v3")):
        # The first use downloads and prepares the backbone, which is not timed.
        timed(
            "python", "-c", f"import vrdu.fusion.backbones as b; b.load_backbone({backbone!r}, tuning=False)"
        )
        seconds, memory, _ = timed("vrdu-prompt", "tune", *pages, "--backbone", backbone, "--out", task)
        one_page = timed("vrdu-prompt", "predict", task, pages[0], "--backbone", backbone)[0]
        fifty_pages, _, scores = timed("vrdu-prompt", "evaluate", task, test, "--backbone", backbone)
        size = task.stat().st_size / 1000
        print(
            f"{Path(backbone).name}: tune {seconds:.1f} s, {memory:.2f} GB, {size:.0f} kB;",
            f"F1 {100 * json.loads(scores)['f1']:.1f}; one page {one_page:.1f} s, fifty {fifty_pages:.1f} s",
        )


if __name__ == "__main__":
    main()
