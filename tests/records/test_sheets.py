from datetime import datetime

import pytest
from msgspec.structs import replace
from openpyxl import Workbook

from vrdu import samples
from vrdu.documents import Question
from vrdu.errors import VrduError
from vrdu.records import Field, Tally, apply_sheets, count_statuses, locate, score_fields, score_rows

CLEAN = "file,total,seller\na.pdf,9.00,Acme\nb.pdf,-,\n"
FIELDS = [{"total": "9.00", "seller": "Acme"}, {"total": None}]


@pytest.fixture
def apply(typeset, tmp_path):
    def apply(text, names=("a.pdf", "b.pdf"), option="values"):
        (tmp_path / "labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        documents = [typeset("x", source=str(tmp_path / name)) for name in names]
        labelled = apply_sheets(documents, **{option: tmp_path / "labels.csv"})
        return [each.fields if option == "values" else each.rows for each in labelled]

    return apply


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n\r\n,,\r\n"),
        "\ufeff" + CLEAN,
        "Invoices, March, all, of, them\n\n" + CLEAN,
        "Invoices,,\n" + CLEAN.replace("file", "scan"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("file,total,seller", "FILE,Total,SELLER").replace("a.pdf", "A.PDF"),
        CLEAN.replace(".pdf", ""),
        CLEAN.replace("a.pdf", "C:\\scans\\a.pdf"),
        ",total,seller,file\n0,9.00,Acme,a.pdf\n1,-,,b.pdf\n",
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(apply, text):
    assert apply(text) == FIELDS


def test_rows_match_by_path_and_then_by_unique_name(apply, caplog):
    names = "2023/a.pdf", "2024/a.pdf", "2024/b.json", "007.png"
    text = "file,x\n2024/a.pdf,one\n2022/b.pdf,other\n2024/b.pdf,two\n7,three\n"
    assert apply(text, names) == [None, {"x": "one"}, {"x": "two"}, {"x": "three"}]
    assert "row 3: 2022/b.pdf" in caplog.text
    with pytest.raises(VrduError, match=r"row 2 names a\.pdf.*add its folder"):
        apply("file,x\na.pdf,1\n", names)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no row names"),
        ("file,x\nc.pdf,1\n", "no row names"),
        ("a.pdf,1\nb.pdf,2\n", "no header"),
        ("file,x,X\na.pdf,1,2\n", "two columns are named 'x'"),
        ("file,x\na.pdf,9,00\n", "row 2 has '00' under no heading"),
        ("file,x\na.pdf,1\na.pdf,2\n", "rows 2 and 3 give different values"),
        ('file,x\na.pdf,"Acme\nb.pdf,Brack\n', "quote"),
        ("file,x\na.pdf,Müller\n".encode("cp1252"), "CSV UTF-8"),
        (b"PK\x03\x04 cut short", "nor xlsx"),
    ],
)
def test_an_unclear_sheet_names_the_cause(apply, text, cause):
    with pytest.raises(VrduError, match=cause):
        apply(text)


def test_a_confirmed_copy_keeps_its_corrections(typeset, tmp_path):
    (tmp_path / "labels.csv").write_text("file,x,y\na.pdf,old,more\n")
    confirmed = typeset("x", source="a.pdf", entities=(), fields={"x": "new"})
    [labelled] = apply_sheets([confirmed], values=tmp_path / "labels.csv")
    assert labelled.fields == {"x": "new", "y": "more"}


def test_items_may_name_their_file_once_or_say_there_are_none(apply):
    rows = apply("file,item\na.pdf,Nails\n,Glue\nb.pdf,-\n", ("a.pdf", "b.pdf", "c.pdf"), "rows")
    assert rows == [({"item": "Nails"}, {"item": "Glue"}), (), None]


def test_workbook_cells_read_as_they_are_shown(typeset, tmp_path):
    book = Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    sheet.append(["File", "Date", "Total", "Number", "Rate", "Class"])
    sheet.append(["a.pdf", datetime(2024, 3, 5), 9, 110, 0.07, "invoice"])
    sheet["C2"].number_format, sheet["D2"].number_format, sheet["E2"].number_format = "#,##0.00", "0000", "0%"
    book.save(tmp_path / "labels.xlsx")
    [document] = apply_sheets([typeset("x", source="a.pdf")], values=tmp_path / "labels.xlsx")
    assert document.fields == {"date": "2024-03-05", "total": "9.00", "number": "0110", "rate": "7%"}
    assert document.class_ == "invoice"


def test_the_sample_sheets_label_the_samples(truths):
    bare = [replace(each, entities=None, fields=None, rows=None) for each in truths]
    folder = samples.FOLDER / "labelled"
    counts = count_statuses(
        locate(apply_sheets(bare, values=folder / "labels.csv", rows=folder / "items.csv"))
    )
    assert sum(each["found"] for each in counts.values()) == sum(len(each.entities) for each in truths)
    assert not any(each["not found"] or each["unknown"] for each in counts.values())


def test_a_heading_with_a_question_mark_asks_and_corrects(typeset, tmp_path):
    (tmp_path / "labels.csv").write_text("file,Who?,When?,Why?,How?\na.pdf,Acme,-,,Fax\n")
    own = Question("who?", ("Brack",)), Question("Why?", ("Rent",)), Question("How?", ("By fax", "Fax"))
    [labelled] = apply_sheets([typeset("x", source="a.pdf", questions=own)], values=tmp_path / "labels.csv")
    assert labelled.questions == (Question("who?", ("Acme",)), *own[1:], Question("When?"))


@pytest.mark.parametrize("heading", ["Due_Date", "due date"])
def test_a_sheet_scores_a_task_that_spells_its_labels_otherwise(typeset, tmp_path, heading):
    sheet = tmp_path / "labels.csv"
    sheet.write_text(f"file,{heading}\na.pdf,May\n")
    [document] = apply_sheets([typeset("May", source="a.pdf")], values=sheet)
    found = {"Due_Date": Field("May", "May", 1)}
    assert score_fields(document, found) == {"Due_Date": Tally(1, 1, 1)}
    [document] = apply_sheets([typeset("May", source="a.pdf")], rows=sheet)
    assert score_rows(document, [found]) == Tally(1, 1, 1)
