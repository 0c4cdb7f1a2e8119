"""Prompts and passages as tokens, in windows that a backbone can take."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise

from vrdu.errors import UsageError
from vrdu.prompting.prompts import Method, Prompt
from vrdu.prompting.tokens import Vocabulary

N_TASK_TOKENS = 3
N_KNOWLEDGE_TOKENS = 4
_OVERLAP = 1 / 8


@dataclass(frozen=True)
class Frame:
    """A prompt's tokens, without its passage, which belongs before token `passage`.

    The ranges index `ids`. Soft tokens hold a stand-in id. `choices` are the options or the tags.
    """

    ids: tuple[int, ...]
    passage: int
    task: range
    question: range
    knowledge: range
    choices: tuple[range, ...]


@dataclass(frozen=True)
class Window:
    """The words that are read together, and those `owned`, whose result is taken from this window."""

    words: range
    owned: range


@lru_cache(1 << 10)
def frame(prompt: Prompt, vocabulary: Vocabulary) -> Frame:
    specials = vocabulary.specials
    fixed = {
        "start": [specials.start],
        "task": [specials.unknown] * N_TASK_TOKENS,
        "passage": [],
        "knowledge": [specials.unknown] * N_KNOWLEDGE_TOKENS,
        "end": [specials.end],
    }
    ids: list[int] = []
    places, choices = {"question": range(0)}, []
    for role, text in prompt.parts():
        start = len(ids)
        ids += fixed[role] if role in fixed else vocabulary.encode(text)
        places[role] = range(start, len(ids))
        if role == "choice":
            choices.append(places[role])
    task, question, knowledge = places["task"], places["question"], places["knowledge"]
    return Frame(tuple(ids), places["passage"].start, task, question, knowledge, tuple(choices))


def passes(
    names: Sequence[str], make: Callable[[Sequence[str]], Prompt], vocabulary: Vocabulary
) -> list[Prompt]:
    """`make(names)`, as several prompts if one would take over half a window."""
    groups: list[list[str]] = [[]]
    for name in names:
        if groups[-1] and len(frame(make([*groups[-1], name]), vocabulary).ids) > vocabulary.max_tokens // 2:
            groups.append([])
        groups[-1].append(name)
    return [make(group) for group in groups]


def room(prompts: Sequence[Prompt], method: Method, vocabulary: Vocabulary) -> int:
    """How many passage tokens a window holds. In `deep` the prompt joins later and takes none of them."""
    longest = max(prompts, key=lambda prompt: len(frame(prompt, vocabulary).ids))
    length, limit = len(frame(longest, vocabulary).ids), vocabulary.max_tokens // 2
    if length > limit:
        text = " ".join([longest.question, *longest.options, *longest.tags]).strip()
        raise UsageError(
            f"the prompt {text[:40]!r}... takes {length} tokens, over the limit of {limit}; shorten it"
        )
    return vocabulary.max_tokens - (2 if method == "deep" else length)


def cut_windows(lengths: Sequence[int], size: int) -> list[Window]:
    """Overlapping windows of at most `size` tokens over words of these `lengths`. Each word has one owner."""
    ends = [0, *accumulate(lengths)]
    overlap = int(size * _OVERLAP)
    spans = [range(0)]
    while spans[-1].stop < len(lengths):
        done = spans[-1].stop
        start = bisect_left(ends, max(ends[done] - overlap, ends[done + 1] - size), hi=done)
        # Windows of equal size leave no short last one, whose words would have little context.
        left = ends[-1] - ends[start]
        n_left = max(1, -((overlap - left) // (size - overlap)))
        share = size if n_left == 1 else min(size, (left - overlap) // n_left + overlap + size // 16)
        spans.append(range(start, max(done + 1, bisect_right(ends, ends[start] + share) - 1)))
    spans = spans[1:]
    cuts = [
        0,
        *((one.stop + other.start) // 2 for one, other in pairwise(spans)),
        len(lengths),
    ]
    return [Window(span, range(*cuts[number : number + 2])) for number, span in enumerate(spans)]
