"""A head for each task and method."""

from vrdu.fusion.backbones import Backbone
from vrdu.fusion.heads.answers import DeepAnswerHead, InputAnswerHead
from vrdu.fusion.heads.base import Found, Head, Notes, Prediction
from vrdu.fusion.heads.classes import OptionHead, PooledHead
from vrdu.fusion.heads.linked import LinkedTagHead
from vrdu.fusion.heads.published import PptserHead, QuestionTagHead
from vrdu.fusion.spec import Spec

__all__ = ["Found", "Head", "Notes", "Prediction", "choose_blocks", "make_head"]

_HEADS: dict[tuple[str, str], type[Head]] = {
    ("deep", "ser"): LinkedTagHead,
    ("deep", "classify"): PooledHead,
    ("deep", "qa"): DeepAnswerHead,
    ("pptser", "ser"): PptserHead,
    ("knowvrdu", "ser"): QuestionTagHead,
    ("knowvrdu", "classify"): OptionHead,
    ("knowvrdu", "qa"): InputAnswerHead,
}


def make_head(spec: Spec, backbone: Backbone) -> Head:
    return _HEADS[spec.method, spec.task](spec, backbone).to(backbone.device)


def choose_blocks(method: str, task: str, n_blocks: int) -> tuple[int, int]:
    """The `entry` and `exit` of a Spec. In `deep`, the top quarter adds time and no accuracy to spans."""
    if method == "deep":
        return n_blocks // 2 - (n_blocks <= 2), n_blocks if task == "classify" else max(1, n_blocks * 3 // 4)
    return 0, n_blocks - (method == "pptser")
