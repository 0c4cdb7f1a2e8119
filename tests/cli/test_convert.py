import json
import subprocess
import sys

import pytest
from reportlab.pdfgen.canvas import Canvas

from vrdu.documents import read, read_all

PROGRAM = """
from vrdu.cli.console import make_app, run
from vrdu.cli.convert import convert
app = make_app("")
app.command()(convert)
run(app)
"""


@pytest.fixture
def convert(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "inbox").mkdir()
    for name, password in [("inbox/a.pdf", None), ("locked.pdf", "sesame")]:
        canvas = Canvas(name, encrypt=password)
        canvas.drawString(40, 700, "Total 9.50")
        canvas.save()

    def run(*arguments, stdout=subprocess.PIPE):
        command = [sys.executable, "-c", PROGRAM, *arguments]
        return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True)

    return run


def test_the_output_reads_back_as_the_same_documents(convert, tmp_path):
    (tmp_path / "inbox/a.json").write_text('{"total": 9.50}')
    assert convert("inbox", "--out", "out/all.jsonl").returncode == 0
    assert list(read_all("out/all.jsonl")) == list(read_all("inbox"))
    written = json.loads((tmp_path / "out/all.jsonl").read_text())
    assert (written["version"], written["fields"]) == (1, {"total": "9.50"})
    assert written["pages"][0]["image"] == "../inbox/a.pdf"


def test_a_bad_input_is_one_line_in_its_place(convert):
    done = convert("gone.pdf", "inbox", "locked.pdf")
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(line["source"], "error" in line) for line in lines] == [
        ("gone.pdf", True),
        ("inbox/a.pdf", False),
        ("locked.pdf", True),
    ]
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 2)


def test_the_reading_flags_reach_the_reader(convert):
    assert "9.50" in convert("locked.pdf", "--password", "sesame", "--no-cache").stdout
    assert "--max-words" in convert("inbox", "--max-words", "1").stderr
    assert json.loads(convert("inbox", "--classes").stdout)["class"] == "inbox"
    assert convert("inbox", "--ocr", "guess").returncode == 2


@pytest.mark.parametrize("doc", ["inbox", "inbox/a.pdf"])
def test_output_redirected_beside_its_input_is_not_read(convert, tmp_path, doc):
    with (tmp_path / "inbox/a.json").open("w") as file:
        assert convert(doc, stdout=file).returncode == 0
    assert [word.text for word in read("inbox/a.json").words] == ["Total", "9.50"]


def test_an_earlier_output_in_the_folder_is_replaced_and_not_doubled(convert, tmp_path):
    for _ in range(2):
        assert convert("inbox", "--out", "inbox/all.jsonl").returncode == 0
    assert len((tmp_path / "inbox/all.jsonl").read_text().splitlines()) == 1


@pytest.mark.parametrize(
    ("doc", "out"),
    [("inbox/a.pdf", "inbox/a.pdf"), ("inbox", "inbox/a.pdf"), ("inbox/a.pdf", "inbox/a.json")],
)
def test_an_input_is_never_overwritten(convert, tmp_path, doc, out):
    (tmp_path / "inbox/a.json").write_text('{"total": 9.50}')
    before = (tmp_path / out).read_bytes()
    done = convert(doc, "--out", out)
    assert (done.returncode, (tmp_path / out).read_bytes()) == (2, before)
    assert "is one of the inputs" in done.stderr


def test_a_sheet_is_no_place_for_the_output(convert, tmp_path):
    (tmp_path / "inbox/labels.csv").write_text("file,total\na.pdf,9.50\n")
    assert convert("inbox", "--out", "inbox/labels.csv").returncode == 2
    assert (tmp_path / "inbox/labels.csv").read_text() == "file,total\na.pdf,9.50\n"
