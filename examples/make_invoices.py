"""Draw invented invoices as text PDFs, with their truth.

    python examples/make_invoices.py OUT --count 50 --first 100   # a layout each, numbered from 100
    python examples/make_invoices.py vrdu/samples --samples       # the packaged samples

A layout is fixed by its number and an invoice's contents by its seed, so sets drawn from different
ranges of numbers share no layout.
"""

import argparse
import csv
import dataclasses
import io
import os
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from pathlib import Path
from random import Random

import msgspec
from msgspec.structs import replace
from reportlab.lib.utils import simpleSplit
from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.pdfgen.canvas import Canvas

from vrdu.documents import Document, Entity, Page, Word

FIELDS = ("seller", "invoice_number", "date", "due_date", "buyer", "address", "tax", "total")
COLUMNS = ("code", "description", "quantity", "unit_price", "amount")
WORDINGS = {
    "invoice_number": "Invoice No|Invoice number|No|Invoice #|Document no.|Bill no|Inv. ref",
    "date": "Date|Invoice date|Issued|Date of issue|Dated",
    "due_date": "Due date|Due|Pay by|Payment due|Payable before",
    "order": "Order no|Your order|PO|Customer no|Account",
    "bill_to": "Bill to|Invoice to|Customer|Sold to|Billed to",
    "ship_to": "Ship to|Deliver to|Delivery address",
    "subtotal": "Subtotal|Net|Total before tax|Sub-total",
    "tax": "VAT|Tax|Sales tax|GST",
    "total": "Total|Grand total|Invoice total|Total due|Total amount",
    "paid": "Amount paid|Paid by card|Payment received",
    "code": "Code|SKU|Item no|Part",
    "description": "Description|Item|Product|Details|Goods and services",
    "quantity": "Qty|Quantity|Units|Count",
    "unit_price": "Unit price|Price|Rate|Each",
    "amount": "Amount|Line total|Total|Sum",
}
STEMS = "Alder Brack Cinder Dun Ember Fenn Gorse Harrow Ivel Kestrel Larch Marl Nettle Osier Quill Tarn"
TRADES = "Supplies|Joinery|Print Works|Foods|Instruments|Textiles|Freight|Tooling|Glass|Office Systems"
GOODS = (
    "Steel bracket|Copy paper A4|Oak shelf|Cable reel 25 m|Toner cartridge|Safety gloves|Desk lamp|"
    "Hex bolts M8|Packing tape|Floor cleaner|Label printer|Ring binder|Water filter|Storage crate"
)
DETAILS = (
    "zinc plated, with screws and wall plugs|recycled, in boxes of 5|matt black finish|"
    "cut to size and delivered to the second floor|heavy duty, for outdoor use in all seasons"
)
SERVICES = "Delivery|Installation on site|Handling fee|Annual maintenance and inspection visit"
FONTS = [("Helvetica", "Helvetica-Bold"), ("Times-Roman", "Times-Bold"), ("Courier", "Courier-Bold")]


@dataclasses.dataclass(frozen=True)
class Invoice:
    """`truth` holds what is printed; `values` and `items` are what a person would type for it."""

    name: str
    pdf: bytes
    truth: Document
    values: dict[str, str | None]
    items: list[dict[str, str | None]]


class Layout:
    """The habits of one issuer."""

    def __init__(self, number: int, decimal: str) -> None:
        rng = Random(f"layout {number}")
        case = rng.choice([str, str, str.upper])
        self.keys = {name: case(rng.choice(options.split("|"))) for name, options in WORDINGS.items()}
        self.font, self.bold = rng.choices(FONTS, [3, 2, 1])[0]
        self.size = rng.choice([8, 8.5] if self.font == "Courier" else [9, 10, 10.5])
        self.leading = self.size * rng.uniform(1.2, 1.45)
        self.width, self.height = rng.choice([(595, 842), (612, 792)])
        self.left = rng.randint(36, 60)
        self.right = self.width - self.left
        self.ink = rng.choice([(0, 0, 0), (0.1, 0.25, 0.5), (0.5, 0.15, 0.1), (0.1, 0.4, 0.3)])
        self.mirrored = rng.random() < 0.35
        self.key_place = rng.choice(["beside", "beside", "above", "glued"])
        self.colon = ":" if self.key_place == "glued" else rng.choice([":", ""])
        self.details = ["invoice_number", "date"]
        self.details += [name for name in ("due_date", "order") if rng.random() < 0.7]
        rng.shuffle(self.details)
        self.details_first = rng.random() < 0.5
        self.ship_to = rng.choice([None, "left", "right", "right"])
        self.number_form = rng.choice(["{:06d}", "INV-{:04d}", "0110{:06d}", "A/{:05d}"])
        self.date_form = rng.choice(["%d/%m/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y-%m-%d", "%d-%m-%y"])
        self.currency = rng.choice(["{}", "${}", "£{}", "{} €", "EUR {}"])
        self.decimal = decimal
        self.taxed, self.paid = rng.random() < 0.8, rng.random() < 0.5
        self.columns = rng.choice(
            [COLUMNS, COLUMNS[1:], ("quantity", "description", "unit_price", "amount"),
             ("description", "code", "unit_price", "quantity", "amount")]
        )  # fmt: skip
        self.row_gap = rng.choice([1, 4, 8])
        self.figures_at = rng.choice([0, 0, 0, 0.5, 1])  # How far down a wrapped row its figures sit.
        self.ruled, self.repeats_header = rng.random() < 0.5, rng.random() < 0.7
        self.title = rng.choice(["INVOICE", "Invoice", "TAX INVOICE", "Sales invoice"])
        self.wrap = rng.choice([0.6, 0.75, 0.9])

    def figure(self, cents: int) -> str:
        text = f"{cents / 100:,.2f}"
        return text if self.decimal == "." else text.translate(str.maketrans(",.", ".,"))


