"""Clients upload a folder's files to `vrdu-prompt serve` on loopback, and every reply is checked.

The batch rate is that of a warm crew on the same files, taken before and after, with the server idle.
A reply is right if it equals the batch result for that file, under the name that this one request gave.
"""

import argparse
import asyncio
import itertools
import json
import os
import random
import re
import statistics
import subprocess
import sys
import threading
import time
import urllib.request
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec
import psutil

import vrdu
from vrdu.documents import find_sources
from vrdu.jobs.crew import Crew
from vrdu.jobs.predicting import Order
from vrdu.processes import settling

BOUNDARY = b"vrdu-7d1c09a4e65b"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", type=Path)
    parser.add_argument("folder", type=Path, help="such as FUNSD's testing_data/annotations")
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--batch-seconds", type=float, default=10, help="for each of the two batch runs")
    options = parser.parse_args()

    with settling():  # As the commands do.
        task = vrdu.load(options.task)
    reading = replace(task.reading, isolated=True, cache=False)
    files = sorted(path for path in options.folder.resolve().rglob("[!.]*") if path.is_file())
    orders = [Order(source, reading) for path in files for source in find_sources(path, reading)]
    with Crew([task]) as crew, running("vrdu-prompt", "serve", options.task) as (server, port):
        crew.warm()
        records = [[outcome.results[0] for outcome in outcomes] for outcomes in crew.map(orders)]
        load = Load(port, files, [msgspec.json.Encoder().encode_lines(own) for own in records])
        asyncio.run(load.run(options.clients, min(2, options.seconds)))  # A warm-up: checked, but not timed.
        before = batch_rate(crew, orders, options.batch_seconds)
        cpu, batches = cpu_seconds(server), batch_counts(port)
        seconds, waits = asyncio.run(load.run(options.clients, options.seconds))
        cpu = [now - then for now, then in zip(cpu_seconds(server), cpu, strict=True)]
        n_batched, n_batches = (now - then for now, then in zip(batch_counts(port), batches, strict=True))
        after = batch_rate(crew, orders, options.batch_seconds)

    rate, quantiles = len(waits) / seconds, statistics.quantiles(waits, n=100)
    figures = {
        "replies": {kind: load.counts[kind] for kind in ("right", "mixed up", "429", "5xx", "other")},
        "files a second": round(rate, 1),
        "batch files a second, before and after": [round(before, 1), round(after, 1)],
        "share of the batch rate": round(rate / statistics.mean([before, after]), 3),
        "wait in ms, median and 99th percentile": [round(1000 * quantiles[n]) for n in (49, 98)],
        "mean batch": round(n_batched / n_batches, 1),
        "CPU ms a request, the server's HTTP thread and the client": [
            round(1000 * s / len(waits), 2) for s in cpu
        ],
    }
    print(json.dumps(figures, indent=1))
    sys.exit(load.counts.total() != load.counts["right"] + load.counts["429"])


@contextmanager
def running(program: str, *arguments: object) -> Iterator[tuple[psutil.Process, int]]:
    """Yield the server that this command starts, and its port."""
    command = [Path(sys.executable).with_name(program), *arguments, "--port", "0"]
    keyless = os.environ | {"VRDU_API_KEY": ""}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=keyless) as server:
        try:
            for line in server.stderr:
                if line.startswith("serving on"):
                    break
                print(line, end="", file=sys.stderr)
            else:
                sys.exit("the server did not start")
            threading.Thread(target=sys.stderr.writelines, args=[server.stderr], daemon=True).start()
            yield psutil.Process(server.pid), int(line.rpartition(":")[2])
        finally:
            server.terminate()
            server.wait()


def batch_rate(crew: Crew, orders: list[Order], seconds: float) -> float:
    """Files a second, over whole rounds of the files."""
    started = time.perf_counter()
    rounds = itertools.takewhile(lambda _: time.perf_counter() < started + seconds, itertools.repeat(orders))
    return sum(1 for _ in crew.map(itertools.chain.from_iterable(rounds))) / (time.perf_counter() - started)


def cpu_seconds(server: psutil.Process) -> list[float]:
    first = server.threads()[0]
    return [first.user_time + first.system_time, time.thread_time()]


def batch_counts(port: int) -> list[float]:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    metrics = direct.open(f"http://127.0.0.1:{port}/metrics").read().decode()
    return [
        float(re.search(rf"^vrdu_batch_size_{part} (\S+)", metrics, re.M)[1]) for part in ("sum", "count")
    ]


class Load:
    """Speaks HTTP on bare streams, since a client library's CPU time would come out of the server's cores."""

    def __init__(self, port: int, files: list[Path], expected: list[bytes]) -> None:
        self.port, self.counts = port, Counter()
        cases = [(path, path.read_bytes(), records) for path, records in zip(files, expected, strict=True)]
        random.Random(0).shuffle(cases)
        self._cases = enumerate(itertools.cycle(cases))

    async def run(self, n_clients: int, seconds: float) -> tuple[float, list[float]]:
        """The time taken, and the wait for each right reply."""
        started, waits = time.perf_counter(), []
        await asyncio.gather(*(self._client(started + seconds, waits) for _ in range(n_clients)))
        return time.perf_counter() - started, waits

    async def _client(self, end: float, waits: list[float]) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        while (started := time.perf_counter()) < end:
            number, (path, content, records) = next(self._cases)
            name = f"request-{number}{path.suffix}".encode()
            writer.write(form(name, content))
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            status = int(head[9:12])
            if status in (200, 422):
                is_right = body == records.replace(msgspec.json.encode(str(path))[1:-1], name)
                self.counts["right" if is_right else "mixed up"] += 1
                waits.extend([time.perf_counter() - started] * is_right)
            elif status == 429:
                self.counts["429"] += 1
                await asyncio.sleep(int(re.search(rb"retry-after: (\d+)", head)[1]))
            else:
                self.counts["5xx" if status >= 500 else "other"] += 1
        writer.close()


def form(name: bytes, content: bytes) -> bytes:
    """The request that `curl -F file=@NAME` sends."""
    disposition = b'Content-Disposition: form-data; name="file"; filename="%b"' % name
    body = b"--%b\r\n%b\r\n\r\n%b\r\n--%b--\r\n" % (BOUNDARY, disposition, content, BOUNDARY)
    return (
        b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: multipart/form-data; boundary=%b\r\n"
        b"Content-Length: %d\r\n\r\n%b" % (BOUNDARY, len(body), body)
    )


if __name__ == "__main__":
    main()
