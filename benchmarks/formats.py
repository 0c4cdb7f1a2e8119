"""Check the readers on real files, and measure OCR.

python benchmarks/formats.py samples DATA    every document in DATA/formats against its known word count
python benchmarks/formats.py costs DATA      milliseconds to read a file of each kind, and to draw a page
python benchmarks/formats.py ocr DATA        words read exactly and pages a second, on DATA/funsd's test pages
"""

import json
import re
import tempfile
import time
import timeit
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import typer
from PIL import Image

from vrdu.documents import (
    Document,
    Page,
    ReadOptions,
    Source,
    Word,
    find_lines,
    find_sources,
    page_image,
    read,
    read_all,
    read_source,
    read_sources,
    to_json,
)
from vrdu.documents.geometry import bounds
from vrdu.documents.options import OcrEngine
from vrdu.documents.scanning import read_picture

app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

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
def costs(data: Path) -> None:
    """The best of five passes. A text PDF is also read in this process, to show what the child costs."""

    def show(name: str, work: Callable[[Any], object], items: Sequence[Any], n_passes: int = 5) -> None:
        seconds = min(timeit.repeat(lambda: [work(item) for item in items], number=1, repeat=n_passes))
        print(f"{name:40} {1000 * seconds / len(items):7.2f} ms")

    def read_whole(source: Source) -> object:
        return list(read_source(source))

    pdfs = sorted(data.glob("formats/pdf-invoice/*.pdf"))
    alone = [Source(str(path), (path,), 1) for path in pdfs]
    show("the first text PDF", read_whole, alone[:1], 1)
    show("later text PDFs", read_whole, alone * 10)
    show("the same in this process", lambda path: read_picture(path, ReadOptions()), pdfs * 10)
    show("100 text PDFs read ahead", lambda sources: list(read_sources(sources)), [(alone * 34)[:100]])
    forms, receipts = data / "funsd/testing_data/annotations", sorted(data.glob("cord-r/jsons/test*"))
    show("FUNSD", read_whole, list(find_sources(forms)))
    show("CORD-r", read_whole, list(find_sources(receipts)))
    with tempfile.TemporaryDirectory() as scratch:
        for number, receipt in enumerate(read_all(receipts)):
            Path(scratch, f"{number}.json").write_bytes(to_json(receipt))
        show("CORD-r as native files", read_whole, list(find_sources(scratch)))
    pages = [form.pages[0] for form in read_all(forms)]
    show("FUNSD's PNGs at 224 x 224", lambda page: page_image(page, size=(224, 224)), pages)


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

    def ours(engine: OcrEngine) -> Callable[[list[str]], list[list[Word]]]:
        return lambda images: [each.words for each in read_all(images, ReadOptions(ocr=engine, cache=False))]

    images = [str(truth.image) for truth in truths]
    engines: dict[str, Callable[[list[str]], list[list[Word]]]] = {
        "RapidOCR's own pipeline": lambda images: list(map(stock, images)),
        "--ocr rapidocr": ours("rapidocr"),
        "--ocr tesseract": ours("tesseract"),
    }
    for name, engine in engines.items():
        if only not in name:
            continue
        engine(images[:2])
        start = time.perf_counter()
        results = engine(images)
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
