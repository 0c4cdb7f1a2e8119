"""Precision on FUNSD's test pages, from a model-labelled sample of each system's links.

The sample is the links with the lowest hashes. Those not yet in `form-labels.tsv` are printed for
labelling, all systems mixed and with no system or id named. A link is right if the entry's label and
description give the meaning that the words have on their line. `--answer` records a round of labels.
"""

import csv
import hashlib
import math
from bisect import bisect_right
from itertools import accumulate
from pathlib import Path

import systems

from vrdu.documents import Document, find_lines

LABELS = Path(__file__).with_name("form-labels.tsv")
SAMPLES = {"vrdu": 300, "peer": 300, "vrdu, no starter": 100}

Link = tuple[str, str, str]
"""A page's name, its word indices and an id."""


def all_links(pages: dict[str, Document], data: Path, work: Path) -> dict[str, dict[Link, str]]:
    """Each system's links, with the meaning that it gives for each."""
    links: dict[str, dict[Link, str]] = {system: {} for system in SAMPLES}
    meanings = {each["id"]: f"{each['label']}: {each['description']}" for each in systems.entities(data)}
    peer = systems.peer(data, work)
    bases = {"vrdu": systems.ours(data, work), "vrdu, no starter": systems.ours(data, work, starter=False)}
    for name, page in pages.items():
        for system, base in bases.items():
            for each in base.link(page):
                links[system][name, " ".join(map(str, each.words)), each.id] = (
                    f"{each.label}: {each.description}"
                )
        text, order = systems.page_text(page)
        starts = list(accumulate((len(page.pages[0].words[index].text) + 1 for index in order), initial=0))
        for start, end, entry_id in peer(text):
            words = order[bisect_right(starts, start) - 1 : bisect_right(starts, end - 1)]
            links["peer"][name, " ".join(map(str, words)), entry_id] = meanings[entry_id]
    return links


def shuffled(link: Link) -> bytes:
    return hashlib.sha256("\t".join(link).encode()).digest()


def in_context(link: Link, page: Document) -> str:
    own, words = list(map(int, link[1].split())), page.words
    line = next(line for line in find_lines(page.pages[0]) if own[0] in line)
    before = line[: line.index(own[0])][-4:]
    after = [index for index in line[line.index(own[0]) :] if index not in own][:3]
    return "{} [{}] {}".format(
        *(" ".join(words[index].text for index in part) for part in (before, own, after))
    ).strip()


def main() -> None:
    parser = systems.arguments(__doc__)
    parser.add_argument(
        "--answer", type=int, nargs="*", metavar="WRONG", help="the numbers of the wrong ones"
    )
    options = parser.parse_args()
    pages = {Path(page.source).stem: page for page in systems.forms(options.data, "testing")}
    links = all_links(pages, options.data, options.work)
    samples = {system: sorted(links[system], key=shuffled)[:size] for system, size in SAMPLES.items()}
    _, *rows = csv.reader(LABELS.read_text().splitlines(), delimiter="\t")
    labels = {tuple(row[:3]): row[3] == "right" for row in rows}
    meanings = {link: meaning for each in links.values() for link, meaning in each.items()}
    # In another order than the samples', in which the systems with fewer links would come last.
    wanted = sorted(
        {link for sample in samples.values() for link in sample} - set(labels),
        key=lambda link: shuffled(link)[::-1],
    )
    if wanted and options.answer is None:
        for number, link in enumerate(wanted):
            print(number, in_context(link, pages[link[0]]), "=>", meanings[link][:70])
        return
    with LABELS.open("a") as file:
        for number, link in enumerate(wanted):
            labels[link] = number not in options.answer
            print(*link, "right" if labels[link] else "wrong", sep="\t", file=file)
    for system, sample in samples.items():
        precision, a_page = sum(map(labels.get, sample)) / len(sample), len(links[system]) / len(pages)
        margin = 1.96 * math.sqrt(precision * (1 - precision) / len(sample))
        print(
            f"{system:17} {a_page:.1f} links a page, precision {precision:.1%} ± {margin:.1%} "
            f"on {len(sample)}, {precision * a_page:.1f} right links a page"
        )


if __name__ == "__main__":
    main()
