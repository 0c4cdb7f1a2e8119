"""Check the readers on real files, and measure OCR.

python benchmarks/formats.py samples DATA    every document in DATA/formats against its known word count
python benchmarks/formats.py fuzz DATA       damaged copies of them: no traceback, no hang
python benchmarks/formats.py limits          each limit, refused under a memory cap
python benchmarks/formats.py ocr DATA        words read exactly and pages a second, on DATA/funsd's test pages
"""

import json
import logging
import random
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pypdfium2
import typer
from PIL import Image

from vrdu.documents import Document, Failure, Page, ReadOptions, Word, find_lines, read, read_all, to_json
from vrdu.documents.geometry import bounds

app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

OPTIONS = ReadOptions(cache=False)
PASSWORDS = {"libreoffice-password.pdf": "openpassword"}
# SOURCE.md gives these counts in prose: the words of lines, or of texts and tables together.
COUNTS = {"page-xml/lines-only-2019.xml": 737, "docling/tables.json": 104 + 42}
TEXTS = {
    "tiff/multi-page.tif": ["Page 1", "Page 2", "Page 3"],
    "jpeg-exif/orientation-6.jpg": ["Tesseract.js"],
    "jpeg-exif/orientation-3.jpg": ["Tesseract.js"],
    "paddleocr/Label.txt": ["1/j飞浆"],
    "label-studio/ocr-template-docs-example.json": ["TOTAL"],
}


def text_of(page: Page) -> str:
    return " ".join(page.words[index].text for line in find_lines(page) for index in line)


def options_for(path: Path) -> ReadOptions:
    return ReadOptions(password=PASSWORDS.get(path.name), cache=False)


@app.command()
def samples(data: Path) -> None:
    folder, n_wrong = data / "formats", 0
    rows = re.findall(r"^\| `(.+?)` \|.*\| (.+) \|$", (folder / "SOURCE.md").read_text(), re.MULTILINE)
    for name, facts in rows:
        is_right, found = check(folder, name, facts)
        n_wrong += not is_right
        print(f"{'ok' if is_right else 'WRONG':5} {name:68} {found}")
    print(f"{len(rows) - n_wrong} of {len(rows)} right")
    raise typer.Exit(bool(n_wrong))


def check(folder: Path, name: str, facts: str) -> tuple[bool, str]:
    path = folder / name
    if "rectanglelabels" in name:
        return check_rectangles(path)
    document = read(path, options_for(path))
    texts, n_words = [text_of(page) for page in document.pages], len(document.words)
    if name in TEXTS:
        return texts == TEXTS[name], " / ".join(texts)
    if name.endswith("four-directions.pdf"):
        turns = [page.turn for page in document.pages]
        return len(set(texts)) == 1 and n_words > 0, f"{len(set(texts))} distinct text, turns {turns}"
    if name.endswith("four-rotations.pdf"):
        return len(set(texts)) == 1 and "habibi" in texts[0], f"{len(set(texts))} distinct text"
    if name.endswith("lorem-rotate-90.pdf"):
        (truth,) = read(folder / "alto/tesseract-v3.xml").pages
        n_same = (Counter(texts[0].split()) & Counter(text_of(truth).split())).total()
        return n_same >= 98, f"{n_same} of the 100 words in its ALTO file"
    if name.endswith("result-v3-keys.json"):
        lines = json.loads(path.read_text())[0]["rec_texts"]
        return [word.text for word in document.words] == " ".join(lines).split(), f"{len(lines)} lines"
    if facts.startswith(("Labels for", "DocILE labels", "Expected fields")):
        found = f"{len(document.entities or ())} entities, {len(document.fields or ())} fields"
        return bool(document.entities or document.fields), f"{found}, {len(document.rows or ())} rows"
    expected = COUNTS.get(name) or int(re.findall(r"(\d+) words", facts)[0])
    tolerance = 0.02 * expected if path.suffix == ".pdf" else 0
    return abs(n_words - expected) <= tolerance, f"{n_words} words, expected {expected}"


def check_rectangles(export: Path) -> tuple[bool, str]:
    """These exports mark photographs that are not supplied, so each task gets a page covered in words."""
    tasks = json.loads(export.read_text())
    grid = tuple(Word("w", (x, y, x + 1, y + 1)) for x in range(100) for y in range(100))
    with tempfile.TemporaryDirectory() as scratch:
        for task in tasks:
            stem = Path(scratch, task["data"]["image"].lstrip("/"))
            Image.new("1", (100, 100)).save(stem.with_suffix(".png"))
            stem.with_suffix(".json").write_bytes(to_json(Document(pages=(Page(100, 100, grid),))))
        Path(scratch, export.name).write_bytes(export.read_bytes())
        documents = list(read_all(scratch))
    found = [len(document.entities or ()) for document in documents if isinstance(document, Document)]
    newest = (max(task["annotations"], key=lambda annotation: annotation["updated_at"]) for task in tasks)
    return found == [
        len(annotation["result"]) for annotation in newest
    ], f"{found} entities on stand-in pages"


