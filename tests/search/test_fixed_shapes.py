"""With fixed shapes, under XLA, a search must find what it finds in the plain graph."""

import numpy as np
import pytest
import tensorflow as tf

from nmt_tf.search.beam import beam_search
from nmt_tf.search.common import Limits
from nmt_tf.search.sampling import greedy_search
from tests.toy_models import VARIANTS, random_sentences, toy_model

SEARCHES = {"beam": lambda *given: beam_search(*given, 3, 1.0), "greedy": greedy_search}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("search", "name"),
    [
        ("beam", "transformer-prefixes"),
        ("beam", "rnn-general"),
        ("greedy", "transformer-ssru"),
        ("greedy", "t5"),
        ("greedy", "convs2s"),
        ("greedy", "pervasive"),
    ],
)
def test_a_compiled_search_finds_the_same_or_says_that_it_ran_out_of_steps(search, name):
    model, search = toy_model(**VARIANTS[name]), SEARCHES[search]
    source, longest = random_sentences(model.ids, [5, 1, 3, 4]), tf.constant([4, 9, 5, 6])
    limits = Limits(longest, shortest=3)
    expected = search(model, tf.constant(source), limits)

    @tf.function(jit_compile=True, autograph=False)
    def compiled(source):
        return search(model, source, limits._replace(steps=tf.constant(7)))

    found = compiled(source)
    is_done = found.lengths[:, 0].numpy() > 0
    assert is_done[[0, 2, 3]].all() and (expected.lengths[1, 0] < 7 or not is_done[1])
    for row in np.flatnonzero(is_done):
        assert found.tokens_of().to_list()[row] == expected.tokens_of().to_list()[row]
        np.testing.assert_allclose(found.log_probs[row], expected.log_probs[row], atol=1e-4)
