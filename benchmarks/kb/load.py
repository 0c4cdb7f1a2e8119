"""32 clients link, describe and search on a two-worker server for a minute, and Redis is killed halfway.

Every reply is compared with what the base gives in this process, without Redis.
"""

import itertools
import random
import socket
import statistics
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import measuring
import redis
import systems

from vrdu.errors import VrduError
from vrdu.kb_service import open_kb

N_CLIENTS = 32


def main() -> None:
    parser = systems.arguments(__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    local, pages = systems.ours(options.data, options.work), systems.forms(options.data, "training")
    calls = [("link", page) for page in pages]
    calls += [("describe", [each.id for each in local.link(page)]) for page in pages[:20]]
    calls += [("search", systems.page_text(page)[0][:80]) for page in pages[:20]]
    expected = [getattr(local, name)(argument) for name, argument in calls]

    def client(seed: int) -> list[tuple[str, float]]:
        remote, choose, outcomes = open_kb(url), random.Random(seed).randrange, []
        while (started := time.perf_counter()) < end:
            name, argument = calls[number := choose(len(calls))]
            try:
                outcome = "right" if getattr(remote, name)(argument) == expected[number] else "wrong"
            except VrduError:
                outcome = "failed"
            outcomes.append((outcome, time.perf_counter() - started))
        return outcomes

    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    cache_url, folder = f"redis://127.0.0.1:{port}", systems.base_folder(options.data, options.work)
    serve = [
        measuring.COMMAND,
        "serve",
        "--kb",
        folder,
        "--redis",
        cache_url,
        "--port",
        "0",
        "--workers",
        "2",
    ]
    with (
        subprocess.Popen(
            ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""],
            stdout=subprocess.DEVNULL,
        ) as cache,
        subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as server,
        ThreadPoolExecutor(N_CLIENTS) as pool,
    ):
        try:
            url = server.stderr.readline().split()[-1]
            open_kb(url)
            end = time.perf_counter() + options.seconds
            results = pool.map(client, range(N_CLIENTS))
            time.sleep(options.seconds / 2)
            print("hits in Redis before the kill:", redis.Redis.from_url(cache_url).info()["keyspace_hits"])
            cache.kill()
            outcomes, waits = zip(*itertools.chain(*results), strict=True)
        finally:
            cache.kill()
            server.terminate()
        print("the server said:", server.stderr.read().splitlines())
    quantiles = statistics.quantiles(waits, n=100)
    print(Counter(outcomes), f"{len(waits) / options.seconds:.0f} a second")
    print(f"median {1000 * quantiles[49]:.0f} ms, 99th percentile {1000 * quantiles[98]:.0f} ms")


if __name__ == "__main__":
    main()
