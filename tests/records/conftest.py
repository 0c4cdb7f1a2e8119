import importlib.util
import re
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from vrdu import samples
from vrdu.documents import Document, Page, Word, read
from vrdu.records import Field, FieldReader, Result, learn_conventions, locate, make_rows, spans_of


@pytest.fixture(scope="session")
def typeset():
    """Make a document from pages of monospaced text. Three spaces are a column gap."""

    def page(text):
        words = [
            Word(word[0], (word.start() * 6, number * 13, word.end() * 6, number * 13 + 10))
            for number, line in enumerate(text.splitlines())
            for word in re.finditer(r"\S+", line)
        ]
        return Page(600, 800, tuple(words))

    return lambda *pages, **known: Document(pages=tuple(map(page, pages)), **known)


@pytest.fixture(scope="session")
def learn():
    return lambda *documents: learn_conventions(documents, locate(documents))


@pytest.fixture(scope="session")
def invoices():
    """The script that draws invoices."""
    path = Path(__file__).parents[2] / "examples" / "make_invoices.py"
    spec = importlib.util.spec_from_file_location(path.stem, path)
    sys.modules[path.stem] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="session")
def truths():
    return [read(path) for path in sorted((samples.FOLDER / "native").iterdir())]


@pytest.fixture(scope="session")
def predicted(truths, learn):
    """The five samples without their labels, each with a perfect result. The first is the surest."""
    conventions, both = learn(*truths), []
    for number, truth in enumerate(truths):
        spans = [replace(span, score=0.95 - number / 10) for span in spans_of(truth)]
        reader = FieldReader(truth, conventions)
        fields = dict.fromkeys(conventions.fields, Field(None, None, 0.99))
        fields |= {s.label: reader.field(s.label, s.words, s.score) for s in spans if s.label in fields}
        result = Result(truth.source, spans, fields, rows=make_rows(truth, spans, conventions))
        both.append((Document(source=truth.source, pages=truth.pages), result))
    return both
