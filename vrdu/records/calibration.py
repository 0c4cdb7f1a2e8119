"""Turning a model's confidence into the chance of being right, from results on held-out documents."""

from collections.abc import Sequence
from math import exp, log
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from vrdu.records.results import Field

_SUREST = 1e-6
_USUAL = (0.4, 0.0, -0.5, 0.0)
"""The weights before any outcome: tuned scores are too sure, and long texts go wrong more often."""
_PULL = (25.0, 0.5, 8.0, 1.0)
_PULL_ON_LABELS = 2.0


class Outcome(NamedTuple):
    """One held-out field or cell, with the model's own score."""

    label: str
    field: Field
    right: bool


class Calibration(Struct, frozen=True):
    """A logistic model of a field's log-odds, a constant, its length in words, its absence and its label."""

    weights: tuple[float, float, float, float] = (1.0, 0.0, 0.0, 0.0)
    label_offsets: dict[str, float] = {}

    def __call__(self, label: str, field: Field) -> float:
        odds = sum(weight * term for weight, term in zip(self.weights, _terms(field), strict=True))
        return 1 / (1 + exp(-odds - self.label_offsets.get(label, 0.0)))


def fit_calibration(outcomes: Sequence[Outcome]) -> Calibration:
    """Newton's method, with priors that are strong enough for a couple of dozen outcomes, or none."""
    labels = sorted({outcome.label for outcome in outcomes})
    usual = np.array([*_USUAL, *[0.0] * len(labels)])
    pull = np.array([*_PULL, *[_PULL_ON_LABELS] * len(labels)])
    rows = np.array([[*_terms(each.field), *(each.label == label for label in labels)] for each in outcomes])
    rows, right = rows.reshape(-1, len(usual)), np.array([outcome.right for outcome in outcomes])
    weights = np.zeros_like(usual)
    for _ in range(50):
        chances = 1 / (1 + np.exp(-rows @ weights))
        curvature = rows.T * (chances * (1 - chances)) @ rows + np.diag(pull)
        weights -= np.linalg.solve(curvature, rows.T @ (chances - right) + pull * (weights - usual)) / 2
    slope, constant, length, absence, *offsets = weights.round(3).tolist()
    # A surer field must never be reviewed before a less sure one that is otherwise like it.
    return Calibration((max(slope, 0.1), constant, length, absence), dict(zip(labels, offsets, strict=True)))


def _terms(field: Field) -> tuple[float, ...]:
    score = min(max(field.score, _SUREST), 1 - _SUREST)
    return log(score / (1 - score)), 1, log(len((field.text or "").split()) or 1), field.text is None