class Paper:
    """A PDF that remembers its words and which of them are labelled."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.file = layout, io.BytesIO()
        self.canvas = Canvas(self.file, pagesize=(layout.width, layout.height), invariant=True)
        self.pages: list[list[Word]] = [[]]
        self.entities: list[Entity] = []

    def write(
        self, x: float, y: float, text: str, *, right: bool = False, bold: bool = False, scale: float = 1
    ) -> tuple[int, ...]:
        """Draw one line with its top at `y`, and return its words' indices."""
        font, size = self.layout.bold if bold else self.layout.font, self.layout.size * scale
        x -= stringWidth(text, font, size) if right else 0
        self.canvas.setFont(font, size)
        self.canvas.setFillColorRGB(*(self.layout.ink if bold else (0, 0, 0)))
        self.canvas.drawString(x, self.layout.height - y - 0.8 * size, text)
        first = sum(map(len, self.pages))
        for word in text.split():
            box = x, y, x + stringWidth(word, font, size), y + size
            self.pages[-1].append(Word(word, tuple(round(edge, 1) for edge in box)))
            x += stringWidth(word + " ", font, size)
        return tuple(range(first, sum(map(len, self.pages))))

    def block(self, x: float, y: float, lines: Iterable[str], *, right: bool = False) -> tuple[int, ...]:
        step = self.layout.leading
        return sum((self.write(x, y + n * step, line, right=right) for n, line in enumerate(lines)), ())

    def label(self, name: str, words: Sequence[int], value: str = "", row: int | None = None) -> None:
        """Label `words`, or only the part of them that spells `value`."""
        texts = [word.text for page in self.pages for word in page]
        start = None
        if value and " " not in value:
            words = [index for index in words if value in texts[index]][-1:]
            start = texts[words[0]].rindex(value) or None
        self.entities.append(Entity(name, tuple(words), start, row=row))

    def rule(self, y: float) -> None:
        self.canvas.setStrokeGray(0.7)
        self.canvas.line(self.layout.left, self.layout.height - y, self.layout.right, self.layout.height - y)

    def turn(self) -> float:
        self.write(self.layout.right, self.layout.height - 40, f"Page {len(self.pages)}", right=True)
        self.canvas.showPage()
        self.pages.append([])
        return 50


def _company(rng: Random) -> str:
    name = rng.choice(STEMS.split()) + rng.choice(["wick", "mere", "holt", "combe", "stead"])
    return f"{name} {rng.choice(TRADES.split('|'))} {rng.choice(['Ltd', 'Inc.', 'Co.', 'LLC'])}"


def _address(rng: Random) -> list[str]:
    street, town = rng.sample(STEMS.split(), 2)
    unit = [f"{rng.choice(['Unit', 'Suite', 'Building'])} {rng.randint(1, 40)}"] * (rng.random() < 0.4)
    road = f"{rng.randint(1, 240)} {street} {rng.choice(['Road', 'Street', 'Lane', 'Way'])}"
    return [*unit, road, f"{town}{rng.choice(['ford', 'bury', 'haven'])} {rng.randint(10000, 99999)}"]


