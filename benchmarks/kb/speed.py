"""Pages a second on FUNSD's 199 pages, against the peer's pipeline. Pin it to one core with taskset.

In each round, each system gets a new process, so every cache is empty, and links each page once. Both
start from words and boxes. Loading, which for both includes a tokenizer, is not timed. Processor time counts.
"""

import gc
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import systems


def rate(system: str, data: Path, work: Path) -> float:
    pages = systems.forms(data, "training") + systems.forms(data, "testing")
    if system == "vrdu":
        base = systems.ours(data, work)
        base.store.encoder.embed("")
        link = base.link
    else:
        peer = systems.peer(data, work)

        def link(page):
            return peer(systems.page_text(page)[0])

    gc.collect()  # Or the collection that loading has made due would fall among the pages.
    started = time.process_time()
    for page in pages:
        link(page)
    return len(pages) / (time.process_time() - started)


def main() -> None:
    parser = systems.arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    ratios = []
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for _ in range(options.rounds):
            ours, theirs = (
                pool.submit(rate, each, options.data, options.work).result() for each in ("vrdu", "peer")
            )
            ratios.append(ours / theirs)
            print(f"vrdu {ours:.0f} pages/s, peer {theirs:.1f} pages/s, {ours / theirs:.1f}x")
    print(f"median {statistics.median(ratios):.1f}x")


if __name__ == "__main__":
    main()
