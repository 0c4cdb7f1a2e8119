import shutil
import socket
import subprocess
import time
from types import SimpleNamespace

import pytest
import redis


@pytest.fixture
def redis_server(tmp_path):
    """A real server of this test's own: its `url`, its `process` and a plain `client`."""
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.01)
            url = f"redis://127.0.0.1:{port}/0"
            yield SimpleNamespace(url=url, process=process, client=redis.Redis.from_url(url))
        finally:
            process.kill()


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    monkeypatch.delenv("VRDU_KB", raising=False)
    monkeypatch.delenv("VRDU_REDIS_URL", raising=False)
