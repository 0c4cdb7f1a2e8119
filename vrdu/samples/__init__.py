"""Invented invoices to try the toolkit on, drawn by examples/make_invoices.py.

`labelled` holds five PDFs with labels.csv and items.csv, and `native` the same five with entities.
`inbox` holds three PDFs in other layouts, and `inbox-native` their truth.

`native` also sets the scales of a backbone's 8-bit weights, so changing it needs a new version of those.
"""

from pathlib import Path

FOLDER = Path(__file__).parent
PAGE = FOLDER / "native" / "invoice-001.json"
