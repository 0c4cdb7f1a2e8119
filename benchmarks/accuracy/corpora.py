"""The public data sets, as training, unused and test documents."""

import json
import random
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from examples.make_invoices import make_invoice
from vrdu import sample_shots
from vrdu.documents import Document, Entity, Question, read, read_all
from vrdu.records import spans_of

read = cache(read)


class Corpora:
    def __init__(self, folder: Path):
        self.folder = folder

    def funsd(self, part, names=None):
        folder = self.folder / "funsd" / f"{part}_data" / "annotations"
        return [read(path) for path in sorted(folder.glob("*.json")) if names is None or path.stem in names]

    def funsd_split(self, shots, split):
        """The PPTSER authors' split."""
        return self.funsd(
            "training", (self.folder / "funsd" / "splits" / f"{shots}-shot-{split}.txt").read_text().split()
        )

    def funsd_unused(self, used, count):
        rest = [each for each in self.funsd("training") if each not in used]
        return random.Random(0).sample(rest, count)

    def cord(self, part):
        folder = self.folder / "cord-r"
        return [
            read(folder / line.split()[1]) for line in (folder / f"data.{part}.txt").read_text().splitlines()
        ]

    def cord_split(self, shots, split):
        return sample_shots(self.cord("train"), shots, seed=split)

    def sroie(self, numbers):
        return [read(self.folder / "sroie" / "box" / f"{number:03}.csv") for number in numbers]

    def rvl(self, part):
        """The pages are read by RapidOCR, whose results are cached."""
        return list(read_all(self.folder / "rvl-cdip" / part, classes=True))

    def real_invoices(self):
        """The invoice2data and DocILE samples whose items have prices, in the generated columns."""
        folder, documents = self.folder / "formats", []
        columns = {
            "name": "description",
            "qty": "quantity",
            "price_unit": "unit_price",
            "price_subtotal": "amount",
        }
        for name in "AzureInterior", "coolblue1":
            [truth] = json.loads((folder / "pdf-invoice" / f"{name}.json").read_text())
            rows = [
                {new: str(line[old]) for old, new in columns.items() if old in line}
                for line in truth["lines"]
                if "name" in line
            ]
            documents.append((folder / "pdf-invoice" / f"{name}.pdf", rows))
        columns = {"description": "description", "unit_price_gross": "unit_price", "amount_gross": "amount"}
        items = defaultdict(dict)
        for cell in json.loads((folder / "doctr" / "invoice.docile-annotation.json").read_text())[
            "line_item_extractions"
        ]:
            if column := columns.get(cell["fieldtype"].removeprefix("line_item_")):
                items[cell["line_item_id"]][column] = cell["text"]
        documents.append((folder / "doctr" / "invoice.json", items.values()))
        return [
            Document(source=path.name, pages=read(path).pages, rows=tuple(rows)) for path, rows in documents
        ]

    def many(self, path, seed):
        """The documents of a file of many, shuffled."""
        documents = list(read_all(self.folder / path))
        return random.Random(seed).sample(documents, len(documents))


def invoices(layouts):
    return [make_invoice(layout).truth for layout in layouts]


def as_questions(form: Document) -> Document:
    """A question for each key that is unique on its page and has one linked answer, or no link at all."""
    spans = spans_of(form)
    keys = {number: span.text.rstrip(": ") for number, span in enumerate(spans) if span.label == "question"}
    spellings = [key.casefold() for key in keys.values()]
    questions = []
    for number, key in keys.items():
        linked = [spans[value] for own, value in form.pairs if own == number]
        answers = tuple(span.text for span in linked if span.label == "answer")
        if (
            re.search(r"\w", key)
            and spellings.count(key.casefold()) == 1
            and (len(answers) == 1 or not linked)
        ):
            questions.append(Question(f"What is the {key}?", answers))
    return Document(source=form.source, pages=form.pages, questions=tuple(questions))


def own_ocr(form: Document) -> Document:
    """The form as vrdu's OCR reads its picture. A word joins the entity whose words cover most of it."""
    scan = read(form.pages[0].image)
    gold = form.words
    members = [[] for _ in form.entities]
    for index, word in enumerate(scan.words if not scan.pages[0].turn else ()):
        shares = [sum(_share(word.box, gold[other].box) for other in each.words) for each in form.entities]
        if max(shares, default=0) > 0.25:
            members[shares.index(max(shares))].append(index)
    entities = tuple(
        Entity(each.label, tuple(words)) for each, words in zip(form.entities, members, strict=True)
    )
    return replace(scan, entities=tuple(each for each in entities if each.words))


def _share(box, other):
    across, down = (min(box[n + 2], other[n + 2]) - max(box[n], other[n]) for n in (0, 1))
    return max(across, 0) * max(down, 0) / ((box[2] - box[0]) * (box[3] - box[1]) or 1)
