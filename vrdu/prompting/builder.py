"""A document's prompts as text, made from the same parts and windows as the model's inputs."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from vrdu.documents import Document
from vrdu.kb_service import Mention
from vrdu.prompting.passage import read_passages
from vrdu.prompting.prompts import (
    Method,
    Prompt,
    TaskKind,
    class_prompt,
    entity_prompt,
    knowledge_text,
    tag_prompt,
)
from vrdu.prompting.tokens import Vocabulary
from vrdu.prompting.windows import cut_windows, passes, room


class Built(Struct, frozen=True):
    source: str
    prompts: list[str]
    tag_prompt: str | None


def build_prompts(
    document: Document,
    task: TaskKind,
    names: Sequence[str],
    mentions: Sequence[Mention] = (),
    *,
    method: Method = "deep",
    vocabulary: Vocabulary | None = None,
) -> Built:
    """A prompt for each question and, given a backbone's `vocabulary`, for each window.

    `names` are the plain words for the labels or classes, or for qa the questions themselves.
    """
    if task == "qa":
        prompts = [Prompt(question) for question in names]
    elif task == "classify":
        prompts = passes(names, class_prompt, vocabulary) if vocabulary else [class_prompt(names)]
    elif method == "pptser":
        prompts = passes(names, tag_prompt, vocabulary) if vocabulary else [tag_prompt(names)]
    else:
        prompts = [entity_prompt(name) for name in names]
    texts = []
    for prompt in prompts:
        size = room([prompt] if task == "qa" else prompts, method, vocabulary) if vocabulary else 0
        for words, indices in list(_windows(document, vocabulary, size)) or [([], set())]:
            knowledge = dict.fromkeys(knowledge_text(each) for each in mentions if each.words[0] in indices)
            texts.append(prompt.render(words, list(knowledge)))
    return Built(document.source, texts, " ".join(tag_prompt(names).tags) if task == "ser" else None)


def _windows(
    document: Document, vocabulary: Vocabulary | None, size: int
) -> Iterator[tuple[list[str], set[int]]]:
    passages = list(read_passages(document))
    if vocabulary is None:
        yield (
            [text for each in passages for text in each.texts],
            {n for each in passages for n in each.indices},
        )
        return
    for passage in passages:
        for window in cut_windows(list(map(len, vocabulary.encode_words(passage.texts))), size):
            words = slice(window.words.start, window.words.stop)
            yield passage.texts[words], set(passage.indices[words])
