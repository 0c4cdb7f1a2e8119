"""Question-answering sets: SQuAD-style text, LayTextLLM's words with boxes, and DocVQA's list."""

from collections.abc import Iterator
from typing import Any

import msgspec

from vrdu.documents.geometry import bounds, corners, split_line, wrap
from vrdu.documents.labels import Labels
from vrdu.documents.model import Document, Page, Question, Word

_COLUMNS, _ROWS = 90, 60
_CHARACTER, _LINE, _MARGIN = 6, 12, 36


def split_squad(data: Any) -> Iterator[tuple[str, str | None, Any]]:
    if isinstance(data, dict):
        data = [paragraph for article in data["data"] for paragraph in article["paragraphs"]]
    for number, paragraph in enumerate(data, 1):
        yield str(number), None, paragraph


def read_squad(paragraph: dict[str, Any]) -> Document:
    """The text has no boxes, so it is set in plain lines on letter-sized pages."""
    lines = [line for block in paragraph["context"].splitlines() for line in wrap(block, _COLUMNS)]
    pages = []
    for first in range(0, len(lines) or 1, _ROWS):
        words: list[Word] = []
        for row, line in enumerate(lines[first : first + _ROWS]):
            top, right = _MARGIN + row * _LINE, _MARGIN + min(len(line), _COLUMNS) * _CHARACTER
            words += split_line(line, corners((_MARGIN, top, right, top + _LINE - 2)))
        pages.append(Page(612, 792, tuple(words)))
    questions = (
        Question(item["question"], tuple(dict.fromkeys(answer["text"] for answer in item["answers"])))
        for item in paragraph["qas"]
    )
    return Document(pages=tuple(pages), questions=tuple(questions))


def split_laytext(records: list[dict[str, Any]]) -> Iterator[tuple[str, str | None, Any]]:
    """A record repeats its page for each question, so those with the same words and boxes are joined."""
    pages: dict[bytes, list[dict[str, Any]]] = {}
    for record in records:
        pages.setdefault(msgspec.json.encode((record["ocr"], record["poly"])), []).append(record)
    for number, group in enumerate(pages.values(), 1):
        yield str(number), None, group


def read_laytext(records: list[dict[str, Any]]) -> Document:
    first = records[0]
    words = (Word(text, bounds(quad)) for text, quad in zip(first["ocr"], first["poly"], strict=True))
    page = Page(first["img_size"]["w"], first["img_size"]["h"], tuple(words))
    return Document(pages=(page,), questions=tuple(_question(record, "answer") for record in records))


def split_docvqa(data: dict[str, Any]) -> Iterator[tuple[str, str | None, Any]]:
    pages: dict[str, list[dict[str, Any]]] = {}
    for record in data["data"]:
        pages.setdefault(record["image"], []).append(record)
    for image, group in pages.items():
        yield image, image, group


def read_docvqa(records: list[dict[str, Any]]) -> Labels:
    """The test split withholds its answers, which is not the same as having none."""
    known = tuple(_question(record, "answers") for record in records if "answers" in record)
    return Labels(questions=known or None)


def _question(record: dict[str, Any], key: str) -> Question:
    answers = record[key]
    return Question(record["question"], (answers,) if isinstance(answers, str) else tuple(answers))
