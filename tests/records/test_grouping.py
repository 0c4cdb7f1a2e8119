"""Pairs, rows, and their scores."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from vrdu.documents import Document, Entity, Page, Word, enclose
from vrdu.records import (
    Conventions,
    Field,
    Pair,
    Span,
    Tally,
    locate,
    make_pairs,
    make_rows,
    score_fields,
    score_pairs,
    score_rows,
    spans_of,
)

FORM = """
Name:   Acme       Fax:   555

Item       Price
nails      2.00
glue       3.00
"""


def labelled(document, keys, key="question", value="answer"):
    words = enumerate(document.words)
    return replace(document, entities=tuple(Entity(key if w.text in keys else value, (n,)) for n, w in words))


def test_keys_are_joined_to_values_beside_and_below(typeset, learn):
    document = labelled(typeset(FORM, "\n" * 20 + "stray"), ["Name:", "Fax:", "Item", "Price"])
    pairs = make_pairs(document, spans_of(document), learn(document))
    assert [f"{pair.key.text} {pair.value.text}" for pair in pairs] == [
        "Name: Acme", "Fax: 555", "Item nails", "Price 2.00", "Item glue", "Price 3.00"
    ]  # fmt: skip


def test_a_page_of_twenty_thousand_words_is_paired():
    places = [divmod(n, 100) for n in range(20_000)]
    words = [
        Word(str(n) if x % 2 else "Name:", (70 * x, 30 * y, 70 * x + 40, 30 * y + 10))
        for n, (y, x) in enumerate(places)
    ]
    document = labelled(Document(pages=(Page(7000, 6000, tuple(words)),)), ["Name:"])
    pairs = make_pairs(document, spans_of(document), Conventions(pair_labels=(("question", "answer"),)))
    assert [pair.key.words + pair.value.words for pair in pairs] == [(n, n + 1) for n in range(0, 20_000, 2)]


def test_a_cell_of_a_huge_table_is_paired_with_its_heading():
    words = [
        Word("7" if y else "Price", (70 * x, 12 * y, 70 * x + 40, 12 * y + 10))
        for y in range(60)
        for x in range(100)
    ]
    document = labelled(Document(pages=(Page(7000, 720, tuple(words)),)), ["Price"])
    pairs = make_pairs(document, spans_of(document), Conventions(pair_labels=(("question", "answer"),)))
    assert [pair.key.words + pair.value.words for pair in pairs] == [(n % 100, n) for n in range(100, 6000)]


def test_which_labels_pair_is_learnt(typeset, learn):
    document = labelled(typeset("Name:   Acme   Fax:   555"), ["Name:", "Fax:"], "caption", "entry")
    assert learn(document).pair_labels == ()
    document = replace(document, pairs=((0, 1), (2, 3)))
    conventions, spans = learn(document), spans_of(document)
    assert score_pairs(document, make_pairs(document, spans, conventions), conventions) == Tally(2, 2, 2)
    assert score_pairs(document, [Pair(spans[0], spans[3], 1)], conventions) == Tally(0, 1, 2)


def recut(document, how):
    """The true spans, with descriptions cut as a model might: by cell, by line, or not at all."""
    spans, words = spans_of(document), document.words
    groups = {}
    for number, span in enumerate(spans):
        for word in span.words if span.label == "description" else ():
            key = {"cell": number, "line": words[word].box[1], "column": 0}[how]
            groups.setdefault((span.page, key), []).append(word)
    return [span for span in spans if span.label != "description"] + [
        Span("description", "", page, tuple(group), enclose(words[n].box for n in group), 1)
        for (page, _), group in groups.items()
    ]


@pytest.mark.parametrize("how", ["cell", "line", "column"])
@settings(derandomize=True, deadline=None, max_examples=25)
@given(layout=st.integers(100, 10**6))
def test_rows_survive_wrapping_empty_cells_and_page_breaks(invoices, truths, learn, how, layout):
    truth = invoices.make_invoice(layout).truth
    rows = make_rows(truth, recut(truth, how), learn(replace(truths[0], fields=None, rows=None)))
    assert [{name: cell.text for name, cell in row.items()} for row in rows] == list(truth.rows)


@pytest.mark.parametrize(
    "pages",
    [
        ["Steel nails\n      2     4.00\nWood glue\n      1     3.00"],
        ["Steel       2     4.00\nnails\nWood        1     3.00", "glue"],
    ],
)
def test_an_item_may_take_two_lines(typeset, learn, pages):
    items = [("Steel nails", "2", "4.00"), ("Wood glue", "1", "3.00")]
    document = typeset(*pages, rows=tuple(dict(zip("abc", item, strict=True)) for item in items))
    kinds = ["a" if word.text.isalpha() else "b" if word.text.isdigit() else "c" for word in document.words]
    spans = spans_of(replace(document, entities=tuple(Entity(kind, (n,)) for n, kind in enumerate(kinds))))
    assert score_rows(document, make_rows(document, spans, learn(document))) == Tally(2, 2, 2)


def test_a_table_needs_no_figures(typeset, learn):
    rows = {"item": "Repair", "part": "new fuse holder"}, {"item": "Cleaning", "part": "two soft cloths"}
    document = typeset("Repair\nnote\nnew fuse holder\nCleaning\nnote\ntwo soft cloths", rows=rows)
    spans = spans_of(replace(document, entities=tuple(each.places[0] for each in locate([document])[0])))
    assert score_rows(document, make_rows(document, spans, learn(document))) == Tally(2, 2, 2)


def test_field_scores_skip_the_unknown_and_count_the_invented(typeset, learn):
    document = typeset("Acme Ltd 13/03/24", fields={"name": "ACME  ltd", "date": "2024-03-13", "tax": None})
    fields = {"name": Field("AcmeLtd", "AcmeLtd", 1), "date": Field("13/03/24", "2024-03-13", 1)}
    fields |= dict.fromkeys(["tax", "other"], Field("1", 1, 1))
    assert score_fields(document, fields) == {
        "name": Tally(1, 1, 1),
        "date": Tally(0, 1, 1),
        "tax": Tally(0, 1, 0),
    }
    assert sum(score_fields(document, fields, learn(document)).values(), Tally()).f1 == 0.8


def test_a_row_with_one_wrong_cell_is_wrong_and_a_repeat_counts_once(predicted, truths):
    rows, truth = predicted[0][1].rows, truths[0]
    wrong = [rows[0], rows[0], {**rows[1], "amount": Field("0.01", 0.01, 1)}]
    for document in truth, replace(truth, rows=None):
        assert score_rows(document, wrong) == Tally(1, 3, len(truth.rows))
