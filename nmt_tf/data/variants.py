"""Versions of training pairs that teach a model its slots and numbers, and to use terms and a memory's matches."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from nmt_tf.corpus.pairs import Pairs
from nmt_tf.data.number_lessons import number_lessons
from nmt_tf.data.slot_lessons import slot_lessons
from nmt_tf.data.term_lessons import term_lessons
from nmt_tf.data.word_links import linked_pairs
from nmt_tf.formats.entries import Languages
from nmt_tf.text.memory import NearIndex, SentenceMatches, commonest, shown
from nmt_tf.text.pairs import as_list
from nmt_tf.text.policy import MATCH_FOR_LATER, TextPolicy

# For each kind of version: its share of an epoch's pairs, and the greatest chance that it replaces its pair.
_SLOTS, _NUMBERS, _TERMS, _MATCHES_FOR_LATER = (0.05, 0.25), (0.03, 0.4), (0.08, 0.3), (0.03, 0.7)
_TERMS_IF_PRETRAINED = 0.25, 0.6  # which sees a pair about once
_MATCHES = 1.0, 0.7
_LOOKED_UP_FOR_LATER = 10_000  # pairs


class Variants(NamedTuple):
    """Other versions of some training pairs. In each epoch, a version replaces its pair with the given chance."""

    pairs: Pairs
    originals: np.ndarray  # for each version, the number of the pair that it replaces
    chance: float


def variants_of(seen: Pairs, policy: TextPolicy, languages: Languages, seed: int) -> list[Variants]:
    """`seen` are pairs as the model sees them. Gives the versions with a match, slots, numbers and terms.

    If several kinds are drawn for a pair, the last counts.
    """

    def variants(versions: dict[int, tuple[str, str]], share: float, most: float) -> Variants:
        chance = min(most, share * len(seen) / max(1, len(versions)))
        return Variants(Pairs.of(versions.values()), np.array(list(versions), np.int64), chance)

    if not policy.has_slots:
        return []
    is_for_a_memory = policy.match_threshold < MATCH_FOR_LATER
    step = 1 if is_for_a_memory else max(1, len(seen) // _LOOKED_UP_FOR_LATER)
    with ThreadPoolExecutor(1) as thread:  # TensorFlow looks for matches while Python makes the other kinds
        matches = thread.submit(_with_matches, seen, policy.match_threshold, step)
        linked = linked_pairs(seen, seed)
        kinds = [
            variants(slot_lessons(linked, policy, seed), *_SLOTS),
            variants(dict(number_lessons(seen, languages, policy.reads_numbers, seed)), *_NUMBERS),
        ]
        if policy.reads_terms:
            shares = _TERMS_IF_PRETRAINED if policy.is_pretrained else _TERMS
            kinds.append(variants(term_lessons(linked, seed), *shares))
    return [variants(matches.result(), *_MATCHES if is_for_a_memory else _MATCHES_FOR_LATER), *kinds]


def _with_matches(seen: Pairs, threshold: float, step: int) -> dict[int, tuple[str, str]]:
    """Of every `step`th pair, those that have a near match among the others, with that match after the source."""
    memory = commonest(seen)
    index, sentences = NearIndex(list(memory)), tf.constant(seen.sources[::step], tf.string)
    entries, similarities = index.best(sentences, others_only=True)
    targets = tf.where(similarities >= threshold, tf.gather([*memory.values(), ""], entries), "")
    matches = SentenceMatches(targets, index.differences(sentences, entries), similarities)
    suffixes = zip(range(0, len(seen), step), as_list(shown(matches)), strict=True)
    return {n: (seen.sources[n] + suffix, seen.targets[n]) for n, suffix in suffixes if suffix}
