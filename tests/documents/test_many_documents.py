import json
import pickle
import tracemalloc
from itertools import islice

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from vrdu.documents import Failure, ReadOptions, find_sources, read, read_all, read_source, split_sources


def read_each(sources):
    return [list(read_source(pickle.loads(pickle.dumps(source)))) for source in sources]


def task(picture):
    box = {"x": 0, "y": 0, "width": 25, "height": 25, "rectanglelabels": ["key"]}
    return {"data": {"image": picture}, "annotations": [{"result": [{"id": "1", "value": box}]}]}


@settings(derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.sampled_from(["good", "named", "{cut", "", "[1]", '{"source":"a","error":"b"}']), max_size=5),
    st.sampled_from(["set/all.jsonl", "set/all.json"]),
)
def test_split_lines_read_as_the_whole_file_does(save, native, lines, name):
    known = {"good": json.dumps(native()), "named": json.dumps(native(source="memo/a.png"))}
    path = save(name, "\n".join(known.get(line, line) for line in ["good", "named", *lines]))
    (whole,) = read_each(find_sources(path, classes=True))
    assert read_each(split_sources(find_sources(path, classes=True))) == [[each] for each in whole]
    path.unlink()


def test_each_part_of_an_export_has_only_its_own_files(save, native, blank, tmp_path):
    for stem in "ab":
        save(f"{stem}.png", blank), save(f"{stem}.json", native())
    save("export.json", [task("a.png"), task("gone.png"), task("b.png")]), save("z.json", native())
    sources = find_sources(tmp_path)
    assert sources.total == 2
    parts = list(split_sources(sources))
    names = [sorted(path.name for path in part.all_files) for part in parts]
    assert names == [["a.json", "a.png"], [], ["b.json", "b.png"], ["z.json"]]
    assert len({part.held for part in parts}) == 4 and parts[-1].held == b""
    found = [each for (each,) in read_each(parts)]
    assert found == [each for documents in read_each(find_sources(tmp_path)) for each in documents]
    assert found[0].entities and isinstance(found[1], Failure)


def test_a_file_that_fails_as_a_whole_fails_in_its_place(save, native):
    line = json.dumps(native(note="x" * 600_000)) + "\n"
    paths, options = [save("big.jsonl", line * 2), save("a.json", native())], ReadOptions(max_megabytes=1)
    (failure,), (good,) = read_each(split_sources(find_sources(paths, options), options))
    assert "--max-megabytes" in failure.error and failure.source == str(paths[0]) and good.words


def test_progress_counts_documents(save, native, tmp_path):
    save("a.json", native()), save("a.values.json", {"fax": "1"})
    save("b.jsonl", (json.dumps(native()) + "\n\n") * 3)
    calls = []
    assert len(list(read_all(tmp_path, on_progress=lambda *call: calls.append(call)))) == 4
    assert calls == [("reading", done, 4) for done in range(5)]
    assert find_sources(tmp_path.iterdir()).total == 2


def test_a_stream_of_documents_is_not_drained(save, native):
    document = read(save("a.json", native()))
    endless = iter(lambda: document, None)
    assert find_sources(endless).total is None and next(read_all(endless)) == document


@pytest.mark.parametrize(("layout", "most"), [("files", 200), ("lines", 30)])
def test_many_documents_take_few_bytes_each(save, native, tmp_path, layout, most):
    text, count = json.dumps(native()), 5000
    if layout == "lines":
        save("all.jsonl", f"{text}\n" * count)
    for number in range(count if layout == "files" else 0):
        (tmp_path / f"{number}.json").write_text(text)
    tracemalloc.start()
    try:
        sources = split_sources(find_sources(tmp_path))
        # Making paths interns their names, and Python's table of those may be moved at any time.
        n_taken = sum(1 for _ in islice(sources, count if layout == "lines" else 1))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert n_taken + sum(1 for _ in sources) == count and peak < most * count
