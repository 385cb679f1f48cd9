import functools
import random

import numpy as np
import pytest
import tensorflow as tf

from nmt_tf.corpus.pairs import Pairs
from nmt_tf.data.variants import variants_of
from nmt_tf.text.memory import NearIndex, TranslationMemory
from nmt_tf.text.policy import SLOTS
from nmt_tf.vocabulary import slots


def edit_similarity(one, other):
    @functools.cache
    def distance(i, j):
        if not i or not j:
            return i + j
        return min(
            distance(i - 1, j) + 1, distance(i, j - 1) + 1, distance(i - 1, j - 1) + (one[i - 1] != other[j - 1])
        )

    return 1 - distance(len(one), len(other)) / max(len(one), len(other))


def similarity(one, other):
    return (edit_similarity(one.split(), other.split()) + edit_similarity(one, other)) / 2


def test_the_index_finds_the_match_that_comparing_with_every_entry_finds():
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdef", k=3)) for _ in range(60)]
    entries = [rng.choices(words, k=rng.randint(4, 7)) for _ in range(120)]
    queries = [" ".join([*entry[:2], rng.choice(words), *entry[3:]]) for entry in entries[:15]]
    entries = list(map(" ".join, entries))
    numbers, similarities = NearIndex(entries).best(tf.constant(queries))
    expected = [max(similarity(query, entry) for entry in entries) for query in queries]
    np.testing.assert_allclose(similarities, expected, atol=1e-6)
    assert list(map(similarity, queries, np.array(entries)[numbers])) == pytest.approx(expected)


def test_a_sentence_with_nothing_in_common_has_no_match():
    assert NearIndex(["open the file"]).best(tf.constant(["", "zzz", "open " * 500]))[1].numpy().tolist() == [0, 0, 0]


def test_an_exact_match_is_the_most_frequent_translation_and_then_the_newest():
    pairs = Pairs.of([("Open", "A"), ("Open", "B"), ("Open", "A"), ("Open", "C"), ("Save", "D"), ("Save", "E\n&F")])
    found, _ = TranslationMemory(pairs).exact(tf.constant(["Open", "Save", " Open\n", "open", ""]))
    assert found.numpy().tolist() == [b"A", b"E\n&F", b" A\n", b"", b""]


def test_a_training_pair_is_never_shown_its_own_translation_or_that_of_its_duplicate():
    pairs = Pairs.of(
        [("open the red file", "A"), ("Open the red file", "B"), ("open the big file", "C"), ("quit", "D")]
    )
    matched = variants_of(pairs, SLOTS.learned(pairs, ("en", "fr"), has_memory=True), ("en", "fr"), seed=1)[0]
    assert matched.originals.tolist() == [0, 1, 2] and matched.chance < 1
    assert [slots.legible(source).split("match⟩ ")[1] for source in matched.pairs.sources] == [
        *["C ⟨removed⟩ big ⟨added⟩ red"] * 2,
        "A ⟨removed⟩ red ⟨added⟩ big",
    ]
