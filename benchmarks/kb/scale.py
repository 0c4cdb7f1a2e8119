"""A base of millions, recombined from real texts: its build, its start-up and its recall.

An entry's label joins the halves of two real labels and its description those of two real descriptions.
The queries are real descriptions that were kept out of it. Exact search embeds every entry afresh, in
32-bit floats, so recall pays for the compression of both the index and the stored vectors.
"""

import os
import random
import statistics
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import measuring
import msgspec
import numpy as np
import systems

from vrdu.kb_service import open_kb
from vrdu.kb_service.encoder import Encoder

N_QUERIES = 500


def recombine(real: list[dict], descriptions: list[str], size: int) -> Iterator[dict]:
    choose = random.Random(1).choice

    def spliced(one: str, other: str) -> str:
        head, tail = one.split(), other.split()
        return " ".join(head[: (len(head) + 1) // 2] + tail[len(tail) // 2 :])

    for number in range(1, size + 1):
        model = choose(real)
        yield {
            "id": f"Q{number}",
            "label": spliced(model["label"], choose(real)["label"]),
            "aliases": [spliced(alias, choose(real)["label"]) for alias in model["aliases"]],
            "description": spliced(choose(descriptions), choose(descriptions)),
            "instance_of": model.get("instance_of", []),
            "popularity": model.get("popularity", 0),
        }


def exact_neighbours(table: Path, encoder: Encoder, queries: list[str]) -> list[set[str]]:
    vectors, first = encoder.embed_all(queries), 1
    scores, numbers = np.empty((len(queries), 0), np.float32), np.empty((len(queries), 0), int)
    with table.open("rb") as lines:
        while rows := [msgspec.json.decode(line) for line in islice(lines, 20_000)]:
            block = vectors @ encoder.embed_all([f"{row['label']}: {row['description']}" for row in rows]).T
            best = block.argpartition(-10)[:, -10:]
            scores, numbers = np.c_[scores, np.take_along_axis(block, best, 1)], np.c_[numbers, best + first]
            first += len(rows)
    best = np.take_along_axis(numbers, scores.argpartition(-10)[:, -10:], 1)
    return [{f"Q{number}" for number in row} for row in best]


def forget(folder: Path) -> None:
    """Drop the base's files from the operating system's cache."""
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def main() -> None:
    parser = systems.arguments(__doc__)
    parser.add_argument("--size", type=int, default=5_000_000)
    parser.add_argument("--steps", nargs="+", default=["write", "build", "recall", "start"])
    options = parser.parse_args()
    table, folder = (
        options.work / f"recombined-{options.size}.jsonl",
        options.work / f"recombined-{options.size}",
    )
    real = list(systems.entities(options.data))
    queries = random.Random(0).sample(
        sorted({each["description"] for each in real if each["description"]}), N_QUERIES
    )

    if "write" in options.steps:
        unused = {*queries, None}
        descriptions = [each["description"] for each in real if each["description"] not in unused]
        options.work.mkdir(parents=True, exist_ok=True)
        with table.open("wb") as file:
            file.writelines(
                msgspec.json.encode(row) + b"\n" for row in recombine(real, descriptions, options.size)
            )
    if "build" in options.steps:
        print("build:", measuring.watched("build", table, "--out", folder, "--no-starter", "--workers", 2))
        print(measuring.size(folder), flush=True)
    if "recall" in options.steps:
        base = open_kb(folder)
        exact = exact_neighbours(table, base.store.encoder, queries)
        started = time.process_time()
        found = [{hit.id for hit in base.search(query)} for query in queries]
        each = (time.process_time() - started) / N_QUERIES
        recall = statistics.mean(len(ours & theirs) / 10 for ours, theirs in zip(found, exact, strict=True))
        print(f"recall@10 {recall:.3f}, {1000 * each:.0f} ms of processor time a search")
    if "start" in options.steps:
        page = min((options.data / "funsd" / "testing_data" / "annotations").iterdir())
        forget(folder)
        print(f"start to first link, from disk: {measuring.seconds('link', page, '--kb', folder):.2f} s")
        warm = statistics.median(measuring.seconds("link", page, "--kb", folder) for _ in range(5))
        print(f"start to first link, again: {warm:.2f} s")
        glossary = options.work / "dozen.csv"
        glossary.write_text("name\n" + "".join(f"Vendor {number} Ltd\n" for number in range(12)))
        grown = options.work / "grown"
        print(f"adding a dozen entries: {measuring.seconds('build', glossary, folder, '--out', grown):.1f} s")


if __name__ == "__main__":
    main()
