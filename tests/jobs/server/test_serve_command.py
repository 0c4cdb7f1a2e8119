"""`vrdu-prompt serve` as a process of its own: the manual's examples, and stopping."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil
import pytest
from PIL import Image, ImageDraw

from vrdu.documents import to_json

MANUAL = Path(__file__).parents[3] / "docs" / "serving.md"


@contextmanager
def running(folder, *arguments):
    """The server and its address. Once stopped, it must have said nothing and left nothing."""
    (temporary := folder / "temporary").mkdir()
    command = [Path(sys.executable).with_name("vrdu-prompt"), "serve", *arguments, "--port", "0"]
    environment = os.environ | {"TMPDIR": str(temporary)}
    environment.pop("ORT_DISABLE_TELEMETRY", None)  # ONNX Runtime's reporting would leave a file there.
    with psutil.Popen(
        command, stderr=subprocess.PIPE, text=True, env=environment, start_new_session=True
    ) as server:
        try:
            line = server.stderr.readline()
            assert line.startswith("serving on http://127.0.0.1:"), line
            yield server, line.split()[-1]
            assert server.wait(60) == 0
            # The pipe closes when the last of its workers has gone.
            assert server.stderr.read() == ""
        finally:
            if server.is_running():
                server.kill()
    assert not list(temporary.iterdir())


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_manuals_examples_run_and_ctrl_c_stops_it(task_files, invoice, make_form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    shutil.copy(invoice, "invoice.pdf")
    Path("invoice.json").write_bytes(to_json(make_form(0)))
    with running(tmp_path, *task_files, "--workers", "1") as (server, url):
        # The first examples are for a server of one task.
        manual = re.sub(r"/predict(?=[ \"])(?!.*task=)", "/predict?task=invoices", MANUAL.read_text())
        manual = manual.replace("?name=", "?task=invoices&name=").replace("http://127.0.0.1:8701", url)
        commands = re.findall(r"^curl .*", manual, re.MULTILINE)
        replies = [subprocess.check_output(f"{line} -sf", shell=True) for line in commands]
        form, raw, native, kind, answer, both = map(json.loads, replies)
        assert form == raw == both["invoices"] and form["source"] == "invoice.pdf"
        assert native["source"] == "form-0" and kind == both["kinds"]
        assert answer["answers"][0]["question"] == "When is it due?"
        [example] = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
        exec(example, names := {})
        assert names["reply"].json() == form
        os.killpg(server.pid, signal.SIGINT)


def test_sigterm_finishes_the_scan_in_hand_and_keeps_none_of_it(task_files, tmp_path, until):
    scan = Image.new("L", (300, 100), "white")
    ImageDraw.Draw(scan).text((20, 30), "Total 12.50", font_size=30)
    scan.save(tmp_path / "scan.png")
    ocr_cache = Path(os.environ["VRDU_CACHE"]) / "ocr"
    before = {path: path.stat().st_mtime_ns for path in ocr_cache.rglob("*")}
    with running(tmp_path, task_files[1], "--workers", "0") as (server, url):
        with ThreadPoolExecutor() as pool:
            content = (tmp_path / "scan.png").read_bytes()
            reply = pool.submit(httpx.post, f"{url}/predict", content=content, timeout=60, trust_env=False)
            until(lambda: list(tmp_path.glob("temporary/vrdu-upload-*")) or reply.done())
            server.terminate()
        assert reply.result().json()["class"] in ("odd", "even")
    assert {path: path.stat().st_mtime_ns for path in ocr_cache.rglob("*")} == before
