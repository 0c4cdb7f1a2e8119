"""Get data out of forms, invoices and receipts from a handful of labelled documents."""

__version__ = "0.1.0"
