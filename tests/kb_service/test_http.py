"""`vrdu-kb serve` as a process of its own, and its client."""

import os
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import msgspec
import pytest

from vrdu.errors import VrduError
from vrdu.kb_service import open_kb

KEY = "open-sesame"
SERVE = [sys.executable, "-c", "from vrdu.cli.kb import main; main()", "serve"]


@pytest.fixture(scope="module")
def url(folder):
    command = [*SERVE, "--kb", folder, "--port", "0", "--workers", "2", "--max-megabytes", "0.1"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | {"VRDU_API_KEY": KEY}
    ) as server:
        try:
            yield re.fullmatch(r"serving on (http://127\.0\.0\.1:\d+)\n", server.stderr.readline())[1]
        finally:
            server.terminate()
        assert server.stderr.read() == ""


@pytest.fixture
def http(url):
    with httpx.Client(
        base_url=url, headers={"Authorization": f"Bearer {KEY}"}, timeout=120, trust_env=False
    ) as client:
        yield client


@pytest.fixture
def remote(url, monkeypatch):
    monkeypatch.setenv("VRDU_API_KEY", KEY)
    return open_kb(url)


def test_a_url_answers_as_the_folder_does(remote, base, typeset):
    document, text = typeset("FAX: 1", "Due date:   Zürich"), "A cowboy on a ranch near Paris."
    assert remote.name == "small"
    assert remote.link(document) == base.link(document) != []
    assert remote.link_text(text) == base.link_text(text) != []
    assert remote.describe(["Q90", "nothing"]) == base.describe(["Q90", "nothing"])
    assert remote.children("Q515") == base.children("Q515")
    assert remote.search("orbit", limit=3) == base.search("orbit", limit=3)
    with pytest.raises(VrduError, match="the limit is 0"):
        remote.search("orbit", limit=0)


def test_each_client_has_its_own_threshold(remote, url):
    assert open_kb(url, min_score=1).link_text("FAX:") == [] != remote.link_text("FAX:")


def test_many_at_once_with_a_bad_one_among_them(http, typeset):
    page = msgspec.to_builtins(typeset("FAX:"))
    replies = http.post("/link", json=[page, {"source": "b", "pages": []}, {"text": "Total"}, {}]).json()
    assert [reply["mentions"][0]["id"] for reply in replies[::2]] == ["P2900", "vrdu:total"]
    assert (
        replies[1]["source"] == "b" and "no pages" in replies[1]["error"] and "either" in replies[3]["error"]
    )


@pytest.mark.parametrize(
    "body", [b"", b"{", b'{"text": 1}', b"\xff", b'"a path"', b'{"text": "a", "min_score": 2}']
)
def test_a_bad_request_gets_one_line(http, body):
    response = http.post("/link", content=body)
    assert response.status_code == 400 and "not what /link takes" in response.json()["error"]


def test_a_large_request_is_refused_with_or_without_its_length(http):
    for content in (bytes(100_001), iter([bytes(60_000)] * 2)):
        response = http.post("/link", content=content)
        assert response.status_code == 413 and "0.1 MB" in response.json()["error"]


def test_the_key_guards_all_but_health_and_the_schema(http, url, monkeypatch):
    http.headers["Authorization"] = "Bearer wrong"
    statuses = {
        path: http.get(path).status_code
        for path in ("/health", "/openapi.json", "/about", "/metrics", "/link")
    }
    assert list(statuses.values()) == [200, 200, 401, 401, 401]
    with pytest.raises(VrduError, match="set VRDU_API_KEY") as refusal:
        open_kb(url.replace("//", "//me:secret@"))
    assert "secret" not in str(refusal.value)


def test_the_schema_describes_every_route(http):
    response = http.get("/openapi.json")
    assert {"/link", "/describe", "/search", "/health", "/metrics"} <= set(response.json()["paths"])
    used = set(re.findall(r"#/components/schemas/(\w+)", response.text))
    assert {"Mention", "Page", "Hit"} <= used <= set(response.json()["components"]["schemas"])


def test_metrics_add_up_over_workers_and_hold_no_callers_text(http, url):
    def count():
        found = re.search(r'_count\{route="/describe",status="200"\} (\S+)', http.get("/metrics").text)
        return float(found[1]) if found else 0

    def ask(_):
        # The connection closes after the request has been counted.
        with socket.create_connection((http.base_url.host, http.base_url.port)) as connection:
            head = f"POST /describe HTTP/1.0\r\nAuthorization: Bearer {KEY}\r\nContent-Length: 10\r\n\r\n"
            connection.sendall(head.encode() + b'{"ids":[]}')
            return connection.makefile().read()

    before = count()
    with ThreadPoolExecutor(8) as pool:
        assert all(reply.endswith("[]") for reply in pool.map(ask, range(24)))
    assert http.get("/zebediah").status_code == 404
    assert count() == before + 24
    assert "zebediah" not in http.get("/metrics").text


def test_a_busy_port_and_a_silent_one_are_one_line():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        result = subprocess.run(
            [*SERVE, "--port", str(busy.getsockname()[1])], capture_output=True, text=True
        )
    assert result.returncode == 1 and re.fullmatch(r"error: cannot listen on .*\n", result.stderr)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(VrduError, match="check that vrdu-kb serve runs"):
            open_kb(f"http://127.0.0.1:{silent.getsockname()[1]}")
