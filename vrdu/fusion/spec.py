"""What a model is built from. A task file stores this beside the tuned numbers."""

from typing import Literal

from msgspec import Struct

from vrdu.prompting.prompts import Method, TaskKind

KnowledgeUse = Literal["pooled", "cues", "keys"]


class Spec(Struct, frozen=True, kw_only=True):
    """`names` are the plain words for `labels`, and `terms` the knowledge base's words for them.

    `fields` are the labels that a document holds once.

    Prompts join before block `entry` and the head reads the input of block `exit`, both from 0.
    `knowledge` says how linked entries are used: `pooled` into the prompt's four knowledge tokens, as
    `cues` on the words they link, or as the meaning of the `keys` beside a word.
    """

    task: TaskKind
    method: Method
    labels: tuple[str, ...]
    names: tuple[str, ...]
    terms: tuple[str, ...]
    fields: tuple[str, ...] = ()
    entry: int
    exit: int
    knowledge: tuple[KnowledgeUse, ...] = ("pooled", "cues", "keys")
    over_heads: Literal["max", "mean"] = "max"
    gold_segments: bool = False
