"""Attention between whole words."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nmt_tf.analysis.inspected_run import InspectedRun, Tokens


class NamedLines(NamedTuple):
    name: str
    lines: Sequence[str]


def word_attention(inspected: InspectedRun, source: NamedLines, target: NamedLines) -> Iterator[np.ndarray]:
    """Each pair's attention between words, as [2, layers, target words, source words].

    The first axis is the shift. Index 0 is the step that predicts a word, and index 1 is the step that has the word as
    its input (Chen et al. 2020).
    """
    sources = inspected.tokens(source.lines, "source", source.name)
    targets = inspected.tokens(target.lines, "target", target.name, source.lines)

    from nmt_tf.analysis.layer_attention import layer_attention  # only now has TensorFlow been started

    mean_of_heads = (weights.mean(1) for weights in layer_attention(inspected, sources, targets))
    return map(between_words, mean_of_heads, sources, targets)


def between_words(weights: np.ndarray, source: Tokens, target: Tokens) -> np.ndarray:
    """Turn attention between tokens, [layers, target + 1, source + 1], into the result of `word_attention`.

    Weights are summed over a source word's tokens, and averaged over a target word's tokens.
    """
    of_source, of_target = (side.words[:, None] == np.arange(side.word_count) for side in (source, target))
    shifted = np.stack([weights[:, :-1, :-1], weights[:, 1:, :-1]])
    return ((of_target / np.maximum(1, of_target.sum(0))).T @ shifted @ of_source).astype(np.float32)
