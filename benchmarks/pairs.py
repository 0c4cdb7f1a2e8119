"""Key-value pair F1 on FUNSD, given its entities.

python benchmarks/pairs.py DATA/funsd          # on the test pages
python benchmarks/pairs.py DATA/funsd --fit    # fit vrdu.records.pairs.WEIGHTS on the training pages
"""

import argparse
import json
from pathlib import Path

import numpy as np

from vrdu.documents import Document, read
from vrdu.records import Conventions, Tally, learn_conventions, locate, make_pairs, score_pairs, spans_of
from vrdu.records.pairs import Candidates, cues
from vrdu.records.text import Layout


def fit(documents: list[Document], conventions: Conventions) -> dict[str, float]:
    from sklearn.linear_model import LogisticRegression

    signs, linked, names = [], [], []
    for document in documents:
        spans = spans_of(document)
        links = {(spans[key], spans[value]) for key, value in document.pairs}
        keys, values = (
            [span for span in spans if span.label == label] for label in conventions.pair_labels[0]
        )
        if keys and values:
            tried = Candidates(keys, values)
            names, arrays = zip(*cues(Layout(document), keys, values, tried).items(), strict=True)
            signs.append(np.stack(arrays, axis=1))
            linked += [
                (keys[key], values[value]) in links for key, value in zip(tried.key, tried.value, strict=True)
            ]
    model = LogisticRegression(fit_intercept=False, solver="newton-cholesky").fit(
        np.concatenate(signs), linked
    )
    return {name: round(float(weight), 2) for name, weight in zip(names, model.coef_[0], strict=True)}


def measure(documents: list[Document], conventions: Conventions) -> Tally:
    found = (make_pairs(document, spans_of(document), conventions) for document in documents)
    return sum((score_pairs(*each, conventions) for each in zip(documents, found, strict=True)), Tally())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("funsd", type=Path)
    parser.add_argument("--fit", action="store_true")
    options = parser.parse_args()

    def pages(part: str) -> list[Document]:
        return [read(path) for path in sorted((options.funsd / part / "annotations").glob("*.json"))]

    training = pages("training_data")
    conventions = learn_conventions(training, locate(training))
    if options.fit:
        print(json.dumps(fit(training, conventions), indent=4))
        return
    for name, documents in ("training", training), ("test", pages("testing_data")):
        tally = measure(documents, conventions)
        figures = f"precision {tally.precision:.1%}, recall {tally.recall:.1%}, F1 {tally.f1:.1%}"
        print(f"{name}: {len(documents)} pages, {tally.expected} pairs, {figures}")


if __name__ == "__main__":
    main()
