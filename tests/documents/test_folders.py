import logging
import os
import pickle
from pathlib import Path

import pytest

from vrdu.documents import Failure, find_sources, read, read_all, read_source, read_text, to_json


@pytest.fixture
def listed(tmp_path):
    def names(*inputs, **options):
        sources = find_sources([tmp_path / name for name in inputs or [""]], **options)
        return [[path.relative_to(tmp_path).as_posix() for path in source.files] for source in sources]

    return names


def test_folders_are_walked_in_order_and_skips_are_counted(save, native, listed, tmp_path, caplog):
    for name in ("b.json", "a/z.json", "a/b/c.json", ".hidden.json", ".git/x.json", "out.json"):
        save(name, native())
    save("notes.txt", "Hello"), save("labels.csv", "file,total"), save("README.md", "# Hi")
    save("old.jsonl", '{"source":"b.json","entities":[{"label":"a","score":0.5}]}')
    save("old.ls.json", '[{"data":{"ocr":"data:,","source":"b.json","page":1},"predictions":[]}]')
    (tmp_path / "a/loop").symlink_to(tmp_path)
    with caplog.at_level(logging.INFO):
        found = listed(skip=[tmp_path / "out.json", tmp_path / "labels.csv"])
    assert found == [["a/b/c.json"], ["a/z.json"], ["b.json"]]
    assert caplog.messages == ["skipped files that are not documents: 4 (1 .md, 1 .txt, 1 .jsonl, 1 .json)"]


@pytest.mark.parametrize(
    "documents",
    [
        [["a.json", "a.png"]],
        [["a.pdf.labels.json", "a.pdf.ocr.json", "a.png"]],
        [["annotations/1.json", "images/1.png"], ["annotations/2.json"]],
        [["annotations/train/1.json", "images/train/1.png"], ["images/val/1.png"]],
        [["a/1.png"], ["b/1.png"]],
        [["a/1.png"], ["b/1.json"]],
        [["images/1.png"], ["scans/1.png"]],
        [["bill.1.png"], ["bill.2.png"], ["bill.png"]],
    ],
)
def test_which_files_are_one_document(save, native, blank, listed, documents):
    for name in (name for names in documents for name in names):
        save(name, blank if name.endswith(".png") else native())
    assert listed() == documents


def test_a_named_file_brings_those_of_its_stem(save, native, blank, listed):
    picture = save("a.png", blank)
    save("a.json", native()), save("ab.json", native())
    assert listed("a.png") == listed("a.png", "a.json") == [["a.png", "a.json"]]
    assert (read(picture).source, read(picture).words[0].text) == (str(picture), "FAX:")


def test_a_folder_of_images_does_not_reach_for_the_answers(save, native, blank, listed):
    save("images/a.png", blank), save("annotations/a.json", native())
    assert listed("images") == [["images/a.png"]]
    assert (
        listed("annotations") == listed("annotations", "images") == [["annotations/a.json", "images/a.png"]]
    )


def test_the_named_file_gives_the_words_and_otherwise_the_native_one(save, native, tmp_path):
    save("a.json", native("native"))
    assert read(save("a.csv", "0,0,9,0,9,9,0,9,boxes")).words[0].text == "boxes"
    assert read(tmp_path).words[0].text == "native"


def test_a_second_picture_of_a_stem_is_reported(save, native, blank, tmp_path, caplog):
    save("a.jpg", blank), save("a.png", blank), save("a.json", native())
    assert read(tmp_path).source.endswith("a.jpg")
    assert "a.png, which shares its stem" in caplog.text


def test_bad_inputs_fail_in_their_place(save, native, tmp_path):
    (tmp_path / "nothing").mkdir()
    os.mkfifo(tmp_path / "pipe.json")
    causes = {
        tmp_path / "gone.json": "no such file",
        tmp_path / ("long" * 99): "cannot be read",
        tmp_path / "nothing": "holds no documents",
        tmp_path / "pipe.json": "is a pipe",
        save("empty.pdf", b""): "is empty",
        save("cut.json", '{"pages": [{"wi'): "not valid JSON",
        save("cut2.pdf", b"%PDF-1.4\n1 0 obj"): "cut short",
        save("text.png", "Hello"): "not an image",
        save("notes.txt", "Hello"): "not a document",
        save("list.json", [1, 2]): "no known format",
        save("none.json", {"data": [{"paragraphs": []}]}): "no documents",
        save("deep.json", "[" * 100_000): "not valid JSON",
        save("wide.json", "{}".encode("utf-16")): "not UTF-8",
    }
    *failures, good = read_all([*causes, save("good.json", native())])
    assert good.words
    for failure, (path, cause) in zip(failures, causes.items(), strict=True):
        assert isinstance(failure, Failure) and failure.source == str(path)
        assert failure.error.startswith(f"{path}: ") and cause in failure.error


def test_a_folder_per_class_labels_a_set(save, native, tmp_path):
    save("set/letter/2021/a.json", native()), save("set/memo/json/b.json", native())
    save("set/memo/c.json", native() | {"class": "note"}), save("set/stray.json", native())

    def classes(*inputs):
        return [document.class_ for document in read_all([tmp_path / name for name in inputs], classes=True)]

    assert classes("set") == ["letter", "note", "memo", None]
    assert classes("set/memo", "set/memo/json/b.json") == ["note", "memo", "memo"]
    assert read(tmp_path / "set/memo/json").class_ is None
    save("all.jsonl", b"\n".join(map(to_json, read_all(tmp_path / "set/memo"))))
    assert classes("all.jsonl") == ["note", "memo"]


def test_sources_can_be_read_in_another_process(save, native, tmp_path):
    save("a.json", native()), save("a.values.json", {"fax": "555-0100"})
    (source,) = pickle.loads(pickle.dumps(list(find_sources(tmp_path))))
    assert [path.name for path in source.all_files] == ["a.json", "a.values.json"]
    assert list(read_source(source)) == list(read_all(tmp_path))


def test_plain_text_is_told_from_box_files_by_content(save, tmp_path):
    save("boxes.txt", "0,0,9,0,9,9,0,9,Total"), save("prose.txt", "\ufeffDear\r\nSir".encode())
    boxes, prose = find_sources(tmp_path, plain_text=True)
    assert (boxes.is_text, prose.is_text, read_text(Path(prose.name))) == (False, True, "Dear\r\nSir")