def _draw_details(paper: Paper, x: float, y: float, details: dict[str, str]) -> float:
    layout = paper.layout
    for number, name in enumerate(layout.details):
        key, value = layout.keys[name] + layout.colon, details[name]
        if layout.key_place == "above":
            at = x + number % 2 * 115, y + number // 2 * 2.6 * layout.leading
            paper.write(*at, key, bold=True)
            words = paper.write(at[0], at[1] + layout.leading, value)
        elif layout.key_place == "glued" and " " not in value:
            words = paper.write(x, y + number * layout.leading, key + value)
        else:
            paper.write(x, y + number * layout.leading, key, bold=True)
            words = paper.write(x + 110, y + number * layout.leading, value)
        if name in FIELDS:
            paper.label(name, words, value)
    return y + 5.5 * layout.leading


def _draw_head(paper: Paper, rng: Random, printed: dict[str, str], address: list[str]) -> float:
    layout, far = paper.layout, paper.layout.right - 225
    x, other = (layout.right, layout.left) if layout.mirrored else (layout.left, far)
    paper.label("seller", paper.write(x, 48, printed["seller"], right=layout.mirrored, bold=True, scale=1.5))
    paper.block(x, 70, [*_address(rng), f"Tel 555-01{rng.randint(0, 99):02d}"], right=layout.mirrored)
    paper.write(other, 46, layout.title, bold=True, scale=2)
    y = _draw_details(paper, other, 78, printed) + 12 if layout.details_first else 145
    bill_x, ship_x = (far, layout.left) if layout.ship_to == "left" else (layout.left, far)
    paper.write(bill_x, y, layout.keys["bill_to"] + layout.colon, bold=True)
    paper.label("buyer", paper.write(bill_x, y + layout.leading, printed["buyer"]))
    paper.label("address", paper.block(bill_x, y + 2 * layout.leading, address))
    if layout.ship_to:
        paper.write(ship_x, y, layout.keys["ship_to"] + layout.colon, bold=True)
        same = rng.random() < 0.4
        paper.block(ship_x, y + layout.leading, [printed["buyer"], *(address if same else _address(rng))])
    below = y + 6 * layout.leading
    if layout.details_first:
        return below
    return _draw_details(paper, *((layout.left, below) if layout.ship_to else (far, y)), printed) + 8


def _draw_table(paper: Paper, y: float, items: list[dict[str, str | None]]) -> float:
    layout = paper.layout
    widths = {"code": 62, "quantity": 66, "unit_price": 72, "amount": 72}
    widths["description"] = layout.right - layout.left - sum(widths.get(name, 0) for name in layout.columns)
    anchors, x = {}, layout.left
    for name in layout.columns:
        right = name not in ("code", "description") and name != layout.columns[0]
        anchors[name] = (x + widths[name] * right, right)
        x += widths[name]

    def header(y: float) -> float:
        for name, (x, right) in anchors.items():
            paper.write(x, y, layout.keys[name], right=right, bold=True)
        paper.rule(y + layout.leading + 1)
        return y + layout.leading + 6

    y = header(y)
    for row, item in enumerate(items):
        lines = simpleSplit(
            item["description"], layout.font, layout.size, widths["description"] * layout.wrap
        )
        if y + len(lines) * layout.leading > layout.height - 70:
            y = header(paper.turn()) if layout.repeats_header else paper.turn()
        for name, (x, right) in anchors.items():
            if name == "description":
                paper.label(name, paper.block(x, y, lines), row=row)
            elif item[name]:
                top = y + layout.figures_at * (len(lines) - 1) * layout.leading
                paper.label(name, paper.write(x, top, item[name], right=right), row=row)
        y += len(lines) * layout.leading + layout.row_gap
        if layout.ruled:
            paper.rule(y - layout.row_gap / 2 - 1.5)
    return y + 10


def _draw_totals(paper: Paper, y: float, sums: dict[str, int]) -> None:
    layout = paper.layout
    if y > layout.height - 170:
        y = paper.turn()
    for name, cents in sums.items():
        paper.write(layout.right - 205, y, layout.keys[name] + layout.colon, bold=name == "total")
        text = layout.currency.format(layout.figure(cents))
        words = paper.write(layout.right, y, text, right=True, bold=name == "total")
        if name in FIELDS:
            paper.label(name, words, layout.figure(cents))
        y += layout.leading + 3
    paper.write(layout.left, y + 24, "Thank you for your order. Please quote the invoice number.", scale=0.9)


def _make_items(rng: Random, layout: Layout) -> tuple[list[dict[str, str | None]], int]:
    items, net = [], 0
    for _ in range(rng.randint(24, 34) if rng.random() < 0.15 else rng.randint(1, 7)):
        count, price = rng.choice([1, 1, 2, 3, 4, 5, 10, 12, 25]), rng.randint(4, 1200) * rng.choice([5, 10])
        text = rng.choice(GOODS.split("|")) + f", {rng.choice(DETAILS.split('|'))}" * (rng.random() < 0.45)
        code = (
            f"{rng.choice(['0', 'KT-', 'B'])}{rng.randint(100, 9999)}" if "code" in layout.columns else None
        )
        cells = [code, text, str(count), layout.figure(price)]
        if rng.random() < 0.12:
            count, cells = 1, [None, rng.choice(SERVICES.split("|")), None, None]
        items.append(dict(zip(COLUMNS, [*cells, layout.figure(count * price)], strict=True)))
        net += count * price
    return items, net


