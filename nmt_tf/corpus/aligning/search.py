"""The best sequence of links between two lists of texts, by dynamic programming within a band (Gale and Church 1993).

A place (i, j) is the point after i sources and j targets. A link is a step from one place to a later one.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

MOST = 5  # texts on one side of a link
_ROWS, _COLUMNS = 48, 192  # places that are scored at once
_NO_TARGET, _NO_SOURCE = -1, -2  # steps, beside those that number a link's shape

# Takes rows and columns of places, and gives [MOST, MOST, rows, columns]. At [a - 1, b - 1] are the log-odds that the
# a sources and the b targets just before each place translate each other.
Evidence = Callable[[range, range], np.ndarray]


class Link(NamedTuple):
    """Texts that translate each other, by their numbers. One side is empty where a text has no counterpart."""

    sources: range
    targets: range
    score: float = 0.0  # log-odds


class Shapes(NamedTuple):
    """The log-probability of each shape of link."""

    joined: np.ndarray  # [MOST, MOST], for 1 to MOST texts on each side
    alone: float  # of a text that has no counterpart
    alone_again: float  # of one that follows such a text


class Band(NamedTuple):
    """For each row of places, the columns that are searched. Neither end ever falls."""

    starts: np.ndarray
    stops: np.ndarray

    @classmethod
    def around(cls, links: Sequence[Link], size: tuple[int, int], margin: int, scale: int = 1) -> "Band":
        """The places near `links`, each of whose texts stands for `scale` texts of lists with this `size`."""
        corners = np.array([(0, 0), *((link.sources.stop, link.targets.stop) for link in links)])
        rows, columns = np.minimum(corners * scale, size).T
        own = np.arange(size[0] + 1)
        before = np.maximum(np.searchsorted(rows, own - margin) - 1, 0)
        after = np.minimum(np.searchsorted(rows, own + margin, "right"), len(rows) - 1)
        return cls(np.maximum(columns[before] - margin, 0), np.minimum(columns[after] + margin, size[1]) + 1)


class _Tile(NamedTuple):
    """How each of some places is best reached."""

    first_column: int
    steps: np.ndarray  # [rows, columns]
    scores: np.ndarray  # of the evidence for the step


def best_links(evidence: Sequence[Evidence], shapes: Shapes, band: Band) -> list[Link]:
    """Time and memory grow with the number of places in `band`."""
    tiles: list[_Tile] = []
    earlier = np.empty((MOST, 0))  # the totals of the last rows
    for first in range(0, len(band.starts), _ROWS):
        rows = range(first, min(first + _ROWS, len(band.starts)))
        columns = range(band.starts[rows[0]], band.stops[rows[-1]])
        totals = np.full((MOST + len(rows), MOST + len(columns)), -np.inf)  # with a border above and to the left
        if tiles:
            shared = earlier[:, columns.start - tiles[-1].first_column :]
            totals[:MOST, : shared.shape[1]] = shared
        pieces = (columns[start : start + _COLUMNS] for start in range(0, len(columns), _COLUMNS))
        scores = np.concatenate([sum(each(rows, piece) for each in evidence) for piece in pieces], 3)
        tiles.append(_filled(totals, scores, shapes, rows, columns))
        earlier = totals[-MOST:].copy()
    return _traced(tiles, len(band.starts) - 1, int(band.stops[-1]) - 1)


def _filled(totals: np.ndarray, scores: np.ndarray, shapes: Shapes, rows: range, columns: range) -> _Tile:
    """Fill in `totals`, the score of the best path to each place."""
    tile = _Tile(columns.start, np.empty(scores.shape[2:], np.int8), np.empty(scores.shape[2:], np.float32))
    own = np.arange(len(columns))
    shifted = np.lib.stride_tricks.sliding_window_view(totals, len(columns), 1)
    for row in range(len(rows)):
        before = shifted[row : row + MOST, :MOST][::-1, ::-1]  # [a - 1, b - 1, columns]
        reached = (before + scores[:, :, row] + shapes.joined[:, :, None]).reshape(-1, len(columns))
        steps = reached.argmax(0)
        best = reached[steps, own]
        tile.scores[row] = scores[steps // MOST, steps % MOST, row, own]
        if rows[row] == 0:
            best[0] = 0.0

        follows = row > 0 and tile.steps[row - 1] == _NO_TARGET
        down = totals[MOST + row - 1, MOST:] + np.where(follows, shapes.alone_again, shapes.alone)
        steps[down > best] = _NO_TARGET
        best = np.maximum(best, down)

        run = shapes.alone_again * own
        along = np.maximum.accumulate(best - run)[:-1] + run[:-1] + shapes.alone
        steps[1:][along > best[1:]] = _NO_SOURCE
        best[1:] = np.maximum(best[1:], along)
        totals[MOST + row, MOST:], tile.steps[row] = best, steps
    return tile


def _traced(tiles: Sequence[_Tile], row: int, column: int) -> list[Link]:
    links = []
    while row or column:
        tile = tiles[row // _ROWS]
        place = row % _ROWS, column - tile.first_column
        step = int(tile.steps[place])
        sources, targets = {_NO_TARGET: (1, 0), _NO_SOURCE: (0, 1)}.get(step, (1 + step // MOST, 1 + step % MOST))
        score = float(tile.scores[place]) if sources and targets else 0.0
        links.append(Link(range(row - sources, row), range(column - targets, column), score))
        row, column = row - sources, column - targets
    return links[::-1]


def window(places: range) -> np.ndarray:
    """The numbers of the texts that a link which ends at one of `places` may hold. Text 0 pads the start."""
    return np.arange(places.start - MOST, places.stop - 1).clip(0)


def spans(values: np.ndarray) -> np.ndarray:
    """From [texts of a window, ...] to [MOST, places, ...]: the sums of the last 1, 2, ... texts before each place."""
    sums = np.stack([values[MOST - 1 - back : len(values) - back] for back in range(MOST)])
    for back in range(1, MOST):
        sums[back] += sums[back - 1]
    return sums
