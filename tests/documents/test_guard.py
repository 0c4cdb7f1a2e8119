import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from benchmarks.bad_files import endless_pdf, swelling_pdf
from vrdu.documents import Failure, Page, ReadOptions, page_image, read, read_all
from vrdu.documents.guard import guarded, pool

IMPATIENT = ReadOptions(max_seconds=1)


@pytest.fixture
def pdf(make_pdf):
    def make(text="Total", **settings):
        return make_pdf(lambda canvas: canvas.drawString(40, 150, text), name=f"{text}.pdf", **settings)

    return make


@pytest.fixture
def two_lanes(monkeypatch):
    monkeypatch.setattr("vrdu.documents.ahead.count_lanes", lambda: 2)


def report():
    return guarded("tests.documents.in_child:report", Path("a.pdf"), ReadOptions())


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def holding(path, parent=None):
    """The children of a process that have the file open."""
    found = []
    for child in psutil.Process(parent).children():
        with suppress(psutil.Error):
            found += [child for file in child.open_files() if file.path == str(path)]
    return found


def test_a_pdf_that_hangs_fails_in_its_place(save, pdf, two_lanes):
    endless = save("endless.pdf", endless_pdf())
    before, failure, after = read_all([pdf("Before"), endless, pdf("After")], IMPATIENT)
    assert (before.words[0].text, after.words[0].text) == ("Before", "After")
    assert failure.error.startswith(f"{endless}: reading page 1 took over the limit of 1 s")
    assert "--max-seconds" in failure.error and not holding(endless)


def test_a_picture_that_hangs_is_left_out(save, caplog):
    assert page_image(Page(612, 792, (), str(save("a.pdf", endless_pdf()))), IMPATIENT) is None
    assert "a.pdf: reading page 1 took over" in caplog.text


def test_a_pdf_that_fills_the_memory_is_stopped(save, monkeypatch):
    monkeypatch.setattr(pool, "_BASE_BYTES", 10**8)
    (failure,) = read_all(save("a.pdf", swelling_pdf()), ReadOptions(max_megapixels=1))
    assert "took over 0.1 GB of memory" in failure.error


@pytest.mark.parametrize(
    ("death", "cause"), [(signal.SIGSEGV, "crashed"), (signal.SIGKILL, "lack of memory")]
)
def test_a_crash_is_an_error_record(save, pdf, death, cause):
    endless = save("endless.pdf", endless_pdf())
    with ThreadPoolExecutor() as threads:
        reading = threads.submit(list, read_all([endless]))
        while not reading.done():
            for child in holding(endless):
                with suppress(psutil.NoSuchProcess):
                    child.send_signal(death)
            time.sleep(0.02)
    (failure,) = reading.result()
    assert (
        isinstance(failure, Failure) and failure.error.startswith(f"{endless}: ") and cause in failure.error
    )
    assert read(pdf()).words


def test_a_child_that_died_while_idle_costs_no_file(pdf):
    os.kill(report()["pid"], signal.SIGKILL)
    assert read(pdf()).words


def test_a_frozen_child_is_replaced(pdf):
    frozen = report()["pid"]
    os.kill(frozen, signal.SIGSTOP)
    assert "--max-seconds" in next(read_all(pdf(), IMPATIENT)).error
    assert read(pdf()).words and not psutil.pid_exists(frozen)


def test_the_limit_is_for_each_page_and_leaves_out_loading():
    assert guarded("tests.documents.in_child:dawdle", Path(), IMPATIENT) == "done"


def test_the_child_keeps_its_own_settings_and_drops_those_that_its_caller_did(pdf, monkeypatch):
    def setting(name):
        return guarded("tests.documents.in_child:setting", Path(), ReadOptions(), name)

    monkeypatch.setattr(pool, "_pool", pool._Pool())
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    monkeypatch.setenv("PASSING", "1")
    assert read(pdf()).words and setting("PASSING") == "1"
    monkeypatch.delenv("PASSING")
    # A scan may come after any number of text PDFs, and only then is ONNX Runtime loaded.
    assert (setting("PASSING"), setting("ORT_DISABLE_TELEMETRY")) == (None, "1")


def test_the_child_is_kept_and_follows_its_caller(pdf, tmp_path, monkeypatch, caplog, capfd):
    first = report()
    assert caplog.record_tuples == [("vrdu.child", 30, "5% of a.pdf")]
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.chdir(tmp_path)
    assert read(pdf().name).pages[0].image == str(tmp_path / "Total.pdf")
    assert report() == {"pid": first["pid"], "threads": 1, "has_torch": False}
    assert not capfd.readouterr().out


def test_the_cache_moves_with_the_environment(save, blank, tmp_path, monkeypatch):
    for name in ("one", "two"):
        monkeypatch.setenv("VRDU_CACHE", str(tmp_path / name))
        read(save("a.png", blank))
        assert (tmp_path / name / "ocr").is_dir()


def test_threads_get_their_own_replies(pdf):
    texts = [f"Page{number}" for number in range(24)]
    with ThreadPoolExecutor(6) as threads:
        assert [each.words[0].text for each in threads.map(read, map(pdf, texts))] == texts


def test_reading_ahead_is_in_order_bounded_and_can_be_abandoned(save, native, pdf, two_lanes):
    paths = [pdf(f"N{n}") if n % 3 else save(f"N{n}.json", native(f"N{n}")) for n in range(20)]
    assert [each.words[0].text for each in read_all(paths)] == [path.stem for path in paths]
    endless = save("endless.pdf", endless_pdf())
    stream = read_all([paths[1], endless, *paths[2:]])
    assert next(stream).words
    wait_until(lambda: holding(endless))
    assert sum(thread.name == "vrdu-ahead" for thread in threading.enumerate()) <= 8
    stream.close()
    wait_until(lambda: not holding(endless))


SCRIPT = """
import os, sys, loky, psutil
from vrdu.documents import read

native, pdf, endless = sys.argv[1:]
print(len(read(native).words), len(psutil.Process().children()), len(read(pdf).words), flush=True)
if os.fork() == 0:
    print(len(read(pdf).words), flush=True)
    sys.exit()
status = os.wait()[1]
with loky.ProcessPoolExecutor(1) as worker:
    print(status, len(worker.submit(read, pdf).result().words), "pypdfium2" in sys.modules, flush=True)
read(endless)
"""


def test_a_plain_script_works_and_its_child_dies_with_it(save, native, pdf):
    endless = save("endless.pdf", endless_pdf())
    command = [sys.executable, save("script.py", SCRIPT), save("a.json", native()), pdf(), endless]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as script:
        try:
            assert [script.stdout.readline() for _ in range(3)] == ["2 0 1\n", "1\n", "0 1 False\n"]
            wait_until(lambda: holding(endless, script.pid))
            (child,) = holding(endless, script.pid)
            if sys.platform == "linux":
                child.suspend()
        finally:
            script.kill()
        assert script.stdout.read() == ""
    with suppress(psutil.NoSuchProcess):
        wait_until(lambda: child.status() == psutil.STATUS_ZOMBIE)
