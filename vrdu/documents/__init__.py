"""Documents, a reader for each format, OCR, and lines and reading order."""

from vrdu.documents.ahead import read, read_all, read_sources
from vrdu.documents.layout import find_bands, find_lines
from vrdu.documents.model import Box, Document, Entity, Failure, Page, Question, Word, enclose
from vrdu.documents.options import ReadOptions
from vrdu.documents.pictures import page_image
from vrdu.documents.readers.native import to_json
from vrdu.documents.reading import read_source, read_text, split_sources
from vrdu.documents.sources import Inputs, Source, Sources, find_sources

__all__ = [
    "Box",
    "Document",
    "Entity",
    "Failure",
    "Inputs",
    "Page",
    "Question",
    "ReadOptions",
    "Source",
    "Sources",
    "Word",
    "enclose",
    "find_bands",
    "find_lines",
    "find_sources",
    "page_image",
    "read",
    "read_all",
    "read_source",
    "read_sources",
    "read_text",
    "split_sources",
    "to_json",
]
