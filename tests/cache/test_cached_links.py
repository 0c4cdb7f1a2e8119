"""A knowledge base in front of a real Redis."""

import signal

import msgspec
import pytest

from vrdu.kb_service import BuildOptions, Entry, build, open_kb

TEXTS = [f"RECIPIENT: Zebediah Quarrington\nFAX: 555-01{number:02}\n" * 8 for number in range(6)]


def test_a_second_process_is_served_from_redis(redis_server, monkeypatch):
    expected = open_kb().link_text(TEXTS[0])
    assert open_kb(redis=redis_server.url).link_text(TEXTS[0]) == expected
    monkeypatch.setenv("VRDU_REDIS_URL", redis_server.url)
    assert open_kb().link_text(TEXTS[0]) == expected
    assert redis_server.client.info("stats")["keyspace_hits"] == 1


def test_redis_holds_only_numbers_and_only_for_a_time(redis_server):
    open_kb(redis=redis_server.url).link_text(TEXTS[0])
    [key] = redis_server.client.keys()
    assert not any(word.lower().encode() in key.lower() for word in TEXTS[0].replace(":", "").split())
    links = msgspec.msgpack.decode(redis_server.client.get(key))
    assert {type(value) for link in links for value in link} == {int, float}
    assert 0 < redis_server.client.ttl(key) <= 7 * 24 * 3600


def test_short_texts_are_not_worth_a_round_trip(redis_server):
    assert open_kb(redis=redis_server.url).link_text("FAX: 1")
    assert redis_server.client.keys() == []


def test_another_base_or_threshold_never_gets_a_stale_answer(redis_server, tmp_path):
    def ids(*location, **options):
        return {
            mention.id
            for mention in open_kb(*location, redis=redis_server.url, **options).link_text(TEXTS[0])
        }

    build([[Entry("a:1", "Acme", source="glossary")]], tmp_path / "kb", BuildOptions(encoder=None))
    assert ids(min_score=1) == set()
    assert ids() == ids(tmp_path / "kb") == {"P1817", "P2900"}
    build([[Entry("a:2", "Zebediah Quarrington", source="glossary")]], tmp_path / "kb", add=True)
    assert ids(tmp_path / "kb") == {"P1817", "P2900", "a:2"}


def test_a_damaged_value_is_computed_again(redis_server):
    base = open_kb(redis=redis_server.url)
    expected = base.link_text(TEXTS[0])
    redis_server.client.set(*redis_server.client.keys(), b"\xc1rubbish")
    assert base.link_text(TEXTS[0]) == expected


@pytest.mark.parametrize(
    ("blow", "when"),
    [(signal.SIGKILL, 0), (signal.SIGKILL, 3), (signal.SIGSTOP, 3)],
    ids=["down", "killed", "hung"],
)
def test_without_redis_results_are_the_same_and_it_is_reported_once(redis_server, caplog, blow, when):
    base, results = open_kb(redis=redis_server.url), []
    for number, text in enumerate(TEXTS * 2):
        if number == when:
            redis_server.process.send_signal(blow)
        results.append(base.link_text(text))
    assert results == list(map(open_kb().link_text, TEXTS * 2))
    assert len(caplog.messages) == 1 and "Redis cannot be used" in caplog.text
