"""What each task learns from a labelled document."""

import random
from collections import Counter
from collections.abc import Sequence

from vrdu.documents import Document
from vrdu.prompting.matches import coverage
from vrdu.prompting.passage import read_passages
from vrdu.prompting.prompts import TaskKind
from vrdu.records import Target, locate

HOW_TO_LABEL = {
    "ser": "give --values, or documents that have entities or fields",
    "classify": "give a folder for each class, or documents that have a class",
    "qa": "give documents that have questions, with answers that are on the page",
}
_QUESTIONS_PER_BORROWED = 6


def find_targets(documents: Sequence[Document], task: TaskKind) -> list[list[Target]]:
    """Each document's targets. A class or a question stands as a target's label."""
    if task == "ser":
        return locate(documents)
    if task == "classify":
        return [[Target(each.class_, "found")] if each.class_ else [] for each in documents]
    return [_answers(document) for document in documents]


def find_labels(targets: Sequence[Sequence[Target]], task: TaskKind) -> list[str]:
    """The labels that have an example. Of questions, those asked of most documents: others quote a page."""
    counts = Counter(label for own in targets for label in dict.fromkeys(target.label for target in own))
    if task == "qa":
        return [label for label, count in counts.items() if count > max(1, len(targets) / 2)]
    found = {target.label for own in targets for target in own if target.places}
    return sorted(counts) if task == "classify" else [label for label in counts if label in found]


def with_unanswerable(
    documents: Sequence[Document], targets: Sequence[list[Target]], seed: int
) -> list[list[Target]]:
    """Teach "no answer" by asking a document what is spelled out on another and not on this one."""
    passages = [list(read_passages(document)) for document in documents]

    def covered(question: str, number: int) -> float:
        return max((coverage(question, passage) for passage in passages[number]), default=0)

    asked = [(target.label, number) for number, own in enumerate(targets) for target in own if target.places]
    spelled = list(dict.fromkeys(question for question, number in asked if covered(question, number) > 0.8))
    shuffler, extended = random.Random(seed), []
    for number, own in enumerate(targets):
        wanted = -(-len(own) // _QUESTIONS_PER_BORROWED) - sum(target.status == "absent" for target in own)
        drawn = shuffler.sample(spelled, min(len(spelled), 10 * max(wanted, 0)))
        known = {target.label for target in own}
        borrowed = [
            question for question in drawn if question not in known and covered(question, number) < 0.5
        ]
        extended.append([*own, *(Target(question, "absent") for question in borrowed[:wanted])])
    return extended


def _answers(document: Document) -> list[Target]:
    questions = document.questions or ()
    answers: dict[str, str | None] = {answer: answer for asked in questions for answer in asked.answers}
    found = {each.label: each.places for each in locate([Document(pages=document.pages, fields=answers)])[0]}
    targets = []
    for asked in questions:
        places = tuple(dict.fromkeys(place for answer in asked.answers for place in found[answer]))
        targets.append(
            Target(asked.question, "found" if places else "not found" if asked.answers else "absent", places)
        )
    return targets
