"""Check that bad files are refused in one line, and that many files are listed in little memory.

python -m benchmarks.safety fuzz DATA        damaged copies of the documents in DATA/formats
python -m benchmarks.safety fuzz-others TASK damaged sheets, glossaries and copies of a task file
python -m benchmarks.safety limits           each limit, and files made to hang or swell, under a memory cap
python -m benchmarks.safety listing N...     time and memory to list a folder of small files
"""

import logging
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import typer
from PIL import Image

import vrdu
from benchmarks.bad_files import damaged, damaged_inside, oversized, workbook
from benchmarks.formats import PASSWORDS
from vrdu import VrduError, samples
from vrdu.documents import Failure, ReadOptions, page_image, read, read_all, to_json
from vrdu.kb_service.sources.glossary import read_glossary
from vrdu.records import apply_sheets

app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

OTHER_SAMPLES = [
    "funsd/testing_data/annotations/82092117.json",
    "cord-r/jsons/test_0000.json",
    "sroie/box/000.csv",
]


class Tally:
    """Any exception but a one-line VrduError ends the run with its traceback."""

    def __init__(self) -> None:
        logging.disable(logging.WARNING)
        self.outcomes, self.slowest = Counter[str](), 0.0

    def attempt(self, use: Callable[[Path], object], path: Path) -> None:
        start = time.perf_counter()
        try:
            use(path)
            self.outcomes["read"] += 1
        except VrduError as error:
            assert "\n" not in str(error), error
            self.outcomes["refused"] += 1
        self.slowest = max(self.slowest, time.perf_counter() - start)

    def __str__(self) -> str:
        return f"{dict(self.outcomes)}, no traceback, slowest {self.slowest:.1f} s"


def use_document(path: Path) -> None:
    options = ReadOptions(password=PASSWORDS.get(path.name), cache=False)
    for result in list(read_all(path, options)):
        if isinstance(result, Failure):
            raise VrduError(result.error)
        to_json(result)
        page_image(result.pages[0], options, longest=200)


@app.command()
def fuzz(data: Path, rounds: int = 40, seed: int = 0) -> None:
    """Scans get fewer rounds, as they need OCR."""
    chance, tally = random.Random(seed), Tally()
    with tempfile.TemporaryDirectory() as made:
        picture = Image.open(data / "funsd/testing_data/images/82092117.png").crop((50, 50, 300, 150))
        for suffix in ("png", "gif", "bmp", "webp", "jp2"):
            picture.save(Path(made, f"{suffix}.{suffix}"))
        others = [*(data / name for name in OTHER_SAMPLES), *sorted(Path(made).iterdir())]
        for sample in [*sorted(data.glob("formats/*/*")), *others]:
            for _ in range(max(1, rounds // 10) if "scanned" in sample.parent.name else rounds):
                with tempfile.TemporaryDirectory() as scratch:
                    # Label files are only applied when their document lies beside them.
                    for other in sample.parent.glob(sample.name.split(".")[0] + ".*"):
                        Path(scratch, other.name).symlink_to(other.absolute())
                    path = Path(scratch, sample.name)
                    path.unlink()
                    path.write_bytes(damaged(sample.read_bytes(), chance))
                    tally.attempt(use_document, path)
    print(tally)


@app.command()
def fuzz_others(task: Path, rounds: int = 200, seed: int = 0) -> None:
    chance, page = random.Random(seed), read(samples.PAGE)
    rows = [["file", "name", "total"], [Path(page.source).name, "Ada", 9.5]]
    text = "\n".join(",".join(map(str, row)) for row in rows).encode()

    def use_sheet(path: Path) -> None:
        apply_sheets([page], values=path, rows=path)
        read_glossary(path)

    cases = [
        ("a.csv", text, use_sheet),
        ("a.xlsx", workbook(*rows), use_sheet),
        ("a.safetensors", task.read_bytes(), lambda path: list(vrdu.load(path).predict(page))),
    ]
    with tempfile.TemporaryDirectory() as scratch:
        for name, data, use in cases:
            tally, path = Tally(), Path(scratch, name)
            for number in range(rounds):
                path.write_bytes((damaged_inside if number % 2 and data != text else damaged)(data, chance))
                tally.attempt(use, path)
            print(name, tally)


@app.command()
def limits(megabytes: int = 1000) -> None:
    """Times the whole command, with the data of each of its processes capped."""

    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20, megabytes << 20))

    with tempfile.TemporaryDirectory() as scratch:
        tune = ["tune", "--task", "ser", "--out", Path(scratch, "task")]
        for path in oversized(Path(scratch)):
            arguments = ["convert", "--max-seconds", "5", path]
            if path.name.endswith((".xlsx", "sheet.csv")):
                arguments = [*tune, samples.PAGE, "--values", path]
            elif path.stem == "labels":
                arguments = [*tune, path]
            command = [Path(sys.executable).with_name("vrdu-prompt"), *arguments]
            start = time.perf_counter()
            done = subprocess.run(command, preexec_fn=cap, capture_output=True, text=True, timeout=60)
            message = done.stderr.strip().replace(f"{path}: ", "")
            print(f"{path.name:16} {time.perf_counter() - start:.2f} s  {message}", flush=True)
            assert done.returncode in (1, 2) and "Traceback" not in done.stderr


LIST = """
import sys, time
from vrdu.documents import find_sources

def peak():
    return 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])

before, start = peak(), time.perf_counter()
sources = find_sources(sys.argv[1])
next(sources)
first = time.perf_counter() - start
n = 1 + sum(1 for _ in sources)
print(f"{n:,} files: first after {first:.2f} s, all in {time.perf_counter() - start:.2f} s,", end=" ")
print(f"{(peak() - before) / n:.0f} bytes a file")
"""


@app.command()
def listing(sizes: list[int]) -> None:
    """For each number of native files in one folder, in a fresh process. Memory is the peak, on Linux."""
    for size in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            for number in range(size):
                Path(scratch, f"receipt-{number:07}.json").write_text('{"pages":[{"width":9,"height":9}]}')
            subprocess.run([sys.executable, "-c", LIST, scratch], check=True)


if __name__ == "__main__":
    app()