def make_invoice(layout_number: int, seed: int = 0, *, decimal: str = ".") -> Invoice:
    layout, rng = Layout(layout_number, decimal), Random(f"invoice {layout_number} {seed}")
    items, net = _make_items(rng, layout)
    sums = {"subtotal": net, "tax": round(net * rng.choice([0.07, 0.2]))} if layout.taxed else {}
    sums["total"] = net + sums.get("tax", 0)
    if layout.paid:
        sums["paid"] = sums["total"]
    issued = date(2024, 1, 1) + timedelta(rng.randrange(700))
    dates = {"date": issued, "due_date": issued + timedelta(rng.choice([14, 30, 45]))}
    address = _address(rng)
    printed = {
        "seller": _company(rng),
        "buyer": _company(rng),
        "address": " ".join(address),
        "invoice_number": layout.number_form.format(rng.randint(1, 9999)),
        "order": str(rng.randint(10000, 999999)),
        **{name: day.strftime(layout.date_form) for name, day in dates.items() if name in layout.details},
        **{name: layout.figure(cents) for name, cents in sums.items()},
    }
    paper = Paper(layout)
    _draw_totals(paper, _draw_table(paper, _draw_head(paper, rng, printed, address), items), sums)
    paper.canvas.save()
    name = f"invoice-{layout_number:03d}" + (f"-{seed}" if seed else "")
    fields = {field: printed.get(field) for field in FIELDS}
    pages = tuple(Page(layout.width, layout.height, tuple(words)) for words in paper.pages)
    truth = Document(
        source=f"{name}.pdf", pages=pages, entities=tuple(paper.entities), fields=fields, rows=tuple(items)
    )
    typed = {field: day.isoformat() for field, day in dates.items()}
    typed |= {field: f"{cents / 100:.2f}" for field, cents in sums.items()}
    values = {field: text and typed.get(field, text) for field, text in fields.items()}
    return Invoice(name, paper.file.getvalue(), truth, values, items)


def write_set(invoices: Sequence[Invoice], pdfs: Path, truths: Path, *, sheets: bool = True) -> None:
    """Write the PDFs (with labels.csv and items.csv) to one folder and native documents to another."""
    for folder in pdfs, truths:
        folder.mkdir(parents=True, exist_ok=True)
    for invoice in invoices:
        pdf = pdfs / f"{invoice.name}.pdf"
        pdf.write_bytes(invoice.pdf)
        image = Path(os.path.relpath(pdf, truths)).as_posix()
        pages = tuple(replace(page, image=image, frame=n) for n, page in enumerate(invoice.truth.pages))
        native = msgspec.json.encode(replace(invoice.truth, source="", pages=pages))
        (truths / f"{invoice.name}.json").write_bytes(native + b"\n")
    if sheets:
        _write_sheet(pdfs / "labels.csv", FIELDS, [(each.name, each.values) for each in invoices])
        _write_sheet(pdfs / "items.csv", COLUMNS, [(i.name, item) for i in invoices for item in i.items])


def _write_sheet(path: Path, columns: Sequence[str], rows: list[tuple[str, dict[str, str | None]]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        lines = ([f"{name}.pdf", *(cells[column] or "-" for column in columns)] for name, cells in rows)
        csv.writer(file, lineterminator="\n").writerows([["file", *columns], *lines])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--first", type=int, default=100, help="the number of the first layout")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--decimal", choices=".,", default=".")
    parser.add_argument("--samples", action="store_true", help="write the packaged samples")
    options = parser.parse_args()
    out = options.out
    if options.samples:
        # Between them the labelled five show each place of a key, a page break and absent fields.
        layouts = enumerate([2, 1, 5, 6, 7, 3, 4, 8], 1)
        invoices = [dataclasses.replace(make_invoice(n), name=f"invoice-{i:03d}") for i, n in layouts]
        write_set(invoices[:5], out / "labelled", out / "native")
        write_set(invoices[5:], out / "inbox", out / "inbox-native", sheets=False)
    else:
        numbers = range(options.first, options.first + options.count)
        invoices = [make_invoice(n, options.seed, decimal=options.decimal) for n in numbers]
        write_set(invoices, out / "pdf", out / "native")


if __name__ == "__main__":
    main()
