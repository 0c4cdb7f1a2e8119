"""Seconds for every interface on 1, 100 and 1,000 pages: python -m benchmarks.speed.table DATA [ROW...]

Commands start cold, with the backbone prepared. Python and HTTP have the task loaded, and have seen one other
page. The row `scale` sets 10,000 short documents against 1,000.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from functools import cache, partial
from pathlib import Path
from statistics import median

import httpx

import vrdu
from benchmarks.speed.serving import running
from benchmarks.speed.workloads import Workloads, backbone
from vrdu import samples
from vrdu.documents import read_all
from vrdu.kb_service import open_kb

BIN = Path(sys.executable).parent
TASKS = {"short": "cord-r", "dense": "funsd", "PDF": "invoices", "scan": "funsd"}
NATIVE = [(kind, count) for kind in ("short", "dense") for count in (1, 100, 1000)]
PICTURES = [("PDF", 1), ("PDF", 100), ("PDF", 1000), ("scan", 1), ("scan", 100)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("rows", nargs="*", default=["*"], help="names or patterns of the rows to run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name, (measure, cases) in Table(Workloads(options.data), Path(folder)).rows().items():
            if any(fnmatch(name, pattern) for pattern in options.rows):
                cells = (f"{count} {kind}: {repeated(measure, kind, count)}" for kind, count in cases)
                print(name, end="", flush=True)
                for cell in cells:
                    print(" |", cell, end="", flush=True)
                print()


def repeated(measure, kind, count):
    """A single page takes the median of five runs."""
    runs = [measure(kind, count) for _ in range(5 if count == 1 else 1)]
    seconds, gigabytes = map(median, zip(*runs, strict=True))
    return f"{seconds:.3g} s" + f", {gigabytes:.2f} GB" * bool(gigabytes)


class Table:
    def __init__(self, data, folder):
        self.data, self.folder, self.pages = data, folder, cache(self._pages)

    def rows(self):
        def row(*arguments):
            return partial(self.command, arguments)

        v1, out = ("--backbone", backbone("v1")), ("--out", self.folder / "out.jsonl")
        return {
            "predict": (row("vrdu-prompt", "predict", "TASK"), NATIVE),
            "predict --out": (row("vrdu-prompt", "predict", "TASK", *out), NATIVE),
            "evaluate": (row("vrdu-prompt", "evaluate", "TASK"), NATIVE),
            "convert": (row("vrdu-prompt", "convert"), NATIVE),
            "build": (row("vrdu-prompt", "build", "--task", "ser"), NATIVE),
            "link": (row("vrdu-kb", "link"), NATIVE),
            "Python predict": (self.python_predict, NATIVE),
            "Python link": (self.python_link, NATIVE),
            "HTTP predict": (self.http_predict, NATIVE),
            "HTTP link": (self.http_link, NATIVE),
            "convert pictures": (row("vrdu-prompt", "convert", "--no-cache"), PICTURES),
            "predict pictures": (row("vrdu-prompt", "predict", "TASK", "--no-cache"), PICTURES),
            "scale": (row("vrdu-prompt", "predict", "TASK", *out), [("short", 1000), ("short", 10_000)]),
            "tune": (row("vrdu-prompt", "tune", *v1, "--out", self.folder / "tuned.safetensors"), NATIVE),
        }

    def command(self, arguments, kind, count):
        """Its seconds, and the peak memory of its largest process."""
        words = [self.data.task(TASKS[kind]) if each == "TASK" else each for each in arguments[1:]]
        command = [BIN / arguments[0], *words, self.pages(kind, count)]
        # A child's peak counts from its parent's size, so a small process stands between.
        timer = [sys.executable, Path(__file__).with_name("timer.py")]
        return tuple(map(float, subprocess.check_output([*timer, *command]).split()))

    def python_predict(self, kind, count):
        task, folder = vrdu.load(self.data.task(TASKS[kind])), self.pages(kind, count)
        next(task.predict(samples.PAGE))
        return timed(lambda: [result.error is None for result in task.predict(folder)])

    def python_link(self, kind, count):
        base, folder = open_kb(), self.pages(kind, count)
        base.link(next(read_all(samples.PAGE)))
        return timed(lambda: [base.link(document) is not None for document in read_all(folder)])

    def http_predict(self, kind, count):
        return self._http(["vrdu-prompt", "serve", self.data.task(TASKS[kind])], "/predict", kind, count)

    def http_link(self, kind, count):
        return self._http(["vrdu-kb", "serve"], "/link", kind, count)

    def _http(self, command, path, kind, count):
        """Eight clients post a page at a time."""
        bodies = [file.read_bytes() for file in self.pages(kind, count).iterdir()]
        with (
            running(*command) as (_, port),
            httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client,
            ThreadPoolExecutor(8) as clients,
        ):

            def post(body):
                return client.post(path, content=body).is_success

            post(samples.PAGE.read_bytes())
            return timed(lambda: list(clients.map(post, bodies)))

    def _pages(self, kind, count):
        self.data.write_pages(kind, count, self.folder / f"{kind}-{count}")
        return self.folder / f"{kind}-{count}"


def timed(run):
    started = time.perf_counter()
    assert all(run())
    return time.perf_counter() - started, 0


if __name__ == "__main__":
    main()
