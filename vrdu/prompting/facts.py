"""Small facts about words, each with a few possible values, numbered so that a model can weigh them."""

from collections.abc import Mapping
from itertools import accumulate

import numpy as np


class Facts:
    """Gives every value of every fact a row of one table. Task files depend on the numbering."""

    def __init__(self, **n_values: int) -> None:
        *starts, self.n_rows = accumulate(n_values.values(), initial=0)
        self.starts = dict(zip(n_values, starts, strict=True))

    def flags(self, where: np.ndarray, /, **values: np.ndarray | int) -> np.ndarray:
        """(items, rows): each item's values of these facts, for the items `where` they apply."""
        rows = np.empty((len(values), len(where)), np.intp)
        for number, value in enumerate(values.values()):
            rows[number] = value
        rows += np.array([self.starts[fact] for fact in values])[:, None]
        rows += np.arange(0, len(where) * self.n_rows, self.n_rows)
        table = np.zeros(len(where) * self.n_rows, bool)
        table[rows] = where
        return table.reshape(-1, self.n_rows)

    def weights(self, given: Mapping[str, Mapping[int, float]]) -> list[float]:
        """A weight for each row: zero, but for the values of facts that are `given`."""
        table = [0.0] * self.n_rows
        for fact, weights in given.items():
            for value, weight in weights.items():
                table[self.starts[fact] + value] = weight
        return table


def grade(limits: tuple[float, ...], values: np.ndarray) -> np.ndarray:
    """How many of the rising `limits` each value reaches."""
    return np.array(limits).searchsorted(values, "right")