@app.command()
def fuzz(data: Path, rounds: int = 40, seed: int = 0) -> None:
    """An exception ends the run with its traceback. Pictures get fewer rounds, as they may need OCR."""
    logging.disable(logging.WARNING)
    chance, outcomes, slowest = random.Random(seed), Counter[str](), 0.0
    others = [
        "funsd/testing_data/annotations/82092117.json",
        "cord-r/jsons/test_0000.json",
        "sroie/box/000.csv",
    ]
    for sample in [*sorted(data.glob("formats/*/*")), *(data / name for name in others)]:
        is_slow = "scanned" in sample.parent.name
        for _ in range(max(1, rounds // 20) if is_slow else rounds):
            with tempfile.TemporaryDirectory() as scratch:
                # Label files are only applied when their document lies beside them.
                for other in sample.parent.glob(sample.name.split(".")[0] + ".*"):
                    Path(scratch, other.name).symlink_to(other.absolute())
                path = Path(scratch, sample.name)
                path.unlink()
                path.write_bytes(damaged(sample.read_bytes(), chance))
                start = time.perf_counter()
                for result in read_all(path, options_for(path)):
                    outcomes["refused" if isinstance(result, Failure) else "read"] += 1
                    if isinstance(result, Document):
                        to_json(result)
                slowest = max(slowest, time.perf_counter() - start)
    print(f"{dict(outcomes)}, no traceback, slowest {slowest:.1f} s")


def damaged(data: bytes, chance: random.Random) -> bytes:
    """Cut short, with bytes changed, or with numbers and strings swapped for awkward values."""
    kind, changed = chance.randrange(6), bytearray(data)
    if kind == 0:
        return data[: chance.randrange(len(data))]
    if kind == 1:
        for _ in range(chance.randint(1, 8)):
            changed[chance.randrange(min(len(data), chance.choice([300, len(data)])))] = chance.randrange(256)
        return bytes(changed)
    values = [match.span() for match in re.finditer(rb'-?\d+(\.\d+)?|"[^"\n]{0,30}"(?!:)', data)]
    awkward = [b"0", b"-1", b"1e308", b"9" * 25, b"null", b'""', b'"nan"', b"[]", b"{}", b"true"]
    for start, end in sorted(
        chance.sample(values, min(len(values), chance.choice([1, 3, 30]))), reverse=True
    ):
        changed[start:end] = chance.choice(awkward)
    return bytes(changed)


@app.command()
def limits(megabytes: int = 1000) -> None:
    """Times a whole process, whose address space is capped, on a file just over each limit."""

    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))

    code = "import sys, vrdu.documents as d; print(next(d.read_all(sys.argv[1])).error.partition(': ')[2])"
    with tempfile.TemporaryDirectory() as scratch:
        for path in oversized(Path(scratch)):
            start = time.perf_counter()
            message = subprocess.check_output([sys.executable, "-c", code, path], preexec_fn=cap, text=True)
            print(f"{path.name:12} {time.perf_counter() - start:.2f} s  {message.strip()}")


def oversized(folder: Path) -> Iterator[Path]:
    with (folder / "large.pdf").open("wb") as file:
        file.truncate(501 * 10**6)
    with pypdfium2.PdfDocument.new() as document:
        for _ in range(2001):
            document.new_page(612, 792)
        document.save(folder / "pages.pdf")
    (folder / "pages.json").write_bytes(to_json(Document(pages=(Page(9, 9, ()),) * 2001)))
    for name, n_words in [("words.json", 20_001), ("million.json", 10**6)]:
        (folder / name).write_bytes(
            to_json(Document(pages=(Page(9, 9, (Word("a", (0, 0, 1, 1)),) * n_words),)))
        )
    (folder / "words.csv").write_text("0,0,9,0,9,9,0,9,a\n" * 10**6)
    dot = Image.new("1", (1, 1))
    dot.save(folder / "frames.tif", save_all=True, append_images=[dot] * 2000)
    Image.new("1", (13_000, 12_000)).save(folder / "pixels.png")
    yield from sorted(folder.iterdir())


@app.command()
def ocr(data: Path, pages: int = 50, only: str = "") -> None:
    """A true word is read exactly if a word with the same text overlaps it. Loading models is not timed."""
    from rapidocr import RapidOCR

    paths = sorted(data.glob("funsd/testing_data/annotations/*.json"))[:pages]
    truths = [read(path).pages[0] for path in paths]
    pipeline = RapidOCR(params={"Global.log_level": "error"})

    def stock(image: str) -> list[Word]:
        lines = pipeline(image, use_cls=False, return_word_box=True).word_results
        return [Word(text, bounds(np.ravel(quad).tolist())) for line in lines for text, _, quad in line]

    engines: dict[str, Callable[[str], list[Word]]] = {
        "RapidOCR's own pipeline": stock,
        "--ocr rapidocr": lambda image: read(image, OPTIONS).words,
        "--ocr tesseract": lambda image: read(image, ReadOptions(ocr="tesseract", cache=False)).words,
    }
    for name, engine in engines.items():
        if only not in name:
            continue
        engine(str(truths[0].image))
        start = time.perf_counter()
        results = [engine(str(truth.image)) for truth in truths]
        rate = len(truths) / (time.perf_counter() - start)
        overlaps = np.array(
            [
                max((overlap(word, other) for other in found if other.text == word.text), default=0)
                for truth, found in zip(truths, results, strict=True)
                for word in truth.words
                if word.text.strip()
            ]
        )
        print(
            f"{name:24} exact {np.mean(overlaps > 0):.1%}  box IoU {overlaps[overlaps > 0].mean():.2f}"
            f"  {rate:.2f} pages/s  {10_000 / rate / 3600:.1f} h for 10,000",
            flush=True,
        )


def overlap(one: Word, other: Word) -> float:
    """Intersection over union."""
    a, b = one.box, other.box
    shared = max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))
    return shared and shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


if __name__ == "__main__":
    app()
