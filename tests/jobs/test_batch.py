import json
import pickle
import resource
import shutil
import stat
from dataclasses import replace
from itertools import count
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vrdu
from vrdu.documents import Document, to_json
from vrdu.errors import UsageError, VrduError
from vrdu.jobs.journal import journal_path, open_journal
from vrdu.records import Result


@pytest.fixture(scope="module")
def tuned(tiny, make_form):
    forms = [make_form(seed) for seed in range(3)]
    return lambda task, seed=0: vrdu.tune(
        forms, task=task, backbone=tiny, steps=2, seed=seed, calibrate=False
    )


@pytest.fixture(scope="module")
def task(tuned):
    return tuned("ser")


@pytest.fixture(scope="module")
def page(make_form):
    return lambda seed: to_json(Document(pages=make_form(seed).pages))


@pytest.fixture
def inbox(tmp_path, page, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("inbox").mkdir()
    for number in range(6):
        Path(f"inbox/{number}.json").write_bytes(page(number))
    return Path("inbox")


def run(task, inputs, out, *, stop=None, **options):
    """How many inputs were predicted. `stop` is a stage and a count at which Ctrl-C is pressed."""
    counts = {}

    def on_progress(stage, done, total):
        counts[stage] = done
        assert total is None or done <= total
        if (stage, done) == stop:
            raise KeyboardInterrupt

    try:
        task.write(inputs, out, on_progress=on_progress, workers=0, **options)
    except KeyboardInterrupt:
        assert stop
    else:
        assert not stop
    return counts.get("predicting", 0)


def expected(task, inputs, **options):
    return b"".join(msgspec.json.encode(each) + b"\n" for each in task.predict(inputs, workers=0, **options))


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("name", ["out.jsonl", "out.json", "out.csv", "out.html", "out.ls.json"])
def test_a_stopped_job_goes_on_and_writes_the_same(task, inbox, name):
    assert run(task, inbox, f"whole/{name}") == 6
    run(task, inbox, f"parts/{name}", stop=("predicting", 2))
    [journal] = Path("parts").iterdir()
    assert journal.name.startswith(".") and stat.S_IMODE(journal.stat().st_mode) == 0o600
    assert run(task, inbox, f"parts/{name}", stop=("writing", 3)) == 4
    assert run(task, inbox, f"parts/{name}") == 0
    assert contents("parts") == contents("whole")


edits = st.lists(st.tuples(st.sampled_from(["write", "remove", "rename"]), st.integers(0, 7)), max_size=4)


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.lists(st.tuples(edits, st.integers(1, 2)), min_size=1, max_size=3))
def test_inputs_may_change_between_runs(task, page, tmp_path_factory, rounds):
    inbox = tmp_path_factory.mktemp("inbox")
    for name in "0123456789":
        (inbox / f"{name}.json").write_bytes(page(0))
    inputs, out, seeds = [inbox, inbox / "9.json"], inbox / "out.jsonl", count(1)
    for changes, stop in rounds:
        run(task, inputs, out, stop=("predicting", stop))
        for change, number in changes:
            path, seed = inbox / f"{number}.json", next(seeds)
            if change == "write":
                path.write_bytes(page(seed))
            elif path.exists():
                path.unlink() if change == "remove" else path.rename(inbox / f"new-{seed}.json")
        for _ in range(2):
            (inbox / f"added-{next(seeds)}.json").write_bytes(page(0))
    run(task, inputs, out)
    written = out.read_bytes()
    out.unlink()
    assert written == expected(task, inputs)
    assert not list(inbox.glob(".*"))


def test_a_task_is_the_same_task_after_saving_or_pickling(task, tmp_path):
    task.save(tmp_path / "task.safetensors")
    assert (
        task.digest
        == vrdu.load(tmp_path / "task.safetensors").digest
        == pickle.loads(pickle.dumps(task)).digest
    )


def test_a_file_of_many_resumes_line_by_line(task, inbox, page):
    lines = [page(seed) for seed in (0, 1, 1, 2, 3)]
    Path("many.jsonl").write_bytes(b"\n".join(lines))
    run(task, "many.jsonl", "out.jsonl", stop=("predicting", 4))
    Path("many.jsonl").write_bytes(b"\n".join([page(9), *lines[1:], b"{broken"]))
    assert run(task, "many.jsonl", "out.jsonl") == 3
    assert Path("out.jsonl").read_bytes() == expected(task, "many.jsonl")


def test_documents_from_python_resume_too(task, inbox, make_form):
    run(task, map(make_form, range(4)), "out.jsonl", stop=("predicting", 3))
    assert run(task, map(make_form, range(1, 5)), "out.jsonl") == 2
    written = msgspec.json.Decoder(Result).decode_lines(Path("out.jsonl").read_bytes())
    assert written == list(task.predict(map(make_form, range(1, 5)), workers=0))


@pytest.mark.parametrize("name", ["one.json", "two.jsonl"])
def test_a_named_picture_is_part_of_the_content(task, inbox, page, name):
    native = json.loads(page(0))
    native["pages"][0]["image"] = 'inbox/sc"än.png'
    Path(name).write_text(json.dumps(native) + f"\n{page(1).decode()}" * name.startswith("two"))
    picture = Path('inbox/sc"än.png')
    for content, n_redone in (b"first", 0), (b"other", 1):
        picture.write_bytes(b"first")
        run(task, name, "out.jsonl", stop=("writing", 1))
        picture.write_bytes(content)
        assert run(task, name, "out.jsonl") == n_redone


