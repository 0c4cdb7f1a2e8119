import csv
import json
import tracemalloc
from datetime import datetime

import msgspec
import pytest
from msgspec.structs import replace
from openpyxl import Workbook, load_workbook

from vrdu.documents import Question
from vrdu.errors import UsageError
from vrdu.records import Answer, Field, Result, apply_sheets, locate, open_writer, output_files

FAILED = Result("bad.pdf", error="is damaged")
FIELDS = {
    "number": Field("0110", "0110", 0.9),
    "seller": Field("=1+1", "=1+1", 0.8),
    "total": Field("(9,50)", -9.5, 0.7),
    "date": Field("5 Mar 24", "2024-03-05", 0.9),
    "due": Field("1/2/24", None, 0.9, "ambiguous date"),
    "tax": Field(None, None, 0.6),
}


def save(path, *results):
    with open_writer(path) as write:
        for result in results:
            write(None, result)
    return path


def test_csv_holds_typed_values_and_errors_and_runs_no_formula(tmp_path):
    path = save(tmp_path / "out.csv", FAILED, Result("a.pdf", fields=FIELDS))
    failed, row = csv.DictReader(path.read_text().splitlines())
    assert list(row.values())[:10] == [
        "a.pdf", "0110", "'=1+1", "-9.50", "2024-03-05", "1/2/24", "-", "0.600", "due: ambiguous date", ""
    ]  # fmt: skip
    assert (row["total (printed)"], failed["total"], failed["error"]) == ("(9,50)", "", "is damaged")


def test_xlsx_cells_have_their_types(tmp_path):
    book = load_workbook(save(tmp_path / "out.xlsx", Result("a.pdf", fields=FIELDS, rows=[FIELDS] * 2)))
    assert [(cell.value, cell.data_type) for cell in book["documents"][2][1:5]] == [
        ("0110", "s"), ("=1+1", "s"), (-9.5, "n"), (datetime(2024, 3, 5), "d")
    ]  # fmt: skip
    assert book["rows"].max_row == 3


def test_classes_and_answers_are_columns(tmp_path):
    result = Result("a.pdf", class_="memo", score=0.5, answers=[Answer("@who?", "Acme", 0.9)])
    [row] = csv.DictReader(save(tmp_path / "out.csv", result).read_text().splitlines())
    assert (row["class"], row["'@who?"], row["lowest score"]) == ("memo", "Acme", "0.500")


def test_json_reads_back(tmp_path):
    results = [Result("a.pdf", fields=FIELDS), FAILED]
    assert (
        msgspec.json.Decoder(Result).decode_lines(save(tmp_path / "a.jsonl", *results).read_bytes())
        == results
    )
    assert msgspec.json.decode(save(tmp_path / "a.json", *results).read_bytes(), type=list[Result]) == results


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_an_output_sheet_labels_its_documents_again(tmp_path, predicted, truths, name):
    documents, results = zip(*predicted, strict=True)
    files = output_files(save(tmp_path / name, *results, FAILED))
    located = locate(apply_sheets(documents, values=files[0], rows=files[-1]))
    for truth, targets in zip(truths, located, strict=True):
        assert set(truth.entities) <= {place for target in targets for place in target.places}
        assert {target.status for target in targets} <= {"found", "absent"}


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_awkward_names_and_values_survive_the_round_trip(tmp_path, typeset, name):
    fields = {"error": "=1+1", "source": "+44 1", "note": 'a, "b"\nc'}
    result = Result("-a.pdf", fields={name: Field(text, text, 1) for name, text in fields.items()})
    [document] = apply_sheets([typeset("x", source="-a.pdf")], values=save(tmp_path / name, result))
    assert document.fields == fields


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.xlsx", "a.html", "a.ls.json"])
def test_a_crash_leaves_the_old_file_alone(tmp_path, predicted, name):
    (tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt), open_writer(tmp_path / name) as write:
        write(*predicted[0])
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "old")]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.html"])
def test_memory_does_not_grow_with_the_run(tmp_path, typeset, name):
    def peak(count):
        tracemalloc.start()
        with open_writer(tmp_path / name, review=2) as write:
            for number in range(count):
                text = f"{number}" * 2000
                write(typeset("x"), Result("a.pdf", fields={"x": Field(text, text, 0.5)}))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(500) < peak(50) + 500_000


def test_label_studio_gets_a_task_a_page_in_per_cent(tmp_path, predicted):
    document, result = predicted[3]
    drawn = replace(document, pages=(document.pages[0], replace(document.pages[1], image=None)))
    with open_writer(tmp_path / "pre.ls.json") as write:
        write(drawn, result)
    tasks = json.loads((tmp_path / "pre.ls.json").read_text())
    assert [task["data"]["ocr"][:14] for task in tasks] == ["data:image/web", "data:image/svg"]
    box, label, text = (part["value"] for part in tasks[0]["predictions"][0]["result"][:3])
    span, page = result.entities[0], document.pages[0]
    assert (label["labels"], text["text"]) == ([span.label], [span.text])
    assert (box["y"] + box["height"]) * page.height / 100 == pytest.approx(span.box[3])
    assert '<Label value="total" />' in (tmp_path / "pre.ls.xml").read_text()


def test_an_unknown_name_lists_the_formats(tmp_path):
    with pytest.raises(UsageError, match=r"\.csv, \.xlsx"):
        save(tmp_path / "out.txt")


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_a_sheet_of_answers_gives_its_questions_again(tmp_path, typeset, name):
    given = {"Who sent it?": "Acme", "DATE:": "1 May", "Date:": None, "class": "A", "source": "=1"}
    result = Result("a.pdf", answers=[Answer(question, text, 1) for question, text in given.items()])
    [document] = apply_sheets([typeset("x", source="a.pdf")], values=save(tmp_path / name, result))
    assert document.questions == tuple(
        Question(each, (text,) if text else ()) for each, text in given.items()
    )
    assert (document.fields, document.class_) == (None, None)


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("labels.csv", b"file,total\na,9.00\n"),
        ("labels.csv", b"March\n\ntotal;invoice\n9,00;scans/A.PDF\n"),
        ("labels.csv", b"invoice,total\n007,9.00\n"),
        ("labels.csv", b"source,seller\na.pdf,M\xfcller\n"),
        ("labels.csv", b"source;total;lowest score\na.pdf;9,00;0,5\n"),
        ("labels.rows.csv", b"source,item\na.pdf,Nails\n"),
    ],
)
def test_a_typed_sheet_is_never_replaced(tmp_path, name, typed):
    (tmp_path / "007.png").touch()
    (tmp_path / name).write_bytes(typed)
    for start in (output_files, save):
        with pytest.raises(UsageError, match=f"{name}: .*another --out"):
            start(tmp_path / "labels.csv")
    assert (tmp_path / name).read_bytes() == typed


def test_a_typed_workbook_is_never_replaced(tmp_path):
    book = Workbook()
    book.create_sheet().append(["a.pdf", 9])
    book.save(tmp_path / "labels.xlsx")
    with pytest.raises(UsageError, match="another --out"):
        save(tmp_path / "labels.xlsx")


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_a_run_replaces_all_of_the_run_before(tmp_path, typeset, name):
    (tmp_path / name).write_text("some,thing\nelse,1\n")
    save(tmp_path / name, FAILED)
    save(tmp_path / name, Result("a.pdf", fields=FIELDS, rows=[FIELDS]))
    save(tmp_path / name, Result("a.pdf", class_="memo"))
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert apply_sheets([typeset("x", source="a.pdf")], values=tmp_path / name)[0].class_ == "memo"
