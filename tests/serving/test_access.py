"""What every server refuses, on an app with one route."""

import socket

import pytest
from openapi_spec_validator import validate

from vrdu.serving import Access, json_route, make_server


@pytest.fixture
def echo(run_app):
    def start(**access):
        app = make_server("echo", Access(**access))

        @json_route(app, "/echo")
        def answer(request: list[str]) -> list[str]:
            return request

        return run_app(app)

    return start


def statuses(http, name, values):
    return {http.post("/echo", json=[], headers={name: value}).status_code for value in values}


def test_a_keyless_server_on_loopback_answers_only_to_its_own_names(echo):
    http = echo()
    own = ["localhost", "LOCALHOST:8700", "127.0.0.1:1", "[::1]:8700", "forms.localhost:80"]
    foreign = ["example.test", "localhost.example.test:8700", "127.0.0.1.example.test", "0.0.0.0:8700"]
    assert (statuses(http, "Host", own), statuses(http, "Host", foreign)) == ({200}, {403})
    assert "VRDU_API_KEY" in http.get("/metrics", headers={"Host": "example.test"}).json()["error"]


def test_another_sites_page_cannot_post_to_a_keyless_server(echo):
    http = echo(host="0.0.0.0")
    assert statuses(http, "Host", ["forms.test"]) == {200}
    assert statuses(http, "Origin", [str(http.base_url)]) == {200}
    assert statuses(http, "Origin", ["http://example.test", "null", "http://127.0.0.1:1"]) == {403}
    assert statuses(http, "Sec-Fetch-Site", ["same-origin", "none"]) == {200}
    assert statuses(http, "Sec-Fetch-Site", ["cross-site", "same-site"]) == {403}
    assert http.get("/health", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200


def test_with_a_key_only_the_key_counts(echo):
    http = echo(api_key="clé")
    refused = http.post("/echo", json=[])
    assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert statuses(http, "Authorization", ["Bearer cle", "Basic clé".encode(), "Bearer"]) == {401}
    http.headers["Host"] = "forms.test"
    assert statuses(http, "Authorization", ["bearer clé".encode()]) == {200}


def test_a_stalled_body_is_given_up(echo):
    url = echo(patience=0.05).base_url
    with socket.create_connection((url.host, url.port)) as connection:
        connection.sendall(b"POST /echo HTTP/1.0\r\nContent-Length: 10\r\n\r\n[")
        assert connection.makefile().readline().split()[1] == "408"


def test_a_wrong_route_lists_the_right_ones(echo):
    http = echo()
    replies = [http.get("/echo"), http.post("/other")]
    assert [reply.status_code for reply in replies] == [405, 404]
    assert all("POST /echo" in reply.json()["error"] for reply in replies)


def test_the_description_is_valid_and_says_where_the_key_is_needed(echo):
    described = echo(api_key="key").get("/openapi.json").json()
    validate(described)
    paths = described["paths"]
    guarded = {path for path in paths for operation in paths[path].values() if "security" in operation}
    assert guarded == {"/echo", "/metrics"}
