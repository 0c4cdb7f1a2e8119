"""A task's results against labelled documents: precision, recall and F1; accuracy; ANLS."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from msgspec import Struct
from rapidfuzz.distance import Levenshtein

from vrdu.documents import Document, Failure
from vrdu.records.comparing import Tally, score_fields, score_pairs, score_rows
from vrdu.records.conventions import Conventions
from vrdu.records.results import Result, Span


class Score(Struct, frozen=True):
    precision: float
    recall: float
    f1: float
    support: int


class Evaluation(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """Scores from 0 to 1, over the `documents` that have labels. Those that do not apply are None.

    `precision`, `recall`, `f1` and `labels` are of entities, or of fields if more documents have those
    labelled. `anls` is over questions that have an answer, and `no_answer` is the share of the others that
    got none.
    """

    documents: int
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    labels: dict[str, Score] | None = None
    fields: Score | None = None
    pairs: Score | None = None
    rows: Score | None = None
    accuracy: float | None = None
    anls: float | None = None
    no_answer: float | None = None
    failures: tuple[Failure, ...] = ()


def evaluate(
    results: Iterable[tuple[Document | None, Result]], conventions: Conventions | None = None
) -> Evaluation:
    """Score each result against its document. A failed input has no document, and is listed."""
    conventions = conventions or Conventions()
    tallies: dict[str, dict[str, Tally]] = defaultdict(lambda: defaultdict(Tally))
    shares: dict[str, list[float]] = defaultdict(list)
    n_documents, failures, coverage = 0, [], Counter[str]()
    for document, result in results:
        if document is None:
            failures.append(Failure(result.source, result.error or ""))
            continue
        own_tallies, own_shares = _tallies(document, result, conventions), _shares(document, result)
        n_documents += bool(own_shares or any(own_tallies.values()) or "entities" in own_tallies)
        coverage.update(kind for kind, own in own_tallies.items() if own or kind == "entities")
        for kind, by_label in own_tallies.items():
            for label, tally in by_label.items():
                tallies[kind][label] += tally
        for kind, share in own_shares:
            shares[kind].append(share)
    by_label = tallies[max(("entities", "fields", "classes"), key=coverage.__getitem__)]
    whole = _score(by_label)
    means = {kind: fmean(values) for kind, values in shares.items()}
    return Evaluation(
        documents=n_documents,
        precision=whole.precision if whole else None,
        recall=whole.recall if whole else None,
        f1=whole.f1 if whole else None,
        labels={label: own for label in sorted(by_label) if (own := _score({label: by_label[label]}))}
        or None,
        fields=_score(tallies["fields"]),
        pairs=_score(tallies["pairs"]),
        rows=_score(tallies["rows"]),
        accuracy=means.get("accuracy"),
        anls=means.get("anls"),
        no_answer=means.get("no answer"),
        failures=tuple(failures),
    )


def score_entities(document: Document, spans: Sequence[Span]) -> dict[str, Tally]:
    """An entity is right if its label and its set of non-empty words are."""
    filled = {index for index, word in enumerate(document.words) if word.text.strip()}
    expected, predicted = (
        Counter((each.label, words) for each in entities if (words := frozenset(each.words) & filled))
        for entities in (document.entities or (), spans)
    )
    counts = [
        Counter(label for label, _ in own.elements()) for own in (expected & predicted, predicted, expected)
    ]
    return {label: Tally(*(own[label] for own in counts)) for label in counts[1] + counts[2]}


def anls(text: str | None, answers: Sequence[str]) -> float:
    """The best normalised Levenshtein similarity to any of `answers`, and 0 unless that is over a half."""

    def plain(text: str) -> str:
        return " ".join(text.lower().split())

    best = max(Levenshtein.normalized_similarity(plain(text or ""), plain(answer)) for answer in answers)
    return best if best > 0.5 else 0.0


def _tallies(document: Document, result: Result, conventions: Conventions) -> dict[str, dict[str, Tally]]:
    tallies = {}
    if result.entities is not None and document.entities is not None:
        tallies["entities"] = score_entities(document, result.entities)
    if result.fields:
        tallies["fields"] = score_fields(document, result.fields, conventions)
    if result.pairs is not None and document.pairs is not None:
        tallies["pairs"] = {"": score_pairs(document, result.pairs, conventions)}
    if result.rows is not None and (document.rows is not None or document.entities is not None):
        tallies["rows"] = {"": score_rows(document, result.rows, conventions)}
    if result.class_ is not None and document.class_ is not None:
        right = Tally(1, 1, 1) if result.class_ == document.class_ else None
        tallies["classes"] = {
            result.class_: right or Tally(0, 1, 0),
            document.class_: right or Tally(0, 0, 1),
        }
    return tallies


def _shares(document: Document, result: Result) -> list[tuple[str, float]]:
    shares: list[tuple[str, float]] = []
    if result.class_ is not None and document.class_ is not None:
        shares.append(("accuracy", result.class_ == document.class_))
    given = {answer.question: answer.text for answer in result.answers or ()}
    for asked in (asked for asked in document.questions or () if asked.question in given):
        text = given[asked.question]
        shares.append(("anls", anls(text, asked.answers)) if asked.answers else ("no answer", text is None))
    return shares


def _score(by_label: Mapping[str, Tally]) -> Score | None:
    total = sum(by_label.values(), Tally())
    return Score(total.precision, total.recall, total.f1, total.expected) if by_label else None
