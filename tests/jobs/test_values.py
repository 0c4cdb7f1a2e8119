"""Tuning from typed values, without boxes."""

import random

from msgspec.structs import replace

import vrdu
from vrdu.documents import Document, Page, Word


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
