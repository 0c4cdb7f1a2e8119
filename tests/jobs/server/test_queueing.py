"""The server under load, and when it is broken."""

import re
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

import vrdu
from vrdu.documents import to_json
from vrdu.errors import VrduError


@pytest.fixture
def post(make_form):
    """Posts form N in the background."""
    with ThreadPoolExecutor(20) as pool:
        yield lambda server, n: pool.submit(server.http.post, "/predict", content=to_json(make_form(n)))


def connect(server, length, body=b""):
    connection = socket.create_connection((server.http.base_url.host, server.http.base_url.port))
    connection.sendall(
        b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % length + body
    )
    return connection


def metric(server, name):
    found = re.search(rf"^vrdu_{re.escape(name)} (\S+)", server.http.get("/metrics").text, re.MULTILINE)
    return float(found[1]) if found else 0


def test_a_burst_is_shared_among_the_lanes_and_each_gets_its_own_reply(start, post, until, tasks, make_form):
    server = start("kinds", lanes=2)
    server.crew.free.clear()
    replies = [post(server, n) for n in range(14)]
    until(lambda: metric(server, "queue_depth") == 12)
    server.crew.free.set()
    expected = tasks["kinds"].predict([make_form(n) for n in range(14)])
    assert [reply.result().json() for reply in replies] == [
        {"source": each.source, "class": each.class_, "score": each.score} for each in expected
    ]
    assert [len(batch) for batch in server.crew.batches] == [1, 1, 7, 5]
    assert (metric(server, "batch_size_sum"), metric(server, "batch_size_count")) == (14, 4)
    assert metric(server, 'documents_total{outcome="done",task="kinds"}') == 14
    assert metric(server, 'pages_total{task="kinds"}') == 14


def test_a_full_queue_refuses_before_the_body_and_then_recovers(start, post, until):
    server = start("kinds", size=2)
    server.crew.free.clear()
    replies = [post(server, n) for n in range(2)]
    until(lambda: server.queue.depth == 1)
    with connect(server, 1000) as connection:
        head = connection.recv(1000)
    assert head.startswith(b"HTTP/1.1 429") and b"retry-after: 1\r\n" in head
    assert [path.stat().st_mode & 0o777 for path in server.folder.iterdir()] == [0o600, 0o600]
    assert server.http.get("/health").json() == {"status": "full"}
    server.crew.free.set()
    assert [reply.result().status_code for reply in replies] == [200, 200]
    assert post(server, 2).result().status_code == 200
    assert server.http.get("/health").json() == {"status": "ok"}


def test_a_client_that_leaves_frees_its_place_and_is_never_run(start, post, until, make_form, caplog):
    server, body = start("kinds"), to_json(make_form(1))
    server.crew.free.clear()
    with connect(server, len(body), body):
        until(lambda: server.crew.batches)
        with connect(server, len(body), body), connect(server, len(body), body[:9]):
            until(lambda: (server.queue.depth, server.queue.n_held) == (1, 3))
    until(lambda: server.queue.n_held == 1)
    server.crew.free.set()
    assert post(server, 2).result().json()["source"] == "form-2"
    assert [len(batch) for batch in server.crew.batches] == [1, 1]
    assert metric(server, 'request_seconds_count{route="/predict",status="499"}') == 2
    assert not [each for each in caplog.records if each.levelname == "ERROR"]


def test_a_task_that_needs_questions_and_segments_is_not_taken_for_broken(start, post, tiny, make_form):
    forms = [
        replace(form, questions=form.questions[n : n + 1], segments=(tuple(range(len(form.words))),))
        for n, form in enumerate(map(make_form, range(3)))
    ]
    task = vrdu.tune(forms, task="qa", backbone=tiny, gold_segments=True, calibrate=False, steps=1)
    server = start(tasks={"open": task})
    assert task.labels == ()
    assert server.http.get("/health").json() == {"status": "ok"}
    assert post(server, 0).result().status_code == 422


@pytest.mark.parametrize("part", ["knowledge", "crew"])
def test_a_broken_server_says_so_and_does_not_blame_the_file(start, post, tasks, part, monkeypatch, caplog):
    def fail(*_):
        raise VrduError("no answer")

    server = start("invoices")
    with monkeypatch.context() as patch:
        patch.setattr(*((server.crew, "submit") if part == "crew" else (tasks["invoices"].kb, "link")), fail)
        assert post(server, 0).result().status_code == 503
        health = server.http.get("/health")
        assert (health.status_code, health.json()) == (503, {"status": "failing"})
    assert "no answer" in caplog.text
    assert server.http.get("/health").status_code == post(server, 0).result().status_code == 200
