"""Turning a model's confidence into the chance of being right, from results on held-out documents."""

from collections.abc import Sequence
from math import exp, log
from typing import NamedTuple

from msgspec import Struct

_SUREST = 1e-4
_PULL_ON_SLOPE, _PULL_ON_OFFSET, _PULL_ON_ABSENT, _PULL_ON_LABELS = 16.0, 0.3, 1.0, 2.0


class Outcome(NamedTuple):
    """One held-out field or cell. `absent` is whether the model said that it was."""

    label: str
    absent: bool
    score: float
    right: bool


class Calibration(Struct, frozen=True):
    """A line in log-odds, shifted for each label and for a field said to be absent."""

    slope: float = 1.0
    offset: float = 0.0
    absent_offset: float = 0.0
    label_offsets: dict[str, float] = {}

    def __call__(self, label: str, absent: bool, score: float) -> float:
        shift = self.offset + self.absent_offset * absent + self.label_offsets.get(label, 0.0)
        return 1 / (1 + exp(-self.slope * _log_odds(score) - shift))


def fit_calibration(outcomes: Sequence[Outcome]) -> Calibration:
    """Logistic regression by Newton's method, with priors strong enough for a couple of dozen outcomes."""
    import numpy as np

    if not outcomes:
        return Calibration()
    labels = sorted({outcome.label for outcome in outcomes})
    rows = np.array(
        [
            [_log_odds(each.score), 1, each.absent, *(each.label == label for label in labels)]
            for each in outcomes
        ]
    )
    right = np.array([outcome.right for outcome in outcomes])
    # Tuned scores are too sure, so the slope is drawn towards a half.
    usual = np.array([0.5] + [0.0] * (rows.shape[1] - 1))
    strength = np.array([_PULL_ON_SLOPE, _PULL_ON_OFFSET, _PULL_ON_ABSENT] + [_PULL_ON_LABELS] * len(labels))
    weights = np.zeros_like(usual)
    for _ in range(50):
        chances = 1 / (1 + np.exp(-rows @ weights))
        curvature = rows.T * (chances * (1 - chances)) @ rows + np.diag(strength)
        weights -= np.linalg.solve(curvature, rows.T @ (chances - right) + strength * (weights - usual)) / 2
    slope, offset, absent_offset, *offsets = weights.round(3).tolist()
    return Calibration(max(slope, 0.1), offset, absent_offset, dict(zip(labels, offsets, strict=True)))


def _log_odds(score: float) -> float:
    score = min(max(score, _SUREST), 1 - _SUREST)
    return log(score / (1 - score))
