"""F1 on Wiki-Fair and KORE50, over the gold entities that the base holds.

Every third document, from the first, is for development; the others are the test part. A link is right
if it has a gold span and its id; a gold mention may also be met by all of its children. Links within a
date, a quantity or an optional mention are not counted. Every other link is wrong, even on a mention
whose own entity the base lacks.
"""

import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import systems
from systems import Link

FILES = {"Wiki-Fair": "wiki-fair-v2-no-coref.benchmark.jsonl", "KORE50": "kore50.benchmark.jsonl"}


def documents(path: Path, *, development: bool) -> list[dict]:
    lines = path.read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for number, line in enumerate(lines) if (number % 3 == 0) == development]


def judge(document: dict, links: list[Link], held: set[str]) -> tuple[list[Link], list[Link], list[Link]]:
    """The right, the wrong and the missed."""
    labels = {label["id"]: label for label in document["labels"]}
    first, last = document["evaluation_span"]
    found = {link for link in links if first <= link[0] and link[1] <= last}

    def as_link(label: dict) -> Link:
        return (*label["span"], label["entity_id"])

    def is_free(label: dict) -> bool:
        return label.get("optional", False) or label["entity_id"] in ("DATETIME", "QUANTITY")

    def is_met(label: dict) -> bool:
        children = [labels[each] for each in label.get("children", ()) if not is_free(labels[each])]
        return as_link(label) in found or (bool(children) and all(map(is_met, children)))

    gold = [each for each in labels.values() if "parent" not in each and not is_free(each)]
    gold = [each for each in gold if each["entity_id"] in held]
    free = [each["span"] for each in labels.values() if is_free(each)]
    wrong = found - set(map(as_link, labels.values()))
    return (
        [as_link(each) for each in gold if is_met(each)],
        [link for link in sorted(wrong) if not any(a <= link[0] and link[1] <= b for a, b in free)],
        [as_link(each) for each in gold if not is_met(each)],
    )


def score(part: list[dict], link: Callable[[str], list[Link]], held: set[str]) -> str:
    counts: Counter[int] = Counter()
    for document in part:
        counts.update(dict(enumerate(map(len, judge(document, link(document["text"]), held)))))
    right, wrong, missed = (counts[kind] for kind in range(3))
    return (
        f"precision {100 * right / max(1, right + wrong):.1f}  recall {100 * right / (right + missed):.1f}  "
        f"F1 {200 * right / (2 * right + wrong + missed):.1f}  ({right + missed} gold)"
    )


def main() -> None:
    parser = systems.arguments(__doc__)
    parser.add_argument("--development", action="store_true")
    options = parser.parse_args()
    held = {entity["id"] for entity in systems.entities(options.data)}
    linkers = {"peer": systems.peer(options.data, options.work)}
    for name, starter in (("vrdu", True), ("vrdu, no starter", False)):
        base = systems.ours(options.data, options.work, starter=starter)
        linkers[name] = lambda text, base=base: [(m.start, m.end, m.id) for m in base.link_text(text)]
    for title, file in FILES.items():
        part = documents(options.data / "linking" / file, development=options.development)
        for name, link in linkers.items():
            print(f"{title:10} {name:17} {score(part, link, held)}")


if __name__ == "__main__":
    main()
