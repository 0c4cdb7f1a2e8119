import stat
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vrdu.cache import DiskCache, MemoryCache, RedisCache
from vrdu.errors import UsageError


@pytest.fixture(params=["memory", "disk", "redis"])
def cache(request, tmp_path):
    if request.param == "redis":
        return RedisCache(request.getfixturevalue("redis_server").url, timeout=10)
    return MemoryCache() if request.param == "memory" else DiskCache(tmp_path / "cache")


def test_gives_back_the_last_value_set(cache):
    assert cache.get("clé") is None
    for value in (b"\0\xff", b"", b"x" * 100_000):
        cache.set("clé", value)
        assert cache.get("clé") == value


def test_forgets_a_value_after_its_lifetime(cache):
    cache.set("brief", b"1", lifetime=0.01)
    cache.set("lasting", b"2", lifetime=600)
    time.sleep(0.05)
    assert (cache.get("brief"), cache.get("lasting")) == (None, b"2")


def test_threads_share_it(cache):
    def round_trip(number):
        cache.set(str(number), bytes([number]))
        return cache.get(str(number))

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(round_trip, range(64))) == [bytes([number]) for number in range(64)]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("abcdef"), st.binary(max_size=40))))
def test_memory_stays_under_its_cap_and_is_never_stale(writes):
    cache = MemoryCache(max_bytes=50)
    for key, value in writes:
        cache.set(key, value)
        assert cache.get(key) == value
    held = {key: value for key in "abcdef" if (value := cache.get(key)) is not None}
    assert held.items() <= dict(writes).items()
    assert sum(1 + len(value) for value in held.values()) <= 50


def test_memory_drops_the_least_recently_used():
    cache = MemoryCache(max_bytes=4)
    cache.set("a", b"1")
    cache.set("b", b"2")
    cache.get("a")
    cache.set("c", b"3")
    assert [cache.get(key) for key in "abc"] == [b"1", None, b"3"]


def test_disk_is_private_capped_and_lasting(tmp_path):
    folder = tmp_path / "cache"
    folder.mkdir(mode=0o755)
    cache = DiskCache(folder, max_bytes=2_000_000)
    for number in range(40):
        cache.set(str(number), bytes(100_000))
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert sum(path.stat().st_size for path in folder.rglob("*.val")) <= 2_000_000
    assert DiskCache(folder).get("39") == bytes(100_000)


def test_a_damaged_disk_cache_is_reported_once_and_misses(tmp_path, caplog):
    (tmp_path / "cache.db").write_bytes(b"not a database" * 100)
    cache = DiskCache(tmp_path)
    cache.set("key", b"value")
    assert cache.get("key") is None
    assert len(caplog.messages) == 1 and "cannot be used" in caplog.text


def test_redis_is_tried_again_after_its_pause(redis_server):
    cache = RedisCache(redis_server.url, timeout=0.5, pause=0)
    cache.set("key", b"value")
    redis_server.client.client_pause(800)
    assert cache.get("key") is None
    redis_server.client.ping()
    assert cache.get("key") == b"value"


def test_a_bad_redis_url_is_refused_without_repeating_it():
    with pytest.raises(UsageError, match="redis://HOST") as refusal:
        RedisCache("me:secret@localhost")
    assert "secret" not in str(refusal.value)
