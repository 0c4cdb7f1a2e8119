"""KnowVrDU's structured prompt and PPTSER's tag prompt: one list of parts, printed or tokenized."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Literal, get_args

from vrdu.errors import UsageError
from vrdu.kb_service import Mention
from vrdu.prompting.names import readable

TaskKind = Literal["ser", "classify", "qa"]
Method = Literal["deep", "pptser", "knowvrdu"]
Role = Literal["start", "text", "task", "question", "choice", "passage", "knowledge", "end"]

MAX_LABELS = 200
BACKGROUND = "other"
BOUNDARIES = ("beginning", "inner")
_MARKUP = re.compile(r"\[(Task|Question|Passage|Knowledge|CLS|SEP)\]|<(soft|image)>")


@dataclass(frozen=True)
class Prompt:
    """What surrounds a passage. `options` are the classes to choose from and `tags` PPTSER's tag words."""

    question: str = ""
    options: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()

    def parts(self) -> Iterator[tuple[Role, str]]:
        """The parts in order. Those with no text stand for tokens that the page or the tuning supplies."""
        yield from (("start", ""), ("text", "[Task]:"), ("task", ""))
        if self.question:
            yield from (("text", ", [Question]:"), ("question", self.question))
        for number, option in enumerate(self.options):
            yield from (("text", f"{', ' if number else ''}{_letter(number)}:"), ("choice", option))
        yield from (("text", ", [Passage]:"), ("passage", ""), ("text", ", [Knowledge]:"), ("knowledge", ""))
        yield from (("choice", tag) for tag in self.tags)
        yield "end", ""

    def render(self, words: Sequence[str], knowledge: Sequence[str]) -> str:
        """The prompt as text. Users' text that is spelled like a key or a marker gets backslashes."""
        fillings = {
            "start": "[CLS]",
            "task": "<soft>",
            "passage": f"<image> {_escaped(' '.join(words))}".strip(),
            "knowledge": _escaped("; ".join(knowledge)),
            "end": "[SEP]",
        }
        pieces = [
            text if role == "text" else fillings.get(role, _escaped(text)) for role, text in self.parts()
        ]
        return "".join(piece if piece.startswith(", ") else f" {piece}" for piece in pieces if piece).strip()


def check_choice(what: str, value: str, known: Sequence[str]) -> None:
    if value not in known:
        raise UsageError(f"unknown {what} {value!r}; choose from {', '.join(known)}")


def check_method(method: str, task: str) -> None:
    check_choice("task", task, get_args(TaskKind))
    check_choice("method", method, get_args(Method))
    if method == "pptser" and task != "ser":
        raise UsageError(f"the method pptser cannot do {task}; use deep or knowvrdu")


def name_labels(labels: Sequence[str], descriptions: Mapping[str, str] | None = None) -> list[str]:
    """The plain words that stand for each label in a prompt."""
    given = {label.casefold(): text for label, text in (descriptions or {}).items()}
    for label in given:
        check_choice("label", label, [known.casefold() for known in labels])
    return [given.get(label.casefold()) or readable(label) for label in labels]


def entity_prompt(name: str) -> Prompt:
    return Prompt(f"What is the {name}?")


def class_prompt(names: Sequence[str]) -> Prompt:
    return Prompt("What type is the Document or Receipt?", options=tuple(names))


def tag_prompt(names: Sequence[str]) -> Prompt:
    return Prompt(tags=(BACKGROUND, *names, *BOUNDARIES))


def knowledge_text(mention: Mention) -> str:
    return f"{mention.label}: {mention.description}" if mention.description else mention.label


def _letter(number: int) -> str:
    """A to Z, then AA, AB and so on."""
    return (_letter(number // 26 - 1) if number >= 26 else "") + ascii_uppercase[number % 26]


def _escaped(text: str) -> str:
    return _MARKUP.sub(lambda found: f"\\{found[0][:-1]}\\{found[0][-1]}", text)
