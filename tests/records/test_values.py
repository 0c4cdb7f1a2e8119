"""Typed values, and the conventions that settle them."""

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vrdu.documents import Entity
from vrdu.errors import UsageError
from vrdu.records import Conventions, Field, FieldReader
from vrdu.records.conventions import Style

STYLES = {kind: Style(kind) for kind in ("date", "amount", "code", "text")}


@pytest.fixture(scope="module")
def read(typeset):
    def read(label, text, conventions=None, *, words=None, beside="", **settled):
        reader = FieldReader(
            typeset(f"{text}\n{beside}"), conventions or Conventions(styles=STYLES, **settled)
        )
        return reader.field(label, words or range(len(text.split())), 1)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "25/03/2024",
        "03/25/24",
        "25.3.24",
        "2024-03-25",
        "25 Mar 2024",
        "25-MAR-24",
        "25MAR2024",
        "March 25th, 2024",
        "25. März 2024",
        "25 de marzo de 2024",
        "25 maart 2024",
        "2024年3月25日",
        "20240325",
        "Date:25/03/2024 8:13",
        "25/03/202410:15",
    ],
)
def test_date_spellings(read, text):
    assert read("date", text).value == "2024-03-25"


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("9.00", 9),
        ("9,00", 9),
        ("1,234.50", 1234.5),
        ("1.234,50 €", 1234.5),
        ("1 234,50", 1234.5),
        ("CHF 1'234.50", 1234.5),
        ("1,23,456.00", 123456),
        ("1.234.567", 1234567),
        ("0.125", 0.125),
        (".50", 0.5),
        ("-9.00", -9),
        ("-$9.00", -9),
        ("$-9.00", -9),
        ("9.00-", -9),
        ("(9.00)", -9),
        ("($9.00)", -9),
        ("9,-", 9),
        ("Total:RM9.00", 9),
        ("Total.....9.00", 9),
        ("Total - 9.00", 9),
        ("4,759 .20", 4759.2),
        ("0110", "0110"),
    ],
)
def test_amount_spellings(read, text, value):
    assert read("amount", text).value == value


@settings(derandomize=True, deadline=None)
@given(
    st.integers(-(10**11), 10**11),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "£{}", "{} EUR"]),
)
def test_any_amount_with_cents_reads_back(read, cents, marks, form):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert read("amount", form.format(text)) == Field(text, cents / 100, 1)


@settings(derandomize=True, deadline=None)
@given(
    st.dates().filter(lambda day: day.year > 999),
    st.sampled_from(["dmy", "mdy", "ymd"]),
    st.sampled_from("./-"),
)
def test_any_date_reads_back_in_a_known_order(read, day, order, separator):
    day = (
        day.replace(year=1972 + day.year % 96) if (day.month, day.day) != (2, 29) else day.replace(year=2024)
    )
    text = day.strftime(separator.join(f"%{part}" for part in order))
    assert read("date", text, date_order=order).value == day.isoformat()


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(list(STYLES)), st.text("019.,-/:$( )aMay²٣€", min_size=1).filter(str.split))
def test_any_text_gives_a_value_or_a_flag(read, label, text):
    field = read(label, text)
    assert field.text in " ".join(text.split())
    assert (field.value is None) == (field.flag is not None)


def test_ambiguous_values_are_flagged_not_guessed(read):
    assert read("date", "01/02/2024") == Field("01/02/2024", None, 1, "ambiguous date")
    assert read("amount", "1,234") == Field("1,234", None, 1, "ambiguous amount")
    assert read("date", "31/02/2024").flag == "not a date"
    assert read("date", "02/02/2024").value == "2024-02-02"


def test_a_document_settles_its_own_values(read):
    assert read("date", "01/02/2024", beside="01/30/2024").value == "2024-01-02"
    assert read("amount", "1,234", beside="9,50").value == 1.234


def test_a_document_that_contradicts_the_tuning_set_is_flagged_unless_the_user_chose(read):
    learnt = Conventions(styles=STYLES, date_order="dmy")
    assert read("date", "01/02/2024", learnt, beside="01/30/2024").flag == "ambiguous date"
    chosen = learnt.overridden(date_order="DMY")
    assert read("date", "01/02/2024", chosen, beside="01/30/2024").value == "2024-02-01"
    with pytest.raises(UsageError, match="dmy, mdy or ymd"):
        learnt.overridden(date_order="day")


