"""Recurrent cells that follow a property of the text (Karpathy et al. 2015; Shi et al. 2016)."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nmt_tf.analysis.inspected_run import InspectedRun, Tokens, batched_by_length

PROPERTIES = ("position", "inside quotes", "inside brackets")
_QUOTES, _OPENING, _CLOSING = '"“”„«»「」『』', "([{（【", ")]}）】"  # no single quotes, which are also apostrophes


class Cell(NamedTuple):
    layer: str
    number: int  # from 1

    def __str__(self) -> str:
        return f"{self.layer}:{self.number}"


def properties(pieces: Sequence[str]) -> np.ndarray:
    """The value of each of `PROPERTIES` just after each token, as [tokens, properties]."""
    rows, quotes, depth = [], 0, 0
    for position, piece in enumerate(pieces):
        for character in piece:
            if character in _QUOTES:
                quotes += 1
            if character in _OPENING:
                depth += 1
            elif character in _CLOSING:
                depth = max(0, depth - 1)
        rows.append((position, quotes % 2, depth > 0))
    return np.array(rows, float).reshape(-1, len(PROPERTIES))


def activations(inspected: InspectedRun, sentences: Sequence[Tokens]) -> Iterator[dict[str, np.ndarray]]:
    """For each sentence, the cells' values by layer name, as [tokens, cells]."""

    def of_batch(numbers: list[int]) -> Iterator[dict[str, np.ndarray]]:
        found = inspected.model.cell_activations(inspected.padded([sentences[number] for number in numbers]))
        layers = {name: np.asarray(values) for name, values in found.items()}
        for row, number in enumerate(numbers):
            yield {name: values[row, : len(sentences[number].ids)] for name, values in layers.items()}

    return batched_by_length(of_batch, [len(tokens.ids) for tokens in sentences])


def correlations(inspected: InspectedRun, sentences: Sequence[Tokens]) -> dict[Cell, np.ndarray]:
    """Pearson's correlation of each cell with each property, or 0 if either is constant.

    Only running sums are kept, so memory does not grow with the text.
    """
    totals: list[np.ndarray | float] = [0.0] * 6
    for tokens, layers in zip(sentences, activations(inspected, sentences), strict=True):
        x = np.concatenate(list(layers.values()), 1, dtype=float)
        y = properties(tokens.spellings)
        sums = len(x), x.sum(0), y.sum(0), (x * x).sum(0), (y * y).sum(0), x.T @ y
        totals = [total + each for total, each in zip(totals, sums, strict=True)]
    mean_x, mean_y, square_x, square_y, product = (np.divide(total, totals[0]) for total in totals[1:])
    variances = np.outer(square_x - mean_x**2, square_y - mean_y**2)
    found = (product - np.outer(mean_x, mean_y)) / np.sqrt(np.where(variances > 1e-14, variances, np.inf))
    cells = [Cell(name, number + 1) for name, values in layers.items() for number in range(values.shape[1])]
    return dict(zip(cells, found, strict=True))
