"""`--online`, against a local stand-in for the Wikidata API."""

import json
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

from vrdu.errors import UsageError, VrduError
from vrdu.kb_service import online, open_kb


@pytest.fixture
def api(entity, monkeypatch):
    """Holds Q1 to Q999, less the deleted Q13 and the merged Q14. `script` holds replies to give first."""
    state = SimpleNamespace(calls=[], script=[], waits=[])

    def answer(ids):
        if beyond := [each for each in ids if len(each) > 4]:
            return {"error": {"code": "no-such-entity", "id": beyond[0]}}
        odd = {"Q13": {"id": "Q13", "missing": ""}, "Q14": entity("Q15", "Thing Q15")}
        return {
            "entities": {each: odd.get(each) or entity(each, f"Thing {each}", types=["Q5"]) for each in ids}
        }

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            query = dict(parse_qsl(urlsplit(self.path).query))
            state.calls.append(query | {"agent": self.headers["User-Agent"]})
            status, wait, body = (
                state.script.pop(0) if state.script else (200, "", answer(query["ids"].split("|")))
            )
            self.send_response(status)
            self.send_header("Retry-After", wait)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("VRDU_WIKIDATA_API", f"http://127.0.0.1:{server.server_port}/w/api.php")
        monkeypatch.setenv("VRDU_USER_AGENT", "acme/1 (it@acme.example)")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(
            online, "time", SimpleNamespace(sleep=state.waits.append, time=time.time, monotonic=lambda: 0)
        )
        yield state
        server.shutdown()


def test_only_missing_ids_are_asked_for_fifty_at_a_time_and_once(api):
    ids = [f"Q{number}" for number in range(100, 220)]
    base = open_kb(online=True)
    for _ in range(2):
        entries = base.describe([*ids, "P1817", "Jane's salary", "Q100"])
        assert [entry and entry.label for entry in entries[-4:]] == [
            "Thing Q219",
            "addressee",
            None,
            "Thing Q100",
        ]
    assert entries[0].types == ("Q5",)
    assert [call["ids"].split("|") for call in api.calls] == [ids[:50], ids[50:100], ids[100:]]
    assert {call["maxlag"] for call in api.calls} == {"5"}
    assert all(call["agent"].startswith("acme/1 (it@acme.example) vrdu/") for call in api.calls)


def test_nothing_is_sent_without_the_option_or_an_operator(api, monkeypatch):
    assert open_kb().describe(["Q100"]) == [None]
    monkeypatch.delenv("VRDU_USER_AGENT")
    with pytest.raises(UsageError, match="VRDU_USER_AGENT"):
        open_kb(online=True)
    assert api.calls == []


def test_deleted_merged_and_unissued_ids(api):
    entries = open_kb(online=True).describe(["Q13", "Q14", "Q99999", "Q1"])
    assert [entry and entry.id for entry in entries] == [None, "Q15", None, "Q1"]


def test_it_waits_as_long_as_it_is_told(api):
    lagged = {"error": {"code": "maxlag"}}
    api.script += [
        (200, "7", lagged),
        (429, "11", ""),
        (503, formatdate(time.time() + 60, usegmt=True), ""),
        (200, "", lagged),
    ]
    assert open_kb(online=True).describe(["Q1"])[0].label == "Thing Q1"
    assert api.waits == [7, 11, pytest.approx(55, abs=6), 5]


def test_a_long_wait_is_refused_and_still_respected(api):
    api.script.append((429, "3600", ""))
    base = open_kb(online=True)
    for _ in range(2):
        with pytest.raises(VrduError, match="too busy"):
            base.describe(["Q1"])
    assert (len(api.calls), api.waits) == (1, [])


@pytest.mark.parametrize(
    "reply", [(403, "", ""), (200, "", "<html>"), (200, "", {"error": {"code": "badvalue"}})]
)
def test_a_failure_is_an_error_and_not_a_missing_id(api, reply):
    api.script.append(reply)
    with pytest.raises(VrduError, match="without --online"):
        open_kb(online=True).describe(["Q1"])
