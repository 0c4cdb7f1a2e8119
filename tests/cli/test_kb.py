import gzip
import json
import os
import subprocess
import sys

import pytest

PAGE = {"width": 200, "height": 100, "words": [{"text": "FAX:", "box": [10, 10, 40, 20]}]}


@pytest.fixture
def kb(tmp_path):
    """Runs vrdu-kb in a folder of its own, and gives its status, its records and its messages."""

    def run(*arguments, stdin=b""):
        command = [sys.executable, "-c", "from vrdu.cli.kb import main; main()", *arguments]
        settings = {name: value for name, value in os.environ.items() if not name.startswith("VRDU_")}
        result = subprocess.run(command, cwd=tmp_path, input=stdin, capture_output=True, env=settings)
        return result.returncode, list(map(json.loads, result.stdout.splitlines())), result.stderr.decode()

    return run


def test_link_reads_pages_and_text_and_goes_on_past_a_bad_file(kb, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"pages": [PAGE]}))
    (tmp_path / "b.json").write_text('{"pages": [')
    (tmp_path / "c.txt").write_text("To whom?\nRECIPIENT: Jo\n")
    status, (page, bad, text), messages = kb("link", "a.json", "b.json", "c.txt")
    assert status == 1 and set(bad) == {"source", "error"} and messages.count("\n") == 1
    [mention] = page["mentions"]
    assert list(mention) == ["text", "page", "words", "box", "id", "label", "description", "score"]
    assert (page["source"], mention["id"], mention["page"], mention["words"]) == ("a.json", "P2900", 1, [0])
    [mention] = text["mentions"]
    assert list(mention) == ["text", "start", "end", "id", "label", "description", "score"]
    assert (mention["id"], mention["start"], mention["end"]) == ("P1817", 9, 18)


def test_describe_reports_an_unknown_id_in_its_place(kb):
    status, (unknown, known), messages = kb("describe", "Q0", "P1817")
    assert status == 1 and unknown["id"] == "Q0" and "--online" in messages
    assert known["label"] == "addressee" and "recipient" in known["aliases"]


def test_build_from_a_pipe_then_add_a_glossary(kb, tmp_path):
    table = b'{"id": "Q64", "label": "Berlin", "popularity": 1}\n{"id": "Q2", "label": "Obscurity"}\n'
    options = ("--out", "mine", "--no-index", "--no-starter", "--min-popularity", "0.5")
    assert kb("build", "-", *options, stdin=gzip.compress(table)) == (
        0,
        [],
        "mine: 1 entries; use it with --kb mine\n",
    )
    (tmp_path / "vendors.csv").write_text("name\nAcme Paper\n")
    assert kb("build", "vendors.csv", "--out", "mine", "--add")[0] == 0
    (tmp_path / "a.txt").write_text("It came from ACME PAPER in Berlin.")
    _, [linked], _ = kb("link", "a.txt", "--kb", "mine")
    assert [mention["id"] for mention in linked["mentions"]] == ["user:acme_paper", "Q64"]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("describe P1817 --kb nowhere", 1, "nowhere: is not a knowledge base"),
        ("build missing.gz --out kb", 1, "missing.gz: does not exist"),
        ("build - --out kb --no-index", 1, "standard input: is empty"),
        ("build - --out kb --type people", 2, "is not a type"),
        ("serve --kb nowhere", 1, "nowhere: is not a knowledge base"),
    ],
)
def test_a_mistake_is_one_line(kb, arguments, status, cause):
    result = kb(*arguments.split())
    assert result[:2] == (status, []) and cause in result[2] and result[2].count("\n") == 1
