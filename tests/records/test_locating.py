import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from vrdu.documents import Entity
from vrdu.records import count_statuses, locate, spans_of


@pytest.fixture(scope="module")
def find(typeset):
    def find(value, *pages):
        document = typeset(*pages, fields={"x": value})
        [[target]] = locate([document])
        return [span.text for span in spans_of(replace(document, entities=target.places))]

    return find


@pytest.mark.parametrize(
    ("value", "page", "found"),
    [
        ("9.00", "Total 9,00\nCash RM9.00\nQty 9\nWas 19.00\nRate 9.005\nOn 9.00.2024", ["9,00", "9.00"]),
        ("9", "Total $9.00", ["9.00"]),
        ("$9.00", "Total $ 9.00", ["$ 9.00"]),
        ("10.50", "Total 1O.5O", ["1O.5O"]),
        ("1234.5", "Total 1 234,50 €", ["1 234,50"]),
        ("150", "Nails 2 150,00", ["150,00"]),
        ("900", "Total 9.00", []),
        ("9.00", "Total 9.50", []),
        ("2024-03-05", "On 5 March 2024, or 05/03/24\nnot 06/03/24", ["5 March 2024", "05/03/24"]),
        ("2024-03-05", "Signed on 5 March\n2024 here", ["5 March 2024"]),
        ("2024-03-05", "Date:2024-03-06", []),
        ("011001600111", "No:011001600111", ["011001600111"]),
        ("11001600111", "No:011001600111", ["011001600111"]),
        ("INV-1001", "Order INV-1002", []),
        ("NL50INGB0683251309", "IBAN NL50 INGB 0683 2513 09", ["NL50 INGB 0683 2513 09"]),
        ("Acme Trading Ltd", "ACME TRADlNG LTO.\nsales@acme.example", ["ACME TRADlNG LTO"]),
        ("Acme", "ACME\nsales@acme.example", ["ACME"]),
        ("Müller & Söhne (Köln)", "Muller & Sohne (Koln),", ["Muller & Sohne (Koln)"]),
        ("北京分公司", "名称北京分公司", ["北京分公司"]),
        ("北京分公司", "名 称 北 京 分 公 司", ["北京分公司"]),
        ("24,000", "Count 24, 000", ["24, 000"]),
        ("45356", "On 5 March 2024", ["5 March 2024"]),
        ("2.9569E+02", "Tax 295.69", ["295.69"]),
        ("Brack Foods", "Acme Trading", []),
        ("✓", "Paid ✓", ["✓"]),
    ],
)
def test_values_are_found_in_other_spellings_and_nowhere_else(find, value, page, found):
    assert find(value, page) == found


@pytest.mark.parametrize("gap", [" ", "      "])
def test_blocks_side_by_side_are_told_apart(find, gap):
    page = f"12 Mill Lane{gap}7 Oak Road\nOxford 10101{gap}Leeds 20202"
    assert find("12 Mill Lane, Oxford 10101", page) == ["12 Mill Lane Oxford 10101"]
    assert find("7 Oak Road\nLeeds 20202", page) == ["7 Oak Road Leeds 20202"]


def test_every_equal_place_is_returned_across_pages(typeset):
    [[target]] = locate([typeset("Total 9.00", "Cash:9.00", fields={"total": "9.00"})])
    assert target.places == (Entity("total", (1,)), Entity("total", (2,), start=5))


def test_not_found_absent_and_unknown_stay_apart(typeset):
    fields = [{"x": "Acme"}, {"x": "Brack"}, {"x": None}, {}]
    located = locate([typeset("Acme", fields=each) for each in fields])
    assert [target.status for [target] in located] == ["found", "not found", "absent", "unknown"]
    assert count_statuses(located) == {"x": {"found": 1, "not found": 1, "absent": 1, "unknown": 1}}


def test_a_row_and_its_columns_settle_repeated_values(typeset):
    page = (
        "Box of 2   2   5.00   10.00\nGlue       1   5.00    5.00\nGlue       1   5.00    5.00\nTotal   10.00"
    )
    rows = [("Glue", "1", "5", "5"), ("Box of 2", "2", "5", "10"), ("Glue", "1", "5", "5")]
    rows = tuple(dict(zip(["item", "count", "price", "total"], row, strict=True)) for row in rows)
    [targets] = locate([typeset(page, fields={"total": "10.00"}, rows=rows)])
    assert [(each.label, [place.words[0] for place in each.places]) for each in targets[:5]] == [
        ("total", [15]), ("item", [6]), ("count", [7]), ("price", [8]), ("item total", [9])
    ]  # fmt: skip
    assert [each.places[0].words[0] for each in targets[5:]] == [0, 3, 4, 5, 10, 11, 12, 13]


def test_a_field_added_later_is_unknown_on_a_document_confirmed_before(typeset):
    confirmed = typeset("Acme 9.00", entities=(Entity("name", (0,)),), fields={"name": "Acme"})
    located = locate([confirmed, replace(confirmed, fields=None), typeset("9.00", fields={"total": "9"})])
    assert [each.status for targets in located for each in targets if each.label == "total"] == [
        "unknown",
        "absent",
        "found",
    ]


def test_a_lost_cell_is_not_borrowed_from_the_next_row(typeset):
    rows = {"item": "Nails", "count": "2", "price": "4.00"}, {"item": "Glue", "price": "3.00"}
    [targets] = locate([typeset("Nails        4.00\nGlue    2    3.00", rows=rows)])
    assert [each.status for each in targets] == ["found", "not found", "found", "found", "unknown", "found"]


def test_marked_words_win_unless_the_value_was_corrected(typeset):
    marked = (Entity("x", (1,)),)
    documents = [
        typeset("9.00 9.00 5.00", entities=marked, fields={"x": text}) for text in ("9.00", "5.00", None)
    ]
    assert [target.places for [target] in locate(documents)] == [marked, (Entity("x", (2,)),), ()]


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(100, 10**6), st.sampled_from(".,"))
def test_the_true_place_of_every_typed_value_is_a_candidate(invoices, layout, decimal):
    invoice = invoices.make_invoice(layout, decimal=decimal)
    [targets] = locate([replace(invoice.truth, entities=None, fields=invoice.values)])
    assert set(invoice.truth.entities) <= {place for target in targets for place in target.places}
    assert all(len(target.places) == 1 for target in targets if target.label == "description")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("ab01.,:-$(é²ﬁ", min_size=1, max_size=6), min_size=1, max_size=6), st.data())
def test_any_whole_line_is_found(find, words, data):
    line = " ".join([*words, "x"])
    assert find(line, f"{line}\n{data.draw(st.sampled_from(words))}")
