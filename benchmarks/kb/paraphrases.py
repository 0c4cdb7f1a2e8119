"""Hit@5 on 50 model-written paraphrases: the distilled encoder beside the MiniLM that it comes from.

MiniLM is too slow for the whole table, so both rank the wanted entities among 10,000 others, drawn at
random. The starter glossary is left out, as its glosses are close to some of the paraphrases.
"""

import csv
import random
from pathlib import Path

import numpy as np
import systems
from sentence_transformers import SentenceTransformer

from vrdu.kb_service import BuildOptions


def main() -> None:
    options = systems.arguments(__doc__).parse_args()
    _, *rows = csv.reader(Path(__file__).with_suffix(".tsv").read_text().splitlines(), delimiter="\t")
    wanted, queries = [set(ids.split()) for ids, _ in rows], [text for _, text in rows]
    entities, all_wanted = list(systems.entities(options.data)), set().union(*wanted)
    pool = [each for each in entities if each["id"] in all_wanted]
    pool += random.Random(0).sample([each for each in entities if each["id"] not in all_wanted], 10_000)
    texts = [f"{each['label']}: {each['description'] or ''}" for each in pool]
    base, model = (
        systems.ours(options.data, options.work, starter=False),
        SentenceTransformer(BuildOptions().encoder),
    )

    def report(name: str, found: list[list[str]]) -> None:
        hits = sum(not ids.isdisjoint(top) for ids, top in zip(wanted, found, strict=True))
        print(f"{name}: {hits} of {len(rows)}")

    for name, embed in (("distilled", base.store.encoder.embed_all), ("MiniLM", model.encode)):
        nearest = np.argsort(-embed(queries) @ embed(texts).T)[:, :5]
        report(f"{name}, among {len(pool):,}", [[pool[number]["id"] for number in top] for top in nearest])
    report(
        "distilled, in the whole base", [[hit.id for hit in base.search(each, limit=5)] for each in queries]
    )


if __name__ == "__main__":
    main()
