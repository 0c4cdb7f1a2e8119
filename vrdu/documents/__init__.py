"""Documents, a reader for each format, and lines and reading order."""

from vrdu.documents.layout import find_bands, find_lines
from vrdu.documents.model import Box, Document, Entity, Failure, Page, Question, Word, enclose
from vrdu.documents.reading import Inputs, ReadOptions, read, read_all

__all__ = [
    "Box",
    "Document",
    "Entity",
    "Failure",
    "Inputs",
    "Page",
    "Question",
    "ReadOptions",
    "Word",
    "enclose",
    "find_bands",
    "find_lines",
    "read",
    "read_all",
]
