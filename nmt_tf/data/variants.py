"""Versions of training pairs that teach a model its slots, and how to use a match from a translation memory."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from nmt_tf.corpus.pairs import Pairs
from nmt_tf.data.teaching import taught_pairs
from nmt_tf.text.memory import NearIndex, SentenceMatches, commonest, shown
from nmt_tf.text.pairs import as_list
from nmt_tf.text.policy import MATCH_FOR_LATER, TextPolicy

_TAUGHT_SHARE, _MATCHED_SHARE = 0.05, 0.03  # of an epoch's pairs; the second is for a run without a memory
_MOST_TAUGHT, _MOST_MATCHED = 0.25, 0.7  # the greatest chance that a version replaces its pair
_LOOKED_UP_FOR_LATER = 10_000  # pairs


class Variants(NamedTuple):
    """Other versions of some training pairs. In each epoch, a version replaces its pair with the given chance."""

    pairs: Pairs
    originals: np.ndarray  # for each version, the number of the pair that it replaces
    chance: float

    @classmethod
    def of(cls, versions: dict[int, tuple[str, str]], chance: float) -> "Variants":
        return cls(Pairs.of(versions.values()), np.array(list(versions), np.int64), chance)


def variants_of(seen: Pairs, policy: TextPolicy, seed: int) -> list[Variants]:
    """`seen` are pairs as the model sees them. Gives those with a match, and then those with taught slots."""
    if not policy.has_slots:
        return []
    is_for_a_memory = policy.match_threshold < MATCH_FOR_LATER
    step = 1 if is_for_a_memory else max(1, len(seen) // _LOOKED_UP_FOR_LATER)
    matched, taught = _with_matches(seen, policy.match_threshold, step), taught_pairs(seen, seed, policy.writes_tags)
    match_chance = _MOST_MATCHED if is_for_a_memory else _MATCHED_SHARE * len(seen) / max(1, len(matched))
    return [
        Variants.of(matched, min(_MOST_MATCHED, match_chance)),
        Variants.of(taught, min(_MOST_TAUGHT, _TAUGHT_SHARE * len(seen) / max(1, len(taught)))),
    ]


def _with_matches(seen: Pairs, threshold: float, step: int) -> dict[int, tuple[str, str]]:
    """Of every `step`th pair, those that have a near match among the others, with that match after the source."""
    memory = commonest(seen)
    index, sentences = NearIndex(list(memory)), tf.constant(seen.sources[::step], tf.string)
    entries, similarities = index.best(sentences, others_only=True)
    targets = tf.where(similarities >= threshold, tf.gather([*memory.values(), ""], entries), "")
    matches = SentenceMatches(targets, index.differences(sentences, entries), similarities, None)
    suffixes = zip(range(0, len(seen), step), as_list(shown(matches)), strict=True)
    return {n: (seen.sources[n] + suffix, seen.targets[n]) for n, suffix in suffixes if suffix}
