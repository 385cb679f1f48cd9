"""Rules that turn attention between words into links, and choosing the best rule by a gold alignment."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from nmt_tf.scoring.alignment import Gold, Links, score_alignment

SYMMETRISATIONS = ("mean", "grow-diag", "intersection", "union")
_THRESHOLDS = (0.0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 0.7)
_NEIGHBOURS = [step for step in itertools.product((0, -1, 1), repeat=2) if any(step)]


class PairAttention(NamedTuple):
    """One pair's attention, each [2 shifts, layers, source words, target words]."""

    forward: np.ndarray  # of the model that writes the target
    reverse: np.ndarray | None


class Rule(NamedTuple):
    layer: int  # from 1
    shift: bool
    threshold: float
    symmetrize: str

    def links(self, views: PairAttention) -> Links:
        forward = views.forward[int(self.shift), self.layer - 1]
        if views.reverse is None:
            return _as_links(_best(forward, 0, self.threshold))
        reverse = views.reverse[int(self.shift), self.layer - 1]
        if self.symmetrize == "mean":
            mean = np.sqrt(forward * reverse)
            return _as_links(_best(mean, 0, self.threshold) | _best(mean, 1, self.threshold))
        one, other = _as_links(_best(forward, 0, self.threshold)), _as_links(_best(reverse, 1, self.threshold))
        if self.symmetrize == "grow-diag":
            return grow_diag(one, other)
        return one & other if self.symmetrize == "intersection" else one | other


def _best(weights: np.ndarray, axis: int, threshold: float) -> np.ndarray:
    chosen = np.zeros(weights.shape, bool)
    if weights.size:
        np.put_along_axis(chosen, weights.argmax(axis, keepdims=True), True, axis)
    return chosen & (weights > threshold)


def _as_links(is_link: np.ndarray) -> Links:
    return {(source, target) for source, target in np.argwhere(is_link).tolist()}


def grow_diag(one: Links, other: Links) -> Links:
    """Combine two directions' links as Koehn et al. 2003 do.

    Start from the links that both have. Then keep adding neighbouring links that either has, if they reach a word that
    has no link yet.
    """
    links = one & other
    sources, targets = ({link[side] for link in links} for side in (0, 1))
    waiting = sorted(links)
    for source, target in waiting:
        for link in ((source + across, target + down) for across, down in _NEIGHBOURS):
            if (link in one or link in other) and not (link[0] in sources and link[1] in targets):
                links.add(link)
                sources.add(link[0])
                targets.add(link[1])
                waiting.append(link)
    return links


def choose_rule(views: Sequence[PairAttention], gold: Sequence[Gold], layers: int, fixed: Mapping[str, Any]) -> Rule:
    """The rule with the lowest error rate. `fixed` gives the fields of `Rule` that may not vary."""
    methods = SYMMETRISATIONS[: 1 if views[0].reverse is None else None]
    choices: dict[str, Sequence[object]] = dict(
        zip(Rule._fields, (range(1, layers + 1), (False, True), _THRESHOLDS, methods), strict=True)
    )
    choices |= {name: [value] for name, value in fixed.items()}
    rules = itertools.starmap(Rule, itertools.product(*choices.values()))
    return min(rules, key=lambda rule: score_alignment(list(map(rule.links, views)), gold).error_rate)


def diagonal(source_words: int, target_words: int) -> Links:
    """A baseline: each target word is linked to the source word at the same relative position."""
    return {(int((word + 0.5) * source_words / target_words), word) for word in range(target_words) if source_words}
