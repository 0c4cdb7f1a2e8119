import json
import shutil
import subprocess
import sys

import pytest

from vrdu.errors import UsageError, VrduError
from vrdu.kb_service import BuildOptions, Entry, build, open_kb
from vrdu.kb_service.building import assembly, draft
from vrdu.kb_service.sources import blocks

PLAIN = BuildOptions(encoder=None)
VENDOR = Entry("v:1", "Paris", "our supplier of paper", source="glossary")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def table(tmp_path, monkeypatch):
    """A table of about twenty blocks."""
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 2000)
    rows = (
        {
            "id": f"Q{n}",
            "label": f"Town{n}",
            "description": f"w{n % 200}",
            "instance_of": ["Q515"],
            "popularity": n / 500,
        }
        for n in range(1, 501)
    )
    (tmp_path / "table.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path / "table.jsonl"


def test_the_users_glossary_comes_first_whatever_the_order(tmp_path, folder):
    fax = Entry("P2900", "our fax", source="glossary")
    build([folder, [VENDOR, fax]], tmp_path / "kb")
    base = open_kb(tmp_path / "kb")
    assert [mention.id for mention in base.link_text("We saw the Seine in Paris.")] == ["v:1"]
    [merged] = base.describe(["P2900"])
    assert (merged.label, merged.source) == ("our fax", "glossary")
    assert "fax number" in merged.aliases and merged.description


def test_adding_leaves_the_old_files_and_the_name_alone(tmp_path, folder):
    moved = shutil.copytree(folder, tmp_path / "moved")
    before = {path: path.stat().st_mtime_ns for path in moved.glob("*/*")}
    n_entries = json.loads((moved / "vrdu-kb.json").read_text())["segments"]
    built = build([[Entry("v:2", "Moonshot", "telescope", source="glossary")]], moved, add=True)
    assert built.entries == sum(part["entries"] for part in n_entries) + 1
    assert before == {path: path.stat().st_mtime_ns for path in before}
    base = open_kb(moved)
    assert base.name == "small"
    assert {hit.id for hit in base.search("orbit", limit=2)} == {"v:2", "Q308"}


def test_workers_and_sorting_in_pieces_change_nothing(tmp_path, table, encoder, monkeypatch):
    build([table], tmp_path / "one", BuildOptions(encoder=encoder), name="kb", workers=1)
    monkeypatch.setattr(draft, "SORT_ROWS", 300)
    stages = []
    options = {"name": "kb", "workers": 2, "on_progress": lambda *report: stages.append(report)}
    build([table], tmp_path / "two", BuildOptions(encoder=encoder), **options)
    assert contents(tmp_path / "one") == contents(tmp_path / "two")
    assert ("reading table.jsonl", table.stat().st_size, table.stat().st_size) in stages
    assert [entry.id for entry in open_kb(tmp_path / "two").children("Q515")][:2] == ["Q500", "Q499"]


KILLED = """
import os, signal, sys
from vrdu.kb_service import BuildOptions, build
from vrdu.kb_service.sources import blocks
blocks.BLOCK_BYTES = 2000
def die(stage, done, total):
    if stage.startswith(sys.argv[3]) and done > total / 2:
        os.kill(os.getpid(), signal.SIGKILL)
build([sys.argv[1]], sys.argv[2], BuildOptions(encoder=None), workers=1, on_progress=die)
"""


@pytest.mark.parametrize(("stage", "is_edited"), [("reading", False), ("reading", True), ("sorting", False)])
def test_a_killed_build_leaves_the_old_base_and_resumes(tmp_path, table, caplog, stage, is_edited):
    out = tmp_path / "a" / "kb"
    build([[VENDOR]], out, PLAIN)
    assert subprocess.run([sys.executable, "-c", KILLED, table, out, stage]).returncode == -9
    assert open_kb(out).describe(["v:1", "Q1"]) == [VENDOR, None]
    for path in out.glob(".building/0-*/[jr]*"):
        with path.open("ab") as file:
            file.write(b"half a write")
    if is_edited:
        table.write_text(table.read_text().replace("Town150", "City150"))

    with caplog.at_level("INFO", "vrdu"):
        build([table], out, PLAIN, workers=1)
    assert "resumed an earlier build" in caplog.text
    build([table], tmp_path / "kb", PLAIN, workers=1)
    assert contents(out) == contents(tmp_path / "kb")


def test_a_failed_build_leaves_the_old_base_whole(tmp_path, table):
    build([[VENDOR]], tmp_path / "kb", PLAIN)
    table.write_bytes(table.read_bytes()[:-20])
    with pytest.raises(VrduError, match=r"table\.jsonl: the line that starts .*Q500.* is cut off"):
        build([table], tmp_path / "kb", PLAIN, workers=2)
    assert open_kb(tmp_path / "kb").describe(["v:1", "Q1"]) == [VENDOR, None]


def test_an_open_base_outlives_a_rebuild(tmp_path, folder, encoder):
    copy = shutil.copytree(folder, tmp_path / "kb")
    base = open_kb(copy)
    build([[VENDOR]], copy, PLAIN)
    assert [mention.id for mention in base.link_text("A cowboy on a ranch near Paris.")] == ["Q830149"]
    with pytest.raises(VrduError, match="built again since it was opened"):
        base.search("orbit")


def test_a_forgotten_add_does_not_destroy_a_large_base(tmp_path, table, monkeypatch):
    monkeypatch.setattr(assembly, "LARGE_BASE", 500)
    build([table], tmp_path / "kb", PLAIN, workers=1)
    with pytest.raises(UsageError, match="pass --add"):
        build([[VENDOR]], tmp_path / "kb", PLAIN)
    build([[VENDOR]], tmp_path / "kb", add=True)
    assert [entry.label for entry in open_kb(tmp_path / "kb").describe(["Q1", "v:1"])] == ["Town1", "Paris"]


def test_two_builds_cannot_share_a_folder(tmp_path):
    def entries():
        with pytest.raises(VrduError, match="another build"):
            build([[VENDOR]], tmp_path / "kb", PLAIN)
        yield VENDOR

    build([entries()], tmp_path / "kb", PLAIN)


def test_what_is_not_a_base_is_never_written_over(tmp_path, table, folder):
    for sources, out in [([table], table), ([table], tmp_path), ([folder], folder)]:
        with pytest.raises(UsageError):
            build(sources, out, PLAIN)
    with pytest.raises(VrduError, match="is not a knowledge base"):
        build([table], tmp_path / "new", add=True)
    assert list(tmp_path.iterdir()) == [table]


@pytest.mark.parametrize(
    ("pattern", "content", "cause"),
    [
        ("vrdu-kb.json", b'{"version": 99}', "has format 99"),
        ("vrdu-kb.json", b'{"vers', "is damaged"),
        ("*/keys", b"12345678", "cut short"),
    ],
)
def test_a_damaged_base_is_refused(tmp_path, folder, pattern, content, cause):
    copy = shutil.copytree(folder, tmp_path / "kb")
    next(copy.glob(pattern)).write_bytes(content)
    with pytest.raises(VrduError, match=cause):
        open_kb(copy)


def test_a_file_of_the_right_size_but_zeroed_is_refused(tmp_path, folder):
    copy = shutil.copytree(folder, tmp_path / "kb")
    for path in copy.glob("*/usage.json"):
        path.write_bytes(bytes(path.stat().st_size))
    with pytest.raises(VrduError, match="build it again"):
        open_kb(copy)


def test_the_default_base_can_be_set(monkeypatch, folder):
    assert open_kb().name == "starter"
    monkeypatch.setenv("VRDU_KB", str(folder))
    assert open_kb().name == "small"
