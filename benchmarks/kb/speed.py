"""Pages a second on FUNSD's 199 pages, against the peer's pipeline. Pin it to one core with taskset.

Each round opens both systems afresh, so every cache is empty, and has them link each page once. Both
start from words and boxes. Loading, which for both includes a tokenizer, is not timed.
"""

import statistics
import time
from collections.abc import Callable

import systems

from vrdu.documents import Document


def rate(link: Callable[[Document], object], pages: list[Document]) -> float:
    started = time.perf_counter()
    for page in pages:
        link(page)
    return len(pages) / (time.perf_counter() - started)


def main() -> None:
    parser = systems.arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    pages = systems.forms(options.data, "training") + systems.forms(options.data, "testing")
    ratios = []
    for _ in range(options.rounds):
        base, peer = systems.ours(options.data, options.work), systems.peer(options.data, options.work)
        base.store.encoder.embed("")
        ours = rate(base.link, pages)
        theirs = rate(lambda page, peer=peer: peer(systems.page_text(page)[0]), pages)
        ratios.append(ours / theirs)
        print(f"vrdu {ours:.0f} pages/s, peer {theirs:.1f} pages/s, {ours / theirs:.1f}x")
    print(f"median {statistics.median(ratios):.1f}x")


if __name__ == "__main__":
    main()
