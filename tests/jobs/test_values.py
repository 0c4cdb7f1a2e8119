"""Tuning from typed values, without boxes."""

import random

import pytest
from msgspec.structs import replace

import vrdu
from vrdu import samples
from vrdu.documents import Document, Entity, Page, Word
from vrdu.fusion.heads import Found, Prediction
from vrdu.jobs.assembling import assemble
from vrdu.records import Field, spans_of


def receipt(seed, *, exact):
    """The cash stands first. With `exact` it equals the total, so the typed value occurs twice."""
    shuffler = random.Random(seed)
    total = f"{shuffler.randint(10, 89)}.{shuffler.randint(10, 99)}"
    rows = [("Bcd:", total if exact else f"{shuffler.randint(10, 99)}.00"), ("Fgh:", total)]
    words = [
        Word(text, (20 + 70 * n, 30 * row, 85 + 70 * n, 30 * row + 12))
        for row, texts in enumerate(rows, 1)
        for n, text in enumerate(texts)
    ]
    return Document(source=str(seed), pages=(Page(300, 200, tuple(words)),), fields={"owed": total})


def totals(task, seeds):
    receipts = [receipt(seed, exact=False) for seed in seeds]
    return [result.fields["owed"].text for result in task.predict(receipts)], [
        each.fields["owed"] for each in receipts
    ]


def test_a_value_that_occurs_twice_is_settled_by_learning(tiny):
    task = vrdu.tune([receipt(seed, exact=seed > 1) for seed in range(6)], backbone=tiny, calibrate=False)
    predicted, expected = totals(task, range(10, 20))
    assert predicted == expected


def test_values_that_are_unknown_or_not_found_are_not_taught_as_absent(tiny):
    known = [receipt(seed, exact=False) for seed in range(2)]
    lost = [replace(receipt(seed, exact=False), fields={"owed": "123456.78"}) for seed in range(2, 8)]
    task = vrdu.tune([*known, *lost], backbone=tiny, calibrate=False)
    assert task.report.labels["owed"] == {"found": 2, "not found": 6, "absent": 0, "unknown": 0}
    predicted, expected = totals(task, range(10, 20))
    assert predicted == expected


def test_a_field_that_is_not_printed_is_absent_and_still_scored(tiny):
    def without_total(seed):
        whole = receipt(seed, exact=False)
        return replace(
            whole, pages=(replace(whole.pages[0], words=whole.pages[0].words[:2]),), fields={"owed": None}
        )

    task = vrdu.tune(
        [*(receipt(seed, exact=False) for seed in range(4)), without_total(4), without_total(5)],
        backbone=tiny,
    )
    field = next(task.predict(without_total(9))).fields["owed"]
    assert (field.text, field.value) == (None, None)
    assert 0.5 < field.score < 1


def test_a_field_with_no_example_on_any_page_is_flagged_and_not_guessed(tiny):
    receipts = [receipt(seed, exact=False) for seed in range(3)]
    task = vrdu.tune(
        [replace(each, fields=each.fields | {"kind": "Utilities"}) for each in receipts],
        backbone=tiny,
        steps=10,
    )
    [result] = task.predict(receipts[0])
    assert result.fields["kind"] == Field(None, None, 0, "never learnt")
    assert {span.label for span in result.entities} == {"owed"}


def test_a_confirmed_document_replaces_its_first_copy_and_outranks_the_sheet(tiny, tmp_path):
    receipts = [receipt(seed, exact=False) for seed in range(3)]
    (tmp_path / "labels.csv").write_text("file,owed\n" + "".join(f"{n},0.01\n" for n in range(3)))
    confirmed = replace(receipts[0], entities=(Entity("owed", (3,)),))
    report = vrdu.tune([*receipts, confirmed], values=tmp_path / "labels.csv", backbone=tiny, steps=1).report
    assert report.labels["owed"] == {"found": 1, "not found": 2, "absent": 0, "unknown": 0}


@pytest.mark.parametrize(("page_lengths", "flag"), [([90], None), ([10, 10], "runs over a page")])
def test_a_long_value_comes_out_whole(tiny, page_lengths, flag):
    def contract(seed):
        shuffler, pages, words = random.Random(seed), [], []
        for length in page_lengths:
            own = [
                Word(
                    "".join(shuffler.choices("bcdfgh", k=2)),
                    (20 + 30 * (n % 10), 60 + 14 * (n // 10), 46 + 30 * (n % 10), 72 + 14 * (n // 10)),
                )
                for n in range(length)
            ]
            words += range(len(words) + len(pages) + 1, len(words) + len(pages) + 1 + length)
            pages.append(Page(400, 400, (Word("4711:", (20, 10, 60, 22)), *own)))
        return Document(pages=tuple(pages), entities=(Entity("terms", tuple(words)),))

    task = vrdu.tune(map(contract, range(4)), backbone=tiny, calibrate=False, steps=40)
    field = next(task.predict(contract(9))).fields["terms"]
    assert (field.text, field.flag) == (spans_of(contract(9))[0].text, flag)


def test_the_headline_score_is_of_the_labels_that_most_documents_have(tiny):
    receipts = [receipt(seed, exact=False) for seed in range(4)]
    task = vrdu.tune(receipts, backbone=tiny, calibrate=False, steps=30)
    boxed = replace(receipts[0], entities=(Entity("owed", (3,)),))
    assert (
        task.evaluate([boxed, *(replace(each, fields={"owed": "0.01"}) for each in receipts[1:])]).f1 == 0.25
    )


def test_the_totals_under_a_table_are_fields_and_not_items(tiny):
    task = vrdu.tune(samples.FOLDER / "native", backbone=tiny, calibrate=False, steps=1)
    lines = [("Nails", "2", "4.00"), (None, None, "4.00"), ("Tax", None, "0.80")]
    cells = [
        (label, text, row, n)
        for row, texts in enumerate(lines)
        for n, (label, text) in enumerate(zip(("description", "quantity", "amount"), texts, strict=True))
        if text
    ]
    words = tuple(Word(text, (100 * n, 20 * row, 100 * n + 40, 20 * row + 10)) for _, text, row, n in cells)
    prediction = Prediction(
        [Found(label, (n,), 0.6) for n, (label, *_) in enumerate(cells)],
        {"tax": [Found("tax", (5,), 0.9), Found("tax", (), 0.1)]},
    )
    result = assemble(Document(pages=(Page(300, 100, words),)), prediction, task.about)
    assert [row["description"].text for row in result.rows] == ["Nails"]
    assert [span.label for span in result.entities if span.text == "0.80"] == ["tax"]
