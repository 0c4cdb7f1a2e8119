"""Reading a gz dump on one core against qwikidata, and building the entity table with its index."""

import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import measuring
import systems
from isal import igzip
from qwikidata.entity import WikidataItem, WikidataProperty
from qwikidata.json_dump import WikidataJsonDump

from vrdu.kb_service.sources.blocks import read_blocks
from vrdu.kb_service.sources.wikidata import EntityReader


def ours(dump: Path) -> int:
    reader = EntityReader(["en"])
    return sum(1 for block in read_blocks(dump, reader, dump.parent) for _ in block.entries(reader))


def theirs(dump: Path) -> int:
    """Only label, description and aliases, which is less than vrdu takes."""
    count = 0
    for record in WikidataJsonDump(str(dump)):
        entity = (WikidataItem if record["type"] == "item" else WikidataProperty)(record)
        count += bool((entity.get_label(), entity.get_description(), entity.get_aliases())[0])
    return count


def timed(read: Callable[[Path], int], dump: Path) -> tuple[float, int]:
    started = time.process_time()
    count = read(dump)
    return time.process_time() - started, count


def repeat(dump: Path, times: int, out: Path) -> None:
    entities = igzip.decompress(dump.read_bytes()).strip()[1:-1].strip()
    parts = [b"[\n", entities + b",\n", entities + b"\n]\n"]
    first, middle, last = map(igzip.compress, parts)
    out.write_bytes(first + middle * (times - 1) + last)


def main() -> None:
    options = systems.arguments(__doc__).parse_args()
    dump = options.data / "wikidata" / "dump-sample.json.gz"
    rounds = [(timed(ours, dump), timed(theirs, dump)) for _ in range(5)]
    (fast, n_ours), (slow, n_theirs) = map(min, zip(*rounds, strict=True))
    print(f"dump: vrdu {fast:.3f} s ({n_ours}), qwikidata {slow:.3f} s ({n_theirs}), {slow / fast:.1f}x")

    scratch = options.work / "building"
    shutil.rmtree(scratch, ignore_errors=True)
    os.environ["VRDU_CACHE"] = str(scratch / "cache")
    for name in ("first", "second"):
        cost = measuring.watched("build", systems.table(options.data), "--out", scratch / name)
        print(f"{name} build on a machine: {cost}, {measuring.size(scratch / name)}")
    repeat(dump, 30, scratch / "dump.json.gz")
    print(
        "the dump 30 times over:",
        measuring.watched("build", scratch / "dump.json.gz", "--out", scratch / "dump"),
    )
    page = min((options.data / "funsd" / "testing_data" / "annotations").iterdir())
    for arguments in (["--help"], ["link", page]):
        print(f"vrdu-kb {arguments[0]}: {sorted(measuring.seconds(*arguments) for _ in range(5))[2]:.2f} s")


if __name__ == "__main__":
    main()
