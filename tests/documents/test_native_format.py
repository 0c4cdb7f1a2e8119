import json
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from vrdu.documents import (
    Document,
    Entity,
    Failure,
    Page,
    Question,
    ReadOptions,
    Word,
    read,
    read_all,
    to_json,
)
from vrdu.errors import VrduError


def test_every_key_is_read(save, native):
    data = native(
        entities=[{"label": "question", "words": [0]}, {"label": "answer", "words": [1], "start": 4}],
        pairs=[[0, 1]],
        fields={"fax": "555-0100", "copies": 2, "phone": None, "date": ""},
        rows=[{"quantity": 3}],
        questions=[{"question": "Fax?", "answers": ["555-0100"]}],
    )
    document = read(save("a.json", data | {"class": "form"}))
    assert document.words[1] == Word("555-0100", (50, 10, 80, 20))
    assert document.entities == (Entity("question", (0,)), Entity("answer", (1,), start=4))
    assert document.fields == {"fax": "555-0100", "copies": "2", "phone": None}
    assert (document.pairs, document.rows, document.class_) == (((0, 1),), ({"quantity": "3"},), "form")
    assert document.questions == (Question("Fax?", ("555-0100",)),)


@st.composite
def documents(draw):
    xs = st.lists(st.floats(0, 100), min_size=2, max_size=2).map(sorted)
    word = st.builds(lambda text, x, y: Word(text, (x[0], y[0], x[1], y[1])), st.text(max_size=8), xs, xs)
    page = st.builds(Page, st.just(100.0), st.just(100.0), st.lists(word, max_size=4).map(tuple))
    pages = draw(st.lists(page, min_size=1, max_size=3))
    entities = tuple(Entity("a", (index,)) for index in range(len(pages[0].words)))
    return Document(source="a.pdf", pages=tuple(pages), entities=draw(st.sampled_from([None, (), entities])))


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(documents(), min_size=1, max_size=3))
def test_json_lines_read_back_the_same(save, listed):
    assert list(read_all(save("all.jsonl", b"".join(to_json(one) + b"\n" for one in listed)))) == listed


def test_the_picture_is_named_relative_to_the_file(save, native, blank, tmp_path):
    data = native()
    data["pages"][0]["image"] = "../scans/x.png"
    picture = save("scans/x.png", blank)
    document = read(save("words/a.json", data))
    assert document.pages[0].image == str(picture)
    assert json.loads(to_json(document, folder=tmp_path))["pages"][0]["image"] == "scans/x.png"


def test_an_upload_reaches_no_other_file(save, native, blank):
    data = native()
    data["pages"][0]["image"] = str(save("secret.png", blank))
    save("a.png", blank), save("a.values.json", {"total": "1"})
    document = read(save("a.json", data), ReadOptions(isolated=True))
    assert (document.pages[0].image, document.fields) == (None, None)


def test_untidy_words_and_blank_pages_are_mended(save):
    boxes = [[40, 20, 10, 10], [-3, 95, 205, 104], [5, 5, 5, 5]]
    words = [{"text": text, "box": box} for text, box in zip(["swapped", "off", ""], boxes, strict=True)]
    document = read(
        save("a.json", {"pages": [{"width": 200, "height": 100, "words": words}, {"width": 1, "height": 1}]})
    )
    assert [word.box for word in document.words] == [(10, 10, 40, 20), (0, 95, 200, 100), (5, 5, 5, 5)]
    assert document.pages[1] == Page(1, 1, ())


@pytest.mark.parametrize("start", ["", "\ufeff", "\r\n\r\n"])
def test_the_way_an_editor_saved_it_does_not_matter(save, native, start):
    text = start + json.dumps(native(), indent=2).replace("\n", "\r\n")
    assert read(save("a.TXT", text.encode())).pages == read(save("b.json", native())).pages


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "version 2"),
        ({"pages": []}, "no pages"),
        ({"pages": [{"width": 0, "height": 5, "words": []}]}, "0 x 5"),
        ({"pages": [{"width": 5, "height": 5, "Words": []}]}, "`words`"),
        (
            {"pages": [{"width": 1, "height": 1, "words": [{"text": "a", "box": [5, 5, 9, 9]}] * 3}]},
            "same units",
        ),
        ({"pages": [{"width": 9, "height": 9, "words": [{"text": "a", "box": [1, 2]}]}]}, r"words\[0\].box"),
        ({"entities": [{"label": "a", "words": [2]}]}, "entity 0 names word 2"),
        ({"entities": [{"label": "a", "words": []}]}, "at least one word"),
        ({"entities": [{"label": "a", "words": [0], "start": 3, "end": 2}]}, "select nothing"),
        ({"pairs": [[0, 1]]}, "pair 0 names entity 0"),
    ],
)
def test_an_unsound_document_is_refused_with_its_cause(save, native, change, cause):
    with pytest.raises(VrduError, match=rf"a\.json: .*{cause}"):
        read(save("a.json", native() | change))


def test_a_bad_line_costs_only_itself(save, native):
    lines = ['{"pages": [', json.dumps(native()), "", '{"source": "x.pdf", "error": "x.pdf: is empty"}']
    first, second, third = read_all(save("all.jsonl", "\n".join(lines)))
    assert isinstance(first, Failure) and "all.jsonl#1: is not valid JSON" in first.error
    assert second.source.endswith("all.jsonl#2")
    assert "x.pdf: is empty" in third.error


def test_documents_in_memory_are_checked_too():
    bad = Document(source="mine", pages=(Page(9, 9, (Word("a", (0, 0, float("nan"), 1)),)),))
    (failure,) = read_all([bad])
    assert failure.error.startswith("mine: word 0 of page 1")


def test_reading_a_native_file_imports_nothing_heavy(save, native):
    code = "import sys, vrdu.documents as d; d.read(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, save("a.json", native())], text=True)
    assert not {"PIL", "numpy", "pypdfium2"} & set(modules.split())
