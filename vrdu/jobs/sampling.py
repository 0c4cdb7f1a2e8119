"""PPTSER's N-way K-shot sampler (its Algorithm 1)."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence

from vrdu.documents import Document


def sample_shots(documents: Sequence[Document], shots: int, *, seed: int = 0) -> list[Document]:
    """A few documents among which each label is in `shots`, or in as many as have it. Rare labels draw first.

    A document's labels are those of its entities, filled fields and cells, its questions and its class.
    """
    labels = [
        {entity.label for entity in each.entities or ()}
        | {name for name, value in (each.fields or {}).items() if value}
        | {name for row in each.rows or () for name, value in row.items() if value}
        | {asked.question for asked in each.questions or () if asked.answers}
        | ({each.class_} if each.class_ else set())
        for each in documents
    ]
    holders = defaultdict(list)
    for number, own in enumerate(labels):
        for label in own:
            holders[label].append(number)
    shuffler, chosen, counts = random.Random(seed), set[int](), Counter[str]()
    for label in sorted(holders, key=lambda label: (len(holders[label]), label)):
        for number in shuffler.sample(holders[label], len(holders[label])):
            if counts[label] < shots and number not in chosen:
                chosen.add(number)
                counts.update(labels[number])
    return [documents[number] for number in sorted(chosen)]