def test_another_task_question_or_option_inherits_nothing(task, tuned, inbox):
    asker, ocr = tuned("qa"), replace(task.reading, ocr="tesseract")
    run(task, inbox, "out.jsonl", stop=("writing", 1))
    assert run(tuned("ser", seed=1), inbox, "out.jsonl", stop=("writing", 1)) == 6
    assert run(task, inbox, "out.jsonl", reading=ocr, stop=("writing", 1)) == 6
    assert run(asker, inbox, "out.jsonl", questions="What is the date?", stop=("writing", 1)) == 6
    assert run(asker, inbox, "out.jsonl", questions="What is the name?") == 6
    assert Path("out.jsonl").read_bytes() == expected(asker, inbox, questions="What is the name?")


def refuse(*_):
    raise VrduError("no answer")


def test_a_failure_is_tried_again(task, inbox, monkeypatch):
    link = task.kb.link
    with monkeypatch.context() as patch:
        patch.setattr(task.kb, "link", lambda each: refuse() if "1" in each.source else link(each))
        assert task.write(inbox, "failed.jsonl", workers=0) == 1
        run(task, inbox, "out.jsonl", stop=("writing", 1))
    assert run(task, inbox, "out.jsonl") == 1
    assert Path("out.jsonl").read_bytes() == expected(task, inbox)
    assert not list(Path().glob(".*"))


def test_a_knowledge_server_that_goes_down_stops_the_job(task, inbox, monkeypatch):
    link = task.kb.link
    with monkeypatch.context() as patch, pytest.raises(VrduError, match="no answer"):
        patch.setattr(task.kb, "link", lambda each: link(each) if each.source < "inbox/4" else refuse())
        patch.setattr(task.kb, "link_text", refuse)
        task.write(inbox, "out.jsonl", workers=0)
    assert run(task, inbox, "out.jsonl") == 2


def test_two_runs_cannot_share_an_output(task, inbox):
    def intrude(stage, done, total):
        if (stage, done) == ("predicting", 1):
            with pytest.raises(VrduError, match="another run is writing it"):
                task.write(inbox, "out.jsonl", workers=0)
            assert journal_path(Path("out.jsonl")).exists()

    task.write(inbox, "out.jsonl", on_progress=intrude, workers=0)
    assert Path("out.jsonl").read_bytes() == expected(task, inbox)


def test_a_full_disk_keeps_what_was_done(task, inbox):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_disk(stage, done, total):
        if done == 2:
            size = Path(".out.jsonl.journal-wal").stat().st_size
            resource.setrlimit(resource.RLIMIT_FSIZE, (size + 100, limits[1]))

    try:
        with pytest.raises(VrduError, match=r"cannot be written.*the same command goes on"):
            task.write(inbox, "out.jsonl", on_progress=fill_disk, workers=0)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert run(task, inbox, "out.jsonl") == 4
    assert Path("out.jsonl").read_bytes() == expected(task, inbox)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.floats(0, 1), st.binary(max_size=40))
def test_a_torn_journal_keeps_a_whole_first_part(tmp_path_factory, share, junk):
    folder, rows = tmp_path_factory.mktemp("torn"), [[(None, Result(f"{n}" * 3000), [])] for n in range(5)]
    with open_journal(folder / "live" / "out") as journal:
        for number, row in enumerate(rows):
            journal.put(bytes([number]), row)
        copy = shutil.copytree(folder / "live", folder / "killed")
    log = next(copy.glob("*-wal"))
    log.write_bytes(log.read_bytes()[: round(share * log.stat().st_size)] + junk)
    with open_journal(copy / "out") as journal:
        n_kept = journal.n_found
        assert all(journal.lists(bytes([number])) for number in range(n_kept))
        assert list(journal) == rows[:n_kept]
    assert n_kept >= 4 or share < 0.95


def test_a_damaged_journal_is_not_trusted(task, inbox):
    journal = journal_path(Path("out.jsonl"))
    journal.write_bytes(b"not a journal" * 100)
    assert run(task, inbox, "out.jsonl", stop=("writing", 1)) == 6
    data = bytearray(journal.read_bytes())
    data[2 * 4096 - 20] ^= 0xFF  # Within a result.
    journal.write_bytes(data)
    with pytest.raises(VrduError, match="was damaged"):
        run(task, inbox, "out.jsonl")
    assert not Path("out.jsonl").exists()
    assert run(task, inbox, "out.jsonl") == 6


def test_several_tasks_give_what_each_gives_alone(task, tuned, inbox):
    asker, question = tuned("qa"), "What is the date?"
    alone = zip(task.predict(inbox), asker.predict(inbox, questions=question), strict=True)
    assert list(vrdu.predict([task, asker], inbox, questions=question)) == list(alone)
    with pytest.raises(UsageError, match="only a qa task"):
        vrdu.predict([task], inbox, questions=question)