@pytest.mark.parametrize(
    ("printed", "typed", "learnt"),
    [("03/04/2024 1,234", ("2024-03-04", "1234"), ("mdy", ".")),
     ("03/04/2024 1.234", ("3 April 2024", "1234"), ("dmy", ",")),
     ("24/04/03 9,00", ("2024-04-03", "9.00"), ("ymd", ",")),
     ("13/04/2024 9.00", ("13/04/2024", "9,00"), ("dmy", ".")),
     ("03/04/2024 1,234", ("03/04/2024", "1,234"), (None, None))],
)  # fmt: skip
def test_order_and_mark_are_learnt(typeset, learn, printed, typed, learnt):
    conventions = learn(typeset(printed, fields=dict(zip("da", typed, strict=True))))
    assert (conventions.date_order, conventions.decimal) == learnt


def test_the_sheet_may_write_dates_in_another_order_than_the_pages(typeset, learn):
    dates = {"18 July 2025": "07/18/2025", "11.06.2024": "06/11/2024"}
    assert (
        learn(*(typeset(printed, fields={"d": typed}) for printed, typed in dates.items())).date_order
        == "dmy"
    )


def test_a_mixed_set_teaches_no_order(typeset, learn):
    documents = [typeset(text, fields={"d": text}) for text in ("13/04/2024", "04/13/2024", "14/04/2024")]
    assert learn(*documents).date_order is None


@pytest.mark.parametrize(
    "text", ["No:011001600111", "Invoice#011001600111,", "No.011001600111", "Inv No:011001600111"]
)
def test_a_value_glued_to_its_key_comes_out_whole_and_alone(read, typeset, learn, text):
    conventions = learn(typeset("Number 993548900", fields={"number": "993548900"}))
    assert read("number", text, conventions) == Field("011001600111", "011001600111", 1)


def test_a_half_marked_date_or_amount_comes_out_whole(read):
    assert read("date", "Issued 25 March 2024 at noon", words=[2]).text == "25 March 2024"
    assert read("amount", "Total $ 9.00", words=[1]).value == 9
    assert read("amount", "Nails 2 150,00", words=[2]).value == 150


@pytest.mark.parametrize(
    ("printed", "typed", "new", "text"),
    [("RM9.00", "RM9.00", "RM5.00", "RM5.00"), ("RM9.00", "9.00", "RM5.00", "5.00"),
     ("9,00 €", "9,00 €", "5,00 €", "5,00 €"), ("Acme Ltd.", "Acme Ltd", "Brack Co.", "Brack Co"),
     ("Acme Ltd.", "Acme Ltd.", "Brack Co.", "Brack Co."), ("Acme,", "Acme,", "Brack,", "Brack,"),
     ("urn:12", "urn:12", "urn:34", "urn:34"), ("Nr1234", "1234", "Nr5678", "5678"),
     ("Acme", "Acme", "Parts: two fuses", "Parts: two fuses"), ("Acme", "Acme", "To:Brack Co", "Brack Co"),
     ("Acme", "Acme", "http://acme.example", "http://acme.example")],
)  # fmt: skip
def test_edges_are_kept_or_trimmed_as_the_labels_did(read, typeset, learn, printed, typed, new, text):
    assert read("x", new, learn(typeset(printed, fields={"x": typed}))).text == text


def test_conventions_survive_storing_and_hold_no_document_text(truths, learn):
    conventions = learn(*truths)
    stored = msgspec.json.encode(conventions)
    assert msgspec.json.decode(stored, type=Conventions) == conventions
    assert not [text for each in truths for text in each.fields.values() if text and text.encode() in stored]
    assert set(conventions.columns) == set(truths[0].rows[0])


def test_labels_that_repeat_are_not_fields(typeset, learn):
    entities = Entity("name", (0,)), Entity("name", (1,)), Entity("title", (2,))
    assert learn(typeset("a b c", entities=entities)).fields == ["title"]
