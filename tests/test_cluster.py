"""Every test that needs Ray is here, so that they share one local cluster and one connection to it."""

import json
import logging
import os
import secrets
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count, islice
from pathlib import Path

import psutil
import pytest

import vrdu
from vrdu import cluster, samples
from vrdu.documents import Document, to_json
from vrdu.errors import UsageError, VrduError
from vrdu.kb_service import BuildOptions, build
from vrdu.kb_service.sources import blocks


@pytest.fixture(scope="module")
def head():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        command = [sys.executable, Path(__file__).with_name("ray_cluster.py")]
        with psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
            yield process


@pytest.fixture(scope="module")
def joined(head):
    with cluster.connect(head.stdout.readline().strip()) as joined:
        yield joined


@contextmanager
def killing(head):
    """Kills the first worker that is seen at work, which Ray shows in the title of its process."""
    over = threading.Event()

    def watch():
        while not over.wait(0.05):
            for process in head.children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    if " ".join(process.cmdline()).strip().endswith(("::Map(_work)", ".submit")):
                        process.kill()
                        return process

    with ThreadPoolExecutor(1) as pool:
        killed = pool.submit(watch)
        try:
            yield
        finally:
            over.set()
    assert killed.result()


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_stream_is_taken_in_rounds_and_comes_back_in_order(joined, monkeypatch):
    monkeypatch.setattr(cluster, "ROUND_ITEMS_A_CORE", 2)
    numbers = count()
    assert list(islice(joined.map(hex, numbers), 6)) == list(map(hex, range(6)))
    assert next(numbers) == 8


def test_a_workers_log_comes_out_here(joined, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("vrdu"), "propagate", True)
    list(joined.map(logging.getLogger("vrdu.far").warning, ["100% heard"]))
    assert "100% heard" in caplog.messages


def test_an_item_that_always_kills_its_worker_ends_the_job(joined, monkeypatch, capfd):
    monkeypatch.setattr(cluster, "RETRIES", 0)
    with pytest.raises(VrduError, match=r"^[^\n]*the cluster gave up[^\n]*$"):
        list(joined.map(os._exit, [1]))
    assert not capfd.readouterr().out


def test_a_base_is_the_same_although_a_worker_is_killed(head, joined, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 20_000)
    rows = ({"id": f"Q{n}", "label": f"Town{n}", "description": f"total {n % 200}"} for n in range(1, 8000))
    table, options = tmp_path / "table.jsonl", BuildOptions(encoder=tiny)
    table.write_text("\n".join(map(json.dumps, rows)))
    build([table], tmp_path / "here", options, name="kb", workers=1)
    with killing(head):
        build([table], tmp_path / "there", options, name="kb", ray=joined.address)
    assert contents(tmp_path / "there") == contents(tmp_path / "here")

    table.write_text('{"id": "Q1", "lab')
    with pytest.raises(VrduError, match=r"^\S*table\.jsonl: the line that starts .* is cut off[^\n]*$"):
        build([table], tmp_path / "cut", options, starter=False, ray=joined.address)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_results_are_the_same_although_a_worker_is_killed(
    head, joined, tiny, make_form, tmp_path, monkeypatch
):
    task = vrdu.tune(
        [make_form(seed) for seed in range(3)], task="ser", backbone=tiny, steps=2, calibrate=False
    )
    monkeypatch.chdir(tmp_path)
    Path("inbox").mkdir()
    for seed in range(94):
        Path(f"inbox/{seed}.json").write_bytes(to_json(Document(pages=make_form(seed).pages)))
    # The last input stands for a file on a disk that the worker does not share.
    folder = os.open("inbox", os.O_RDONLY)
    inputs = [
        samples.FOLDER / "inbox" / "invoice-006.pdf",
        "gone.pdf",
        "inbox",
        f"/proc/self/fd/{folder}/0.json",
    ]
    task.write(inputs, "here.jsonl", workers=0)
    with killing(head), pytest.raises(VrduError, match="every machine must see the documents"):
        task.write(inputs, "there.jsonl", ray=joined.address, workers=1)
    counts = {}
    task.write(
        inputs, "there.jsonl", workers=0, on_progress=lambda stage, done, _: counts.update({stage: done})
    )
    os.close(folder)
    assert counts == {"resuming": 95, "predicting": 2, "writing": 97}
    assert Path("there.jsonl").read_bytes() == Path("here.jsonl").read_bytes()


@pytest.mark.parametrize("address", ["local", "", "ray://127.0.0.1:10001", "127.0.0.1", "127.0.0.1:99999"])
def test_what_is_no_address_is_refused(address, tmp_path):
    with pytest.raises(UsageError, match="give HOST:PORT"):
        build([[]], tmp_path / "kb", ray=address)


def test_a_closed_port_and_a_missing_extra_are_one_line(tmp_path, monkeypatch):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(VrduError, match=f"^{address}: no answer"):
            build([[]], tmp_path / "kb", ray=address)
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(VrduError, match=r"pip install '\.\[ray\]'"):
        build([[]], tmp_path / "kb", ray="auto")
    assert not list(tmp_path.iterdir())
